"""A line's phones as timeline markers. Each marks where a phone starts, and lasts to the next.

Markers sit on whole frames, so each carries its exact time and the frame it was put on.
"""

from collections import Counter
from typing import Any

from bpy.types import Scene

from ...core.errors import FacewrightError
from ...core.speech.phones import CONSONANTS, VOWELS, to_arpabet
from ...core.speech.timings import SILENCE, Phone
from .speech_record import Line
from .timing import Timing

MAX_MARKERS = 5_000  # for a line; more make the timeline slow
_USERS_OWN = "none"  # in place of a line's key
_LAST_PHONE = 0.1  # seconds, if no silence is marked after it
_REACH = 0.5  # seconds around a line in which a new marker joins it


def line_markers(scene: Scene, key: str) -> list[Any]:
    return [marker for marker in scene.timeline_markers if _note(marker).line == key]


def marked_lines(scene: Scene) -> set[str]:
    return {_note(marker).line for marker in scene.timeline_markers}


def place_markers(scene: Scene, line: Line) -> None:
    """Replace the line's markers with those of its phones."""
    timing, starts, reached = Timing.of(scene, line.start), [], None
    for name, start, end in (phone for phone in line.phones if phone.name != SILENCE):
        if reached is not None and start - reached > 0.005:
            starts.append((SILENCE, reached))
        starts.append((name, start))
        reached = end
    starts += [] if reached is None else [(SILENCE, reached)]
    remove_markers(scene, line)
    for marker in _new_phone_markers(scene, line):
        _note(marker).line = _USERS_OWN  # it was here first, so it only looks like a phone
    for name, time in starts:
        marker = scene.timeline_markers.new(name, frame=round(line.start + time * timing.fps))
        marker.select, note = False, _note(marker)
        note.line, note.time, note.frame = line.key, time, marker.frame


def remove_markers(scene: Scene, line: Line) -> None:
    own = line_markers(scene, line.key)
    for marker in own + (_new_phone_markers(scene, line) if own else []):
        scene.timeline_markers.remove(marker)


def marked_phones(scene: Scene, line: Line, moved: float = 0.0) -> tuple[Phone, ...]:
    """Return the phones as the markers now have them, or as stored if there are no markers.

    `moved` is the frames by which the sound has moved. The phones go with it, once.
    """
    own, timing = line_markers(scene, line.key), Timing.of(scene, line.start)
    if not own:
        return line.phones
    together = Counter(marker.frame - _note(marker).frame for marker in own).most_common(1)[0][0]
    carried = moved if together else 0.0
    starts = []
    for marker in own + _new_phone_markers(scene, line):
        # One that was moved by itself starts exactly on its frame.
        note = _note(marker)
        is_exact = note.line and marker.frame - note.frame == together
        time = note.time + together / timing.fps if is_exact else timing.seconds(marker.frame)
        starts.append((time - carried / timing.fps, _phone_of(marker)))
    starts.sort(key=lambda start: start[0])
    ends = [time for time, _ in starts[1:]] + [starts[-1][0] + _LAST_PHONE]
    phones = [Phone(name, time, end) for (time, name), end in zip(starts, ends, strict=True)]
    return tuple(phones[:-1] if phones[-1].name == SILENCE else phones)


def _note(marker: Any) -> Any:
    """A registered group, since markers take no custom properties from Blender 5."""
    return marker.facewright_phone


def _phone_of(marker: Any) -> str:
    try:
        return to_arpabet(marker.name)
    except FacewrightError:
        raise FacewrightError(
            f"The marker '{marker.name}' at frame {marker.frame} is not a phone. Name it in "
            "ARPAbet (AA, M, F, SIL) or IPA, or delete it."
        ) from None


def _new_phone_markers(scene: Scene, line: Line) -> list[Any]:
    """Return the markers within the line that the animator added and named in ARPAbet."""
    if not line.phones:
        return []
    first, last = line.phones[0].start - _REACH, line.phones[-1].end + _REACH
    timing, names = Timing.of(scene, line.start), VOWELS | CONSONANTS | {SILENCE}
    return [
        marker
        for marker in scene.timeline_markers
        if not _note(marker).line and not marker.camera
        if marker.name.upper() in names and first <= timing.seconds(marker.frame) <= last
    ]
