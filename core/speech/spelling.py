"""Guess how an English word that the dictionary lacks is said: a name, a compound, a slip."""

import re
from collections.abc import Callable

from .phones import VOWELS

_VOWEL, _CONSONANT = "[aeiouy]", "[^aeiouy]"
_SILENT_E = "(?=[^aeiouyrwx]e[sd]?$)"
# The first rule that matches at a place in the word wins.
_RULES = [
    (re.compile(pattern), phones.split())
    for pattern, phones in (
        *(("^kn|^gn|^pn", "N"), ("^wr|^rh", "R"), ("^ps", "S"), ("^x", "Z"), ("mb$|mn$", "M")),
        *(("^mc", "M AH K"), ("[ts]ion", "SH AH N"), ("ture", "CH ER"), ("ous$", "AH S")),
        *(("tch", "CH"), ("sch|sh", "SH"), ("ch(?=[rl])|ck|kh", "K"), ("ch|cz", "CH")),
        *(("ph", "F"), ("th", "TH"), ("wh", "W"), ("zh", "ZH"), ("que$", "K"), ("qu", "K W")),
        *(("dge?", "JH"), ("ng", "NG"), ("n(?=k)", "NG"), ("^gh", "G"), ("gh", ""), ("dt", "T")),
        *(("s?c(?=[eiy])", "S"), ("g(?=[ey])", "JH"), (f"(?<={_CONSONANT})le$", "AH L")),
        *(("eigh|ai|ay", "EY"), ("igh", "AY"), ("eau|oa|oe|ow|oh", "OW"), ("ee+|ea|ie|ey", "IY")),
        *(("ei", "AY"), ("oo+|ew|eu|ue|ui", "UW"), ("ou", "AW"), ("oi|oy", "OY"), ("au|aw", "AO")),
        *(("aa+h*|ah+", "AA"), (f"[eiuy]r+(?!{_VOWEL})|er+", "ER"), ("a(?=r)", "AA")),
        *(("o(?=r)", "AO"), (f"a{_SILENT_E}", "EY"), (f"[iy]{_SILENT_E}", "AY")),
        *((f"o{_SILENT_E}|o$|o(?={_CONSONANT}{_VOWEL})", "OW"), (f"u{_SILENT_E}", "UW")),
        *((f"u$|u(?={_CONSONANT}{_VOWEL})", "UW"), ("(?<=...)e$", ""), ("(?<=..[^td])ed$", "D")),
        *(("(?<=..[^scxzhg])es$", "Z"), (f"y(?={_VOWEL})", "Y"), (f"[eiy]$|i(?={_VOWEL})", "IY")),
        *(("a$|(?<=...)a(?=[nl]s?$)|(?<=...)[eo](?=[nl]s?$)", "AH"), ("(?<=[bdglmnrvw])s$", "Z")),
        *((f"(?<={_VOWEL})h(?!{_VOWEL})", ""), ("a", "AE"), ("e", "EH"), ("[iy]", "IH")),
        *(("o", "AA"), ("u", "AH"), ("[cq]", "K"), ("h", "HH"), ("j", "JH"), ("x", "K S")),
        *((letter, letter.upper()) for letter in "bdfgklmnprstvwz"),
    )
]
_ENDINGS = {
    "'s": "Z", "s": "Z", "'ll": "AH L", "'d": "D", "'ve": "V", "ed": "D", "ing": "IH NG",
    "in'": "IH N", "ly": "L IY", "er": "ER", "ish": "IH SH", "y": "IY",
}  # fmt: skip
_SHORTEST_PART = 4

Lookup = Callable[[str], str | None]


def guess_phones(word: str, lookup: Lookup) -> list[str]:
    """Return phones for a word in small letters. `lookup` gives a known word's, with spaces."""

    def known(part: str) -> list[str]:
        return (lookup(part) or "").split()

    for drawn_out in (r"\1\1", r"\1"):  # "nooooo"
        if phones := known(re.sub(r"(.)\1{2,}", drawn_out, word)):
            return phones
    for ending, sound in _ENDINGS.items():
        stem = word.removesuffix(ending)
        if stem != word and len(stem) >= 3 and (phones := known(stem) or known(stem + "e")):
            return phones + sound.split()
    letters = word.replace("'", "")
    if not re.search(_VOWEL, letters) and len(set(letters)) == len(letters):  # "xkcd"
        return [phone for letter in letters for phone in known(letter) or _by_rule(letter)]
    for cut in range(len(letters) - _SHORTEST_PART, _SHORTEST_PART - 1, -1):
        if (first := known(letters[:cut])) and (second := known(letters[cut:])):
            return first + second
    return _by_rule(letters) or ["AH"]


def _by_rule(word: str) -> list[str]:
    phones, place = list[str](), 0
    while place < len(word):
        matches = ((found, sounds) for rule, sounds in _RULES if (found := rule.match(word, place)))
        found, sounds = next(matches, (None, []))
        phones += [each for each in sounds if each in VOWELS or [each] != phones[-1:]]
        place = found.end() if found else place + 1
    return phones
