"""Written dialogue as the words that are said."""

import re
import unicodedata
from pathlib import Path

from ..core.errors import FacewrightError
from .reading import checked_file, open_text

MAX_TEXT = 300_000  # characters
_DIRECTION = re.compile(r"\[[^\[\]\n]{0,200}\]|<[^<>\n]{0,200}>")
_SUBTITLE_TIME = re.compile(r"^(\d+\r?\n)?[\d:.,]+ --> .*$|\AWEBVTT.*", re.MULTILINE)
_NUMBER = re.compile(
    r"(?P<money>[$£€])?(?P<whole>\d{1,3}(?:,\d{3})+(?!\d)|\d+)"
    r"(?:\.(?P<decimals>\d+)|:(?P<minutes>\d\d)|(?P<ordinal>st|nd|rd|th)\b)?"
)
_MONEY = {"$": "dollar", "£": "pound", "€": "euro"}
_SIGNS = str.maketrans(
    {"&": " and ", "%": " percent ", "+": " plus ", "=": " equals ", "@": " at ", "°": " degrees "}
    | {"\u2019": "'", "\u2018": "'", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l"}
)
_SHORT = {"mr": "mister", "mrs": "missus", "dr": "doctor", "vs": "versus", "etc": "et cetera"}
_MOST_DIGITS = 12
_LONGEST_WORD = 40
_TEXT_EXTENSIONS = (".txt", ".srt", ".vtt")


def dialogue_beside(sound: Path) -> Path | None:
    """Return the text or subtitles that are named like the sound."""
    beside = (sound.with_suffix(extension) for extension in _TEXT_EXTENSIONS)
    return next((each for each in beside if each.is_file() and each.stat().st_size), None)


def read_dialogue(path: Path | str) -> str:
    """Return the text of a UTF-8 file, which may be subtitles."""
    with checked_file(path, 4 * MAX_TEXT) as path, open_text(path) as file:
        text = file.read()
    if "\0" in text:
        raise FacewrightError(f"'{path.name}' is not plain text. Save it as UTF-8.")
    return text


def spoken_words(text: str) -> list[str]:
    """Return words in small letters, with numbers spelled out and [directions] left out."""
    if len(text) > MAX_TEXT:
        raise FacewrightError(f"The text is longer than {MAX_TEXT:,} characters. Split it.")
    text = _DIRECTION.sub(" ", _SUBTITLE_TIME.sub(" ", text)).casefold().translate(_SIGNS)
    text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    words = re.findall(r"[a-z]+(?:'[a-z]+)*(?:(?<=in)')?", _NUMBER.sub(_spelled, text))
    return [part[:_LONGEST_WORD] for word in words for part in _SHORT.get(word, word).split()]


def _spelled(found: re.Match[str]) -> str:
    try:
        from num2words import num2words
    except ImportError:
        raise FacewrightError(
            f"Reading '{found[0][:20]}' aloud needs the extra 'speech': pip install "
            '"facewright[speech]". Or spell the numbers out.'
        ) from None

    def digits(text: str) -> str:
        return " ".join(num2words(int(digit)) for digit in text)

    whole, decimals, minutes = found["whole"].replace(",", ""), found["decimals"], found["minutes"]
    if len(whole) > _MOST_DIGITS or (whole[0] == "0" and not minutes):
        said = digits(whole)
    else:
        is_year = found[0] == whole and 1100 <= int(whole) < 2100
        kind = "ordinal" if found["ordinal"] else "year" if is_year else "cardinal"
        said = num2words(int(whole), to=kind).replace(" and ", " ")
    unit = _MONEY[found["money"]] + "s" * (whole != "1") if found["money"] else ""
    if minutes and int(minutes):
        said += f" {'oh ' * (minutes[0] == '0')}{num2words(int(minutes))}"
    if decimals and unit and len(decimals) == 2:
        return f" {said} {unit} {num2words(int(decimals)) if int(decimals) else ''} "
    return f" {said} {f'point {digits(decimals)}' if decimals else ''} {unit} "
