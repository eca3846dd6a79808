"""Lines of speech in the scene: each is a layer, a sound strip and markers."""

import math
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import ControlCurves
from ...core.speech.settings import RATE, LipSyncSettings
from ...core.speech.timings import SILENCE, Phone, Timings
from ...core.speech.visemes import VisemeSet
from ...core.speech.workflow import LipSyncResult, lip_sync
from . import layers, media_strips
from .layer_fades import ease
from .layer_list import editable_stack
from .rig_cache import cached_rig
from .speech_input import Speech, read_sound
from .speech_markers import (
    MAX_MARKERS,
    line_markers,
    marked_phones,
    place_markers,
    remove_markers,
)
from .speech_record import Line, forget_line, layer_name, store_line, stored_lines
from .timing import Timing, refresh_frame

_FADE = 0.25  # seconds on each side, in which the mouth is taken over and handed back
_YIELD = 0.08  # seconds in which it is handed to a neighboring line
_CONTACTS = ("P", "B", "M", "F", "V")
_RETIMED = 2  # frames on each side of a contact that follow it onto a whole frame
_LONGEST_NAME = 46  # bytes, so that its layer's name fits an NLA track
_LAST_FRAME = 1_000_000
_LINE = "facewright_line"  # on a strip, the key of its line
_ADDED = "facewright_added"  # on a strip that was not there before its line


class Solved(NamedTuple):
    """A line whose curves are ready, though nothing in the scene has changed yet."""

    line: Line
    result: LipSyncResult
    frames: Floats
    amounts: Floats
    warnings: tuple[str, ...]


def new_line(scene: Scene, face: Object, name: str, speech: Speech, frame: float | None) -> Line:
    """Without a frame, a line starts where its sound is on the timeline, or at the playhead.

    It replaces one of the same name at the same frame.
    """
    lines, name = stored_lines(face), name.encode()[:_LONGEST_NAME].decode(errors="ignore")
    if frame is None:
        own = {line.key for line in lines}
        strips = media_strips.sound_strips(scene, speech.sound_path) if speech.sound_path else []
        free = [each for each in strips if each.get(_LINE) not in own or _ADDED not in each]
        frame = media_strips.sound_start(scene, free[0]) if free else scene.frame_current
    made = Line(uuid.uuid4().hex, name, frame, speech.timings.phones, str(speech.sound_path or ""))
    for line in lines:
        if name in (line.name, line.name.rpartition(" ")[0]) and abs(line.start - frame) < 0.5:
            return replace(made, key=line.key, name=line.name)
    taken = {line.layer for line in lines} | {layer.name for layer in layers.list_layers(face)}
    names = [name, *(f"{name} {number + 2}" for number in range(len(taken)))]
    return replace(made, name=next(each for each in names if layer_name(each) not in taken))


def as_edited(scene: Scene, line: Line) -> Line:
    """Return the line with the phones of its markers, at the frame of its sound strip."""
    strip = _strip(scene, line)
    if strip is None:
        return replace(line, phones=marked_phones(scene, line))
    start = media_strips.sound_start(scene, strip)
    start = line.start if abs(start - line.start) < 1e-3 else start
    phones = marked_phones(scene, line, start - line.start)
    return replace(line, start=start, phones=phones, sound=str(media_strips.sound_path(strip)))


def solve_line(
    scene: Scene,
    face: Object,
    line: Line,
    visemes: VisemeSet | None,
    settings: LipSyncSettings,
    sound: tuple[Floats, float] | None = None,
) -> Solved:
    """Solve the line over what the face already does, so that the lips meet through a smile."""
    editable_stack(face)
    rig, fps, warnings = cached_rig(face), Timing.of(scene).fps, []
    if sound is None and line.sound and settings.loudness:
        try:
            sound = read_sound(Path(line.sound))
        except FacewrightError as error:
            warnings.append(f"Loudness does not scale the jaw in '{line.name}'. {error}")
    first = min([0.0, *(phone.start for phone in line.phones)])
    last = max(Timings(line.phones).duration, len(sound[0]) / sound[1] if sound else 0.0)
    lead = math.ceil((_FADE - first) * RATE) / RATE  # the solver's time starts at zero
    times = np.arange(math.ceil((lead + last + _FADE) * RATE) + 1) / RATE
    frames = line.start + (times - lead) * fps
    if np.abs(frames).max() > _LAST_FRAME:
        raise FacewrightError(f"'{line.name}' would run off the timeline. Start it nearer frame 0.")

    beneath = layers.read_layered(face, rig.control_names, frames)
    phones = tuple(Phone(name, start + lead, end + lead) for name, start, end in line.phones)
    if sound:
        sound = np.pad(sound[0], (round(lead * sound[1]), 0)), sound[1]
    over = ControlCurves(rig.control_names, times, beneath)
    result = lip_sync(rig, Timings(phones), visemes, sound, settings, over=over)
    times = result.curves.times - lead
    amounts = _window(times, first, last, _FADE)
    # A line's silent head or tail must not hush its neighbor.
    quiet = 1 - _speaking(line, times)
    for other in (each for each in stored_lines(face) if each.key != line.key):
        amounts *= 1 - quiet * _speaking(other, times + (line.start - other.start) / fps)
    frames = _contacts_on_frames(line.start + times * fps, phones, fps)
    return Solved(line, result, frames, amounts, (*warnings, *result.warnings))


def apply_line(
    scene: Scene, face: Object, solved: Solved, markers: bool | None = None
) -> tuple[str, ...]:
    """Key and store the line, and return warnings. By default it has markers if it had them."""
    line, result, warnings = solved.line, solved.result, solved.warnings
    columns = [result.curves.names.index(name) for name in result.controls]
    values, amounts = result.curves.values[:, columns], solved.amounts[:, None]
    layers.set_curve_layer(
        face, line.layer, result.controls, solved.frames, values, amounts, "REPLACE"
    )
    before = next((each for each in stored_lines(face) if each.key == line.key), line)
    markers = bool(line_markers(scene, line.key)) if markers is None else markers
    remove_markers(scene, before)
    store_line(face, line)
    if markers and len(line.phones) > MAX_MARKERS:
        warnings += (f"'{line.name}' has over {MAX_MARKERS:,} phones, too many for markers.",)
    elif markers:
        place_markers(scene, line)
    last = solved.frames[-1] - _FADE * Timing.of(scene).fps
    scene.frame_end = max(scene.frame_end, math.ceil(last))
    refresh_frame(scene)
    return warnings


def place_sound(scene: Scene, line: Line) -> tuple[str, ...]:
    """Have the line's sound play at its start, on a strip that is there or a new one."""
    if not line.sound:
        return ()
    strips = media_strips.sound_strips(scene, Path(line.sound))
    there = [s for s in strips if abs(media_strips.sound_start(scene, s) - line.start) < 0.5]
    if (old := _strip(scene, line)) and old not in there:
        _release(scene, old)
    try:
        strip = there[0] if there else media_strips.add_sound(scene, Path(line.sound), line.start)
    except FacewrightError as error:
        return (f"The sound is not in the timeline. {error}",)
    if not there:
        strip[_ADDED], scene.sync_mode = True, "AUDIO_SYNC"
    strip[_LINE] = strip.get(_LINE, line.key)  # two characters may share a sound
    return ()


def move_sound_to(scene: Scene, line: Line) -> None:
    if strip := _strip(scene, line):
        media_strips.move_sound(strip, round(line.start - media_strips.sound_start(scene, strip)))


def remove_line(scene: Scene, face: Object, line: Line) -> None:
    layers.remove_layer(face, line.layer)
    remove_markers(scene, line)
    if strip := _strip(scene, line):
        _release(scene, strip)
    forget_line(face, line)


def _strip(scene: Scene, line: Line) -> Any:
    """Of a strip that was cut or copied, return the piece that has moved least."""
    own = [each for each in media_strips.sound_strips(scene) if each.get(_LINE) == line.key]
    return min(
        own, key=lambda s: abs(media_strips.sound_start(scene, s) - line.start), default=None
    )


def _release(scene: Scene, strip: Any) -> None:
    if _ADDED in strip:
        media_strips.remove_sound(scene, strip)
    else:
        del strip[_LINE]


def _contacts_on_frames(frames: Floats, phones: tuple[Phone, ...], fps: float) -> Floats:
    """Move the rows' frames by up to half of one, so that no brief contact falls between two."""
    rows, targets = [0], [frames[0]]
    for name, start, end in phones:
        row = round((start + end) / 2 * RATE)  # the solver always holds this one
        is_brief = name in _CONTACTS and (end - start) * fps < 3
        if is_brief and row > rows[-1] and round(frames[row]) > targets[-1]:
            rows.append(row)
            targets.append(round(frames[row]))
    steps = np.array(targets) - frames[rows]
    everywhere = np.arange(len(frames))
    # Away from the contacts the timing stays as it is.
    near, reach = np.zeros(len(frames), bool), round(_RETIMED * RATE / fps)
    for row in rows[1:]:
        near[max(row - reach, 0) : row + reach + 1] = True
    still = np.setdiff1d(everywhere[~near], rows)
    knots = np.append(rows, still)
    order = knots.argsort()
    moved = frames + np.interp(everywhere, knots[order], np.append(steps, 0 * still)[order])
    return moved if (np.diff(moved) > 0).all() else frames


def _speaking(line: Line, times: Floats) -> Floats:
    spoken = [phone for phone in line.phones if phone.name != SILENCE]
    return _window(times, spoken[0].start, spoken[-1].end, _YIELD) if spoken else 0 * times


def _window(times: Floats, first: float, last: float, fade: float) -> Floats:
    return ease(np.clip(1 + np.minimum(times - first, last - times) / fade, 0, 1))
