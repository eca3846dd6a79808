"""The options of `facewright lipsync`."""

import argparse
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from ...core.errors import FacewrightError
from ...core.speech.settings import LipSyncSettings
from .shared import add_rig_and_animation, add_rig_options
from .values import frame_rate, number

SUMMARY = "Animate a rig's mouth from speech or the timings of its phones"
NUMBERS = ("strength", "coarticulation", "loudness")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "speech",
        type=Path,
        metavar="AUDIO_OR_PHONEMES",
        help="a sound, or a Praat TextGrid, HTS labels, or a Rhubarb or Papagayo file",
    )
    add_rig_and_animation(parser)
    text = parser.add_mutually_exclusive_group().add_argument
    text("--text", metavar="WORDS", help="what the sound says, which times it better")
    text("--text-file", type=Path, metavar="FILE", help="the same, from a UTF-8 file")
    add("--audio", type=Path, metavar="FILE", help="the timings' sound, for loudness and a .blend")
    add("--speaker", default="", metavar="NAME", help="a TextGrid's tier, or a Papagayo voice")
    add("--fps", type=frame_rate, metavar="RATE", help="of a .dat file's frames; by default 24")
    add_rig_options(parser)

    add = parser.add_argument_group("performance").add_argument
    add("--over", type=Path, metavar="CURVES.csv", help="keep this solve, except for its mouth")
    add("--visemes", type=Path, metavar="FILE.json", help="use these poses, not the defaults")
    add(
        "--learn",
        type=Path,
        nargs=2,
        metavar=("CURVES.csv", "AUDIO_OR_PHONEMES"),
        help="learn the visemes from a solved take and what is said in it",
    )
    help_texts = {entry.name: entry.metadata["description"] for entry in fields(LipSyncSettings)}
    for name in NUMBERS:
        add(f"--{name}", type=_setting(name), metavar="FACTOR", help=help_texts[name].lower())
    add("--no-contact", action="store_true", help="only blend the visemes; lips may not meet")

    add = parser.add_argument_group("output").add_argument
    add(
        "--save-visemes", type=Path, metavar="FILE.json", help="write the visemes, to edit or reuse"
    )
    add("--live-link", type=Path, metavar="FILE.csv", help="write the curves as Live Link CSV too")
    add("--json", action="store_true", help="print the summary as one JSON object")


def conflict(arguments: argparse.Namespace) -> str | None:
    if arguments.visemes and arguments.learn:
        return "--visemes and --learn both give the visemes: choose one"
    if arguments.text is not None and not arguments.text.strip():
        return "--text is empty: give the words, or leave it out"
    return None


def _setting(name: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            LipSyncSettings.from_mapping({name: number(text)})
        except FacewrightError as error:
            raise argparse.ArgumentTypeError(str(error).replace("nan", repr(text))) from None
        return number(text)

    return parse
