"""Rhubarb Lip Sync's mouth cues. Each shape is read as a phone that makes it."""

import json
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ..core.errors import FacewrightError
from ..core.speech.phones import SHAPES, labeled_phones
from ..core.speech.timings import Timings
from .reading import open_text


def read_rhubarb_json(path: Path) -> Timings:
    try:
        with open_text(path) as file:
            stored = json.load(file)
        cues = [(float(c["start"]), float(c["end"]), str(c["value"])) for c in stored["mouthCues"]]
        sound = str(stored.get("metadata", {}).get("soundFile", ""))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise _not_rhubarb(path, "JSON") from None
    return cue_timings(path, cues, sound)


def read_rhubarb_xml(path: Path) -> Timings:
    try:
        root = ElementTree.parse(path).getroot()
        cues = [
            (float(cue.attrib["start"]), float(cue.attrib["end"]), cue.text or "")
            for cue in root.iter("mouthCue")
        ]
    except (ElementTree.ParseError, ValueError, LookupError):
        raise _not_rhubarb(path, "XML") from None
    if root.tag != "rhubarbResult":
        raise _not_rhubarb(path, "XML")
    return cue_timings(path, cues, root.findtext("metadata/soundFile", ""))


def cue_timings(path: Path, cues: Sequence[tuple[float, float, str]], sound: str = "") -> Timings:
    phones, warnings = labeled_phones(path.name, cues, tuple(dict.fromkeys(("Rhubarb", *SHAPES))))
    return Timings(phones, (), warnings, sound)


def _not_rhubarb(path: Path, kind: str) -> FacewrightError:
    return FacewrightError(
        f"'{path.name}' is not whole Rhubarb {kind}, whose mouth cues each have a start, an end "
        "and a shape. Export it again."
    )
