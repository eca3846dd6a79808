"""A short film of a take's worst moment: the face with its markers raw, cleaned and solved."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import FacewrightError
from ...core.geometry.rigid import squared_lengths
from ...core.rig.curves import ControlCurves
from ...core.rig.face_rig import FaceRig
from ...core.solve.diagnostics_face import face_gauge
from ...core.solve.diagnostics_stages import MarkerStages
from ..reports.parts import Film
from ..reports.portrait import BACKDROP, HEIGHT, WIDTH, Portrait, jpeg
from .products import input_of, rig_of
from .report_film_cache import FILM_CACHE, Pictures, film_key, read_films, write_films
from .run_record import RunRecord, TakeRecord
from .tasks import STATE_FOLDER

Color = tuple[int, int, int]

_FRAMES, _FAULTS_SHOWN = 9, 3
_STEP = 0.1  # seconds between frames, at least
_THUMBNAIL = 104
_FINE = 3  # markers are drawn this much larger, since OpenCV's small circles are diamonds
_WHITE, _BLUE, _PURPLE = (245, 245, 245), (70, 160, 255), (225, 110, 255)
_GREEN, _YELLOW, _RED = (60, 215, 110), (255, 210, 40), (255, 60, 50)
_MISS_LIMITS = (1.5, 3.0)  # millimeters
_LEGEND = (
    ("measured", _WHITE),
    ("missing or filled", _BLUE),
    ("relabeled or rejected", _PURPLE),
    (f"solved within {_MISS_LIMITS[0]:g} mm", _GREEN),
    (f"within {_MISS_LIMITS[1]:g} mm", _YELLOW),
    ("farther", _RED),
)


def worst_films(
    record: RunRecord, ranked: Sequence[Mapping[str, Any]], count: int
) -> tuple[dict[str, Pictures], list[str]]:
    """Return a film and a thumbnail for each of the worst solved takes, and why any is missing."""
    records = {take.take.name: take for take in record.takes}
    cache = record.plan.out / STATE_FOLDER / FILM_CACHE
    earlier, films, by_key, troubles = read_films(cache), {}, {}, []
    for take in [take for take in ranked if take["solves"]][:count]:
        name, solve = take["name"], take["solves"][0]
        faults = [fault for fault in take["faults"] if fault["node"] == solve["node"]]
        # A forced stage keeps its key, but not its time.
        key = film_key(solve["key"], records[name].nodes[solve["node"]].seconds, faults)
        try:
            films[name] = by_key[key] = earlier.get(key) or take_film(
                *_evidence(records[name], solve["node"]), faults
            )
        # A source may have changed or gone since its solve; the figures are still worth having.
        except (FacewrightError, OSError, ValueError, MemoryError) as error:
            troubles.append(f"Some pictures are missing. {error}")
    if by_key.keys() != earlier.keys():
        write_films(cache, by_key)
    return films, list(dict.fromkeys(troubles))


def _evidence(record: TakeRecord, node: str) -> tuple[FaceRig, ControlCurves, MarkerStages | None]:
    """Return what a report node measured."""
    rig, solved = rig_of(record, node), input_of(record, node)
    assert solved.curves
    if not solved.result:
        return rig, solved.curves, None
    task = record.take.task(node)
    while task.stage != "solve" and task.needs:
        task = record.take.task(task.needs[0])
    for earlier in map(record.take.task, task.needs):
        if earlier.stage == "clean" and not earlier.options.get("stabilize"):
            task = earlier
    given = input_of(record, task.node) if task.node in record.nodes else None
    raw = given.markers if given and given.kind == "markers" else None
    if raw and raw.times[-1] < solved.curves.times[-1] - 0.5 / raw.rate:
        raise FacewrightError(f"'{raw.name}' has changed since it was solved. Solve it again.")
    return rig, solved.curves, MarkerStages(rig, raw, solved.result)


def take_film(
    rig: FaceRig,
    curves: ControlCurves,
    stages: MarkerStages | None,
    faults: Sequence[Mapping[str, Any]],
) -> Pictures:
    """Return the film and a thumbnail. Without `stages` it shows the solved face alone."""
    to_face = face_gauge(rig).to_face
    if to_face is None:
        raise FacewrightError(f"No face was found in '{rig.name}'.")
    portrait = Portrait(rig.neutral, to_face)
    frames, poster = _chosen_frames(curves, faults)
    named = {name for fault in faults[:_FAULTS_SHOWN] for name in fault.get("names", ())[:2]}
    pictures = []
    for frame, values in zip(
        frames, curves.resampled(rig.control_names, curves.times[frames]), strict=True
    ):
        face = portrait.shaded(rig.pose(values))
        pictures.append(_with_markers(face, portrait, stages, frame, named) if stages else face)
    film = Film(
        "The face at each stage; markers at fault are ringed" if stages else "The solved face",
        [jpeg(picture) for picture in pictures],
        [f"{curves.times[frame]:.2f} s" for frame in frames],
        ("Raw, without head motion", "Cleaned", "Solved") if stages else (),
        poster,
        _LEGEND if stages else (),
    )
    square = pictures[poster][(HEIGHT - WIDTH) // 2 :][:WIDTH, -WIDTH:]
    return film, jpeg(cv2.resize(square, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA))


def _chosen_frames(curves: ControlCurves, faults: Sequence[Mapping[str, Any]]) -> tuple[Ints, int]:
    """Return frames from just before the worst fault to just after, and the one to show first."""
    times = curves.times
    spans = [(fault["start"], fault["end"]) for fault in faults if "start" in fault]
    if not spans:
        step = 1 + len(times) // 4000
        row = step * int(np.abs(curves.values[::step]).sum(axis=1).argmax())
        if not faults:  # a still will do
            return np.array([row]), 0
        liveliest = times[row]
        spans = [(liveliest, liveliest)]
    # Times are rounded to milliseconds, and a pop lasts one frame.
    middles = [start if end - start < _STEP else (start + end) / 2 for start, end in spans]
    reach = max(0.7 * (spans[0][1] - spans[0][0]), _STEP * (_FRAMES // 2))
    wanted = [*middles[:_FAULTS_SHOWN], *(middles[0] + np.linspace(-reach, reach, _FRAMES))]
    rows = np.searchsorted(times, np.array(wanted) - 0.001).clip(max=len(times) - 1)
    frames = np.unique(rows)
    return frames, int(np.searchsorted(frames, rows[0]))


def _with_markers(
    face: np.ndarray, portrait: Portrait, stages: MarkerStages, frame: int, named: set[str]
) -> np.ndarray:
    binding, row = stages.result.binding, slice(frame, frame + 1)
    raw, cleaned, solved = (at(row)[0] for at in (stages.raw, stages.cleaned, stages.solved))
    misses = stages.millimeters * np.sqrt(squared_lengths(cleaned - solved))
    recorded, measured = stages.recorded(row)[0], stages.kept(row)[0]
    changed = stages.relabeled(row)[0] | ~measured
    # The actor's motion, from each marker's place on the character.
    shift = np.where(binding.on_face[:, None], binding.anchors - binding.neutral, 0)
    raw, cleaned, solved = (portrait.pixels(points + shift) for points in (raw, cleaned, solved))
    dim = face // 2 + np.array(BACKDROP, np.uint8) // 2
    panels = [
        cv2.resize(each, None, fx=_FINE, fy=_FINE, interpolation=cv2.INTER_NEAREST)
        for each in (dim, dim, face)
    ]
    for marker in np.flatnonzero(stages.used):
        ringed, kept = binding.names[marker] in named, measured[marker]
        color = _PURPLE if changed[marker] else _WHITE
        if recorded[marker]:
            _dot(panels[0], raw[marker], color, ringed, cleaned[marker])
        else:
            _circle(panels[0], cleaned[marker], 3.5, _BLUE, 1)
        _dot(panels[1], cleaned[marker], color if kept else _BLUE, ringed)
        if binding.on_face[marker]:
            color = (_GREEN, _YELLOW, _RED)[np.searchsorted(_MISS_LIMITS, misses[marker])]
            _dot(panels[2], cleaned[marker], color if kept else _BLUE, ringed, solved[marker])
    return cv2.resize(np.hstack(panels), (3 * WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)


def _dot(
    panel: np.ndarray, at: Floats, color: Color, ringed: bool, tail: Floats | None = None
) -> None:
    if tail is not None:
        cv2.line(panel, _fine(at), _fine(tail), color, _FINE + 1)
    _circle(panel, at, 3.6, BACKDROP, cv2.FILLED)
    _circle(panel, at, 2.8, color, cv2.FILLED)
    if ringed:
        _circle(panel, at, 9, color, 1)


def _circle(panel: np.ndarray, at: Floats, radius: float, color: Color, thickness: int) -> None:
    cv2.circle(panel, _fine(at), round(radius * _FINE), color, thickness * (_FINE + 1))


def _fine(at: Floats) -> list[int]:
    """Return the larger picture's pixel, kept in OpenCV's range however far a marker flies."""
    return [round(_FINE * each) if abs(each) < 1e4 else -1000 for each in at.tolist()]
