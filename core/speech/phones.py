# ruff: noqa: RUF001, SIM905
"""Labels in ARPAbet, IPA or SAMPA, and cartoon mouth shapes, as ARPAbet phones.

A sound that English lacks becomes the English one that looks most like it.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from ..errors import FacewrightError
from ..rig.name_matching import listed
from .timings import SILENCE, Phone


def _table(text: str) -> dict[str, tuple[str, ...]]:
    """Read "PHONE: its labels; PHONE PHONE: their labels"."""
    entries = (entry.split(":", 1) for entry in text.split(";"))
    return {label: tuple(phones.split()) for phones, labels in entries for label in labels.split()}


VOWELS = frozenset("AA AE AH AO AW AY EH ER EY IH IY OW OY UH UW".split())
CONSONANTS = frozenset("B CH D DH F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split())
_PAUSES = {
    *("", "sil", "sp", "spn", "pau", "h#", "epi", "brth", "ssil", "silb", "sile", "rest"),
    *("silence", "pause", "noise", "#", "_", "-", "*", ".", "...", "|", "‖"),
}
_NOISE = re.compile(r"<.*>|\{.*\}|\+.*\+|\[[a-z ]{4,}\]", re.IGNORECASE)

# With the additions of TIMIT, Festival and Buckeye.
_ARPABET = {name: (name,) for name in VOWELS | CONSONANTS} | _table(
    "AH: AX AX-H; ER: AXR; IH: IX; UW: UX; L: EL; M: EM; N: EN NX; NG: ENG; D: DX DCL; W: WH;"
    "HH: H HV Q; B: BCL; P: PCL; T: TCL TQ CL; K: KCL; G: GCL"
)
_IPA = _table(
    "P: p ʘ; B: b ɓ ʙ β; M: m; F: f ɸ; V: v ʋ ɱ ⱱ; TH: θ; DH: ð; T: t ʈ ǀ ǃ ǂ ǁ; D: d ɖ ɗ ɾ ɽ;"
    "N: n ɳ ɲ; NG: ŋ ɴ; K: k c q x χ; G: g ɡ ɟ ɢ ɠ ʄ ʛ ɣ ɰ; HH: h ɦ ħ ʕ ʔ ç; S: s ts ʦ;"
    "Z: z dz ʣ; SH: ʃ ʂ ɕ ɧ; ZH: ʒ ʐ ʑ; CH: tʃ ʧ tɕ ʨ ʈʂ tʂ; JH: dʒ ʤ dʑ ʥ ɖʐ dʐ; R: r ɹ ɻ ʀ ʁ;"
    "L: l ɫ ɭ ʎ ʟ ɬ ɮ ɺ; W: w ʍ ɥ; Y: j ʝ; IY: i; IH: ɪ ɨ ᵻ ɩ; EH: e ɛ; AE: æ; AA: a ɑ ɶ;"
    "AH: ə ʌ ɐ ɘ ɤ; ER: ɜ ɝ ɚ ɞ; AO: ɔ ɒ o œ; UH: ʊ ʏ ø ɵ ɯ ᵿ; UW: u y ʉ;"
    "EY: eɪ ei ej ɛɪ; AY: aɪ ai aj ɑɪ ɑj; AW: aʊ au aw ɑʊ æʊ; OW: oʊ ou ow əʊ əw;"
    "OY: ɔɪ ɔi oi ɔj ɔʏ"
)
_SAMPA_TO_IPA = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ@{}1234569&78?",
                              "ɑβçðɛɱɣɥɪɲɬʎɯŋɔʋɒʁʃθʊʌʍχʏʒəæʉɨøɜɾɫɐœɶɤɵʔ")  # fmt: skip
_MARKS = ("Mn", "Lm", "Sk", "No", "Nd", "Po", "Pd", "Pc", "Ps", "Pe", "Sm", "Zs", "Cf")

_RHUBARB = _table("M: A; S: B; EH: C; AA: D; AO: E; UW: F; F: G; L: H; SIL: X")
_PRESTON_BLAIR = _table("AA: AI; AO: O; EH: E; UW: U; S: ETC; L: L; W: WQ; M: MBP; F: FV")
_FLEMING_DOBBS = _table(
    "M: MBP; N: NLTDR; F: FV; TH: TH; K: GK; SH: SH; AO: O; EH: EHSZ; AA: AA; IY: IY"
)
_LONGEST_LABEL = 12
_MOST_UNKNOWN = 0.2

Notation = str
SOUNDS: tuple[Notation, ...] = ("ARPAbet", "IPA", "SAMPA")
SHAPES: tuple[Notation, ...] = ("Preston Blair", "Rhubarb", "ARPAbet", "Fleming and Dobbs")
_TABLES: Mapping[Notation, Mapping[str, tuple[str, ...]]] = {
    "ARPAbet": _ARPABET,
    "Rhubarb": _RHUBARB,
    "Preston Blair": _PRESTON_BLAIR,
    "Fleming and Dobbs": _FLEMING_DOBBS,
}


def to_arpabet(label: str) -> str:
    """Return the phone for one label: ARPAbet first, then a mouth shape, IPA or SAMPA."""
    shapes = ("Preston Blair", "Rhubarb") if label.isupper() or label == "etc" else ()
    for notation in ("ARPAbet", *shapes, "IPA", "SAMPA"):
        if len(phones := _read(label, notation)) == 1:
            return phones[0]
    raise FacewrightError(f"'{label[:40]}' is not a phone. Use ARPAbet, such as AA or M, or IPA.")


def is_pause(label: str) -> bool:
    label = label.strip()
    return label.lower() in _PAUSES or bool(_NOISE.fullmatch(label[:80]))


def best_notation(
    labels: Iterable[str], among: Sequence[Notation] = SOUNDS
) -> tuple[Notation, float]:
    """Return the notation in which most of the labels are single phones, and their share.

    One label cannot tell: V is a consonant in ARPAbet and a vowel in SAMPA.
    """
    spoken = [label for label in labels if not is_pause(label)]
    kinds = set(spoken)
    if "SAMPA" in among and any(map(str.islower, kinds)) and any(map(str.isupper, kinds)):
        among = ("SAMPA", *among)  # only there does case matter
    shares = {}
    for notation in among:
        known = {label for label in kinds if len(_read(label, notation)) == 1}
        shares[notation] = sum(label in known for label in spoken) / max(len(spoken), 1)
    best = max(shares, key=shares.__getitem__)
    return best, shares[best]


def labeled_phones(
    source: str, intervals: Sequence[tuple[float, float, str]], among: Sequence[Notation] = SOUNDS
) -> tuple[tuple[Phone, ...], tuple[str, ...]]:
    """Return the phones of (start, end, label), and a warning if a few labels are unknown."""
    labels = [label for _, _, label in intervals]
    best, share = best_notation(labels, among)
    read = {
        label: next(filter(None, (_read(label, each) for each in (best, *among))), ())
        for label in set(labels)
    }
    spoken = [label for label in labels if not is_pause(label)]
    unknown = [label for label in spoken if not read[label]]
    if spoken and (share < 0.5 or len(unknown) > max(_MOST_UNKNOWN * len(spoken), 1)):
        odd = dict.fromkeys(label[:20] for label in spoken if len(read[label]) != 1)
        raise FacewrightError(
            f"The labels of '{source}' are not phones: {listed(list(odd or spoken), 5)}. Use "
            f"{' or '.join(among)}. If they are words, give them as the text of the sound."
        )
    phones: list[Phone] = []
    for start, end, label in intervals:
        names = read[label] or ("AH",)
        cuts = [start + (end - start) * part / len(names) for part in range(len(names))]
        phones += map(Phone, names, cuts, [*cuts[1:], end])
    warning = (
        f"'{source}' has labels that are not phones, shown as a neutral vowel: "
        f"{listed([label[:20] for label in dict.fromkeys(unknown)], 5)}."
    )
    return tuple(phones), (warning,) if unknown else ()


def _read(label: str, notation: Notation) -> tuple[str, ...]:
    """Return the label's phones, or none if the notation has no such label."""
    label = label.strip()
    if is_pause(label):
        return (SILENCE,)
    if len(label) > _LONGEST_LABEL:
        return ()
    if notation == "ARPAbet":  # without stress, or Kaldi's mark of the place in a word
        label = re.sub(r"[012]?(_[BIES])?$", "", label)
    if notation in _TABLES:
        return _TABLES[notation].get(label.upper(), ())
    if notation == "SAMPA":
        label = re.sub(r"_.|\\", "", label).replace("@`", "3").translate(_SAMPA_TO_IPA)
    return _read_ipa(label)


def _read_ipa(label: str) -> tuple[str, ...]:
    letters = "".join(
        letter
        for whole in label
        for letter in (whole if whole in _IPA else unicodedata.normalize("NFD", whole))
        if unicodedata.category(letter) not in _MARKS
    )
    phones: list[str] = []
    while letters:
        size = 2 if letters[:2] in _IPA else 1
        if letters[:size] not in _IPA:
            return ()
        phones += _IPA[letters[:size]]
        letters = letters[size:]
    if len(phones) == 2 and phones[0] == phones[1]:  # a long sound, written twice
        return (phones[0],)
    return tuple(phones) if len(phones) <= 3 else ()
