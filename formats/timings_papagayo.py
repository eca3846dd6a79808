"""Papagayo's projects (.pgo) and the Moho switch files (.dat) that it and Rhubarb export."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.rig.name_matching import listed
from ..core.speech.phones import SHAPES, labeled_phones
from ..core.speech.timings import Timings, Word
from .reading import open_text

_Cue = tuple[float, float, str]  # in frames
_LAST_HOLD = 2  # frames, for a last shape that no rest follows
_MOST_FPS = 1000


def read_papagayo(path: Path, speaker: str = "") -> Timings:
    with open_text(path) as file:
        lines = (line.strip() for line in file)
        try:
            if not next(lines).startswith("lipsync version"):
                raise ValueError
            sound, fps, _ = next(lines), float(next(lines)), next(lines)
            voices = [_voice(lines) for _ in range(int(next(lines)))]
        except (ValueError, StopIteration):
            raise FacewrightError(
                f"'{path.name}' is not a whole Papagayo project. Save it again as .pgo."
            ) from None
    _check_rate(path, fps)
    wanted = [voice for voice in voices if voice[0] == speaker or (not speaker and voice[1])]
    if speaker and not wanted:
        names = listed([voice[0] for voice in voices])
        raise FacewrightError(f"'{path.name}' has no voice '{speaker}'. Choose from: {names}.")
    if not wanted:
        return Timings(())
    name, cues, words = wanted[0]
    phones, warnings = labeled_phones(path.name, _in_seconds(sorted(cues), fps), SHAPES)
    if len(wanted) > 1:
        warnings += (
            f"'{path.name}' has several voices. '{name}' was read, not "
            f"{listed([voice[0] for voice in wanted[1:]])}. Name the speaker to choose.",
        )
    timed = tuple(Word(text, start, end) for start, end, text in _in_seconds(words, fps))
    return Timings(phones, timed, warnings, sound)


def read_moho(path: Path, fps: float) -> Timings:
    """Each line switches to a shape. Frames count from 1."""
    _check_rate(path, fps)
    with open_text(path) as file:
        rows = [line.split() for line in file if line.strip()]
    try:
        if not rows or not rows[0][0].startswith("MohoSwitch"):
            raise ValueError
        switches = [(float(frame) - 1, shape) for frame, shape in rows[1:]]
    except ValueError:
        raise FacewrightError(
            f"'{path.name}' is not a whole Moho switch file, with a frame and a shape on each "
            "line. Export it again."
        ) from None
    switches.sort(key=lambda switch: switch[0])
    cues = _held(switches, switches[-1][0] + _LAST_HOLD) if switches else []
    phones, warnings = labeled_phones(path.name, _in_seconds(cues, fps), SHAPES)
    return Timings(phones, (), warnings)


def _voice(lines: Iterator[str]) -> tuple[str, list[_Cue], list[_Cue]]:
    """Return its name, shapes and words. A word's last frame is its own."""
    name, _ = next(lines), next(lines)
    cues, words = list[_Cue](), list[_Cue]()
    for _phrase in range(int(next(lines))):
        for _heading in ("text", "first frame", "last frame"):
            next(lines)
        for _word in range(int(next(lines))):
            *text, first, last, count = next(lines).split()
            rows = [next(lines).split() for _ in range(int(count))]
            switches = [(float(frame), shape) for frame, shape, *_ in rows]
            words.append((float(first), float(last) + 1, " ".join(text)))
            cues += _held(switches, float(last) + 1)
    return name, cues, words


def _held(switches: list[tuple[float, str]], end: float) -> list[_Cue]:
    """Hold each shape until the next. Shapes on one frame share it, so that no m is lost."""
    groups = [(frame, [s for _, s in same]) for frame, same in groupby(switches, lambda s: s[0])]
    cues: list[_Cue] = []
    for index, (frame, shapes) in enumerate(groups):
        until = max(groups[index + 1][0] if index + 1 < len(groups) else end, frame + 1)
        shapes = [shape for shape in shapes[:-1] if shape != "rest"] + shapes[-1:]
        starts = [frame + part / len(shapes) for part in range(len(shapes))]
        cues += zip(starts, [*starts[1:], until], shapes, strict=True)
    return cues


def _in_seconds(cues: list[_Cue], fps: float) -> list[_Cue]:
    return [(start / fps, end / fps, label) for start, end, label in cues]


def _check_rate(path: Path, fps: float) -> None:
    if not 1 <= fps <= _MOST_FPS:
        raise FacewrightError(
            f"The frame rate of '{path.name}' must be from 1 to {_MOST_FPS}, not {fps:g}."
        )
