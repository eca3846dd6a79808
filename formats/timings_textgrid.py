"""Praat TextGrid, long or short. The tier of phones is found by its labels, whatever its name."""

import re
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.rig.name_matching import listed
from ..core.speech.phones import best_notation, is_pause, labeled_phones
from ..core.speech.timings import SILENCE, Phone, Timings, Word

_PHONE_TIER = re.compile(r"phon|fon[eè]|segment|^mau$|^ph$|ipa|sampa|arpa", re.IGNORECASE)
_WORD_TIER = re.compile(r"word|^ort|^mots?$|wort|palabra", re.IGNORECASE)


def read_textgrid(path: Path, speaker: str = "") -> Timings:
    tiers = _interval_tiers(path)
    wanted = [tier for tier in tiers if tier.name == speaker] or [
        tier for tier in tiers if speaker.lower() in tier.name.lower()
    ]
    names = listed([tier.name for tier in tiers])
    if speaker and not wanted:
        raise FacewrightError(f"'{path.name}' has no tier '{speaker}'. Choose from: {names}.")
    scores = {tier.name: _phone_score(tier) for tier in wanted}
    if not any(scores.values()):
        if wanted and all(is_pause(label) for each in wanted for _, _, label in each.entries):
            pause = Phone(SILENCE, wanted[0].minTimestamp, wanted[0].maxTimestamp)
            return Timings((pause,), (), (f"'{path.name}' labels nothing but pauses.",))
        raise FacewrightError(
            f"'{path.name}' has no tier of phones in ARPAbet, IPA or SAMPA"
            f"{f' (its tiers: {names})' if tiers else ''}. Add one, or give the sound and its text."
        )
    tier = max(wanted, key=lambda each: scores[each.name])
    phones, warnings = labeled_phones(path.name, tier.entries)
    others = [t.name for t in wanted if t is not tier and scores[t.name] and _is_named_phones(t)]
    if others:
        warnings += (
            f"'{path.name}' has several tiers of phones. '{tier.name}' was read, not "
            f"{listed(others)}. Name the speaker to choose.",
        )
    if _stops_short(path, tier):
        warnings += (
            f"The tier '{tier.name}' stops at {phones[-1].end:.2f} s of {tier.maxTimestamp:.2f}. "
            f"Check that '{path.name}' is not cut off.",
        )
    # An aligner names a speaker's tiers alike: "Ann - phones" and "Ann - words".
    worded = [each for each in tiers if each is not tier and _WORD_TIER.search(each.name)]
    owner = _PHONE_TIER.split(tier.name)[0]
    worded.sort(key=lambda each: not each.name.startswith(owner))
    entries = worded[0].entries if worded else ()
    words = tuple(Word(text, start, end) for start, end, text in entries if not is_pause(text))
    return Timings(phones, words, warnings)


def _interval_tiers(path: Path) -> list[Any]:
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), True, "silence", "rename")
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise FacewrightError(
            f"'{path.name}' is not a whole TextGrid in UTF-8 or UTF-16. In Praat, save it again "
            "as a text file."
        ) from None
    return [tier for tier in grid.tiers if isinstance(tier, textgrid.IntervalTier)]


def _is_named_phones(tier: Any) -> bool:
    return bool(_PHONE_TIER.search(tier.name))


def _phone_score(tier: Any) -> float:
    """Tiers of stress or tone have labels like phones, but few of them, and few kinds."""
    labels = [label for _, _, label in tier.entries if not is_pause(label)]
    share = best_notation(labels)[1]
    if share < 0.5 or (_WORD_TIER.search(tier.name) and not _is_named_phones(tier)):
        return 0.0
    return share * len(labels) * min(len(set(labels)), 5) * (10 if _is_named_phones(tier) else 1)


def _stops_short(path: Path, tier: Any) -> bool:
    """Praat fills a tier to its end. Other writers may leave out every empty interval."""
    has_empty = any(not label for _, _, label in tier.entries)
    is_unended = not path.read_bytes().rstrip(b"\0 ").endswith(b"\n")  # praatio drops that line
    return (has_empty or is_unended) and bool(tier.entries[-1].end < tier.maxTimestamp - 0.01)
