"""The timings of speech from any file that has them."""

from collections.abc import Callable
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.speech.timings import Timings
from ..core.speech.visemes import MAX_SECONDS
from .audio import AUDIO_EXTENSIONS
from .reading import checked_file
from .timings_labels import read_labels
from .timings_papagayo import read_moho, read_papagayo
from .timings_rhubarb import read_rhubarb_json, read_rhubarb_xml
from .timings_textgrid import read_textgrid

TIMINGS_EXTENSIONS = (
    *(".textgrid", ".lab", ".mlf", ".phn", ".tsv", ".txt"),
    *(".json", ".xml", ".pgo", ".dat"),
)
MOHO_FPS = 24.0  # what Papagayo and Rhubarb write unless told otherwise
_MAX_BYTES = 50_000_000


def read_timings(path: Path | str, *, speaker: str = "", fps: float = MOHO_FPS) -> Timings:
    """Read Praat TextGrid, HTS labels, Rhubarb or Papagayo.

    `speaker` names a TextGrid's tier or a Papagayo voice. `fps` is for .dat, which states none.
    """
    with checked_file(path, _MAX_BYTES) as path:
        if path.suffix.lower() not in TIMINGS_EXTENSIONS:
            raise FacewrightError(
                f"'{path.name}' is not a file of timings. Choose a Praat .TextGrid, HTS .lab, "
                "Rhubarb .json, .tsv or .xml, or Papagayo .pgo or .dat."
            )
        readers: dict[str, Callable[[Path], Timings]] = {
            ".textgrid": lambda path: read_textgrid(path, speaker),
            ".pgo": lambda path: read_papagayo(path, speaker),
            ".dat": lambda path: read_moho(path, fps),
            ".json": read_rhubarb_json,
            ".xml": read_rhubarb_xml,
        }
        timings = readers.get(path.suffix.lower(), read_labels)(path)
    if not timings.phones:
        raise FacewrightError(f"'{path.name}' has no phones. Align the speech, and save it again.")
    reached = -float(MAX_SECONDS)
    for name, start, end in timings.phones:
        if not reached <= start <= end <= MAX_SECONDS:
            raise FacewrightError(
                f"In '{path.name}', {name} runs from {start:g} s to {end:g} s. Phones must be in "
                f"order, end after they start, and lie within {MAX_SECONDS // 3600} hours. Check "
                "the times and their unit."
            )
        reached = start
    return timings


def sound_beside(path: Path, timings: Timings) -> Path | None:
    """Return the sound in the same folder that the timings name, or that is named like them."""
    named = timings.sound_file.replace("\\", "/").rpartition("/")[2]
    sounds = [each for each in path.parent.iterdir() if each.suffix.lower() in AUDIO_EXTENSIONS]
    found = [each for each in sounds if each.name == named or each.stem == path.stem]
    return min(found, key=lambda each: (each.name != named, each.name), default=None)
