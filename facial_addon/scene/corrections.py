"""What the animator changed on a solved take, as examples and as the layers' part in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.markers.take import MarkerTake
from ...core.rig.curves import ControlCurves
from ...core.rig.face_rig import FaceRig
from ...core.rig.regions import control_regions
from ...core.solve.examples import Example, joined_examples
from ...core.solve.marking import corrected_example, edit_peaks
from ...core.solve.result import SolveResult
from . import storage
from .animation import read_curves
from .body_shapes import body_controls
from .face_parts import scene_of
from .layer_takes import present_take
from .layer_targets import face_owners
from .layers import list_layers, read_layered
from .live_pose import read_pose
from .timing import Timing

_SAME_FRAME = 1e-3
_UNCHANGED = 1e-6


class Corrections:
    """Compares what the face shows with `result`, the solve that was keyed at `timing`."""

    def __init__(
        self,
        face: Object,
        rig: FaceRig,
        result: SolveResult,
        timing: Timing,
        key_tolerance: float,
        kept: Sequence[str],
    ) -> None:
        self._face, self._rig, self._result, self._timing = face, rig, result, timing
        self._tolerance, self._regions = key_tolerance, control_regions(rig)
        times, binding = result.curves.times, result.binding
        solved = result.curves.resampled(rig.control_names, times)
        curves = ControlCurves(rig.control_names, times, solved)
        unkeyed = {*kept, *body_controls(face, curves, binding.anchors[binding.on_face])}
        self._keyed = ~np.isin(rig.control_names, list(unkeyed))
        self._names = [name for name in rig.control_names if name not in unkeyed]

    def edited_frames(self) -> list[float]:
        """Return the frames of layer edits, and those at which any other change is strongest."""
        first, last = self._timing.frames(self._result.curves.times[[0, -1]])
        frames = np.arange(np.ceil(first), last + _SAME_FRAME)
        layers = [each for each in list_layers(self._face) if not each.muted]
        edits = [edit for layer in layers for edit in layer.edits if first <= edit.frame <= last]
        changes = np.zeros((len(frames), len(self._keyed)))
        changes[:, self._keyed] = read_layered(self._face, self._names, frames)
        changes[:, self._keyed] -= self._result.curves.resampled(self._names, self._times(frames))
        peaks = frames[edit_peaks(self._rig, changes, self._timing.fps, self._tolerance)]
        others = (f for f in peaks if not any(e.first < f < e.last for e in edits))
        return sorted({*(edit.frame for edit in edits), *map(float, others)})

    def examples(self, frames: Sequence[float], old: Sequence[Example]) -> list[Example]:
        """Return an example for each frame that is corrected, building on any old one of it."""
        at, names = np.array(frames, float), self._names
        times, shown = self._times(at), read_layered(self._face, names, at)
        layered = shown - read_curves(self._face, names, times, self._timing).values
        # A slider that was moved but not keyed counts too.
        now = np.abs(at - scene_of(self._face).frame_current_final) < _SAME_FRAME
        if now.any():
            shown[now] = read_pose(self._face, names)
        found = (
            corrected_example(
                self._rig,
                self._regions,
                self._result,
                time,
                dict(zip(names, values, strict=True)),
                dict(zip(names, added, strict=True)),
                self._tolerance,
            )
            for time, values, added in zip(times, shown, layered, strict=True)
        )
        return [self._built_on(example, old) for example in found if example]

    def _built_on(self, new: Example, old: Sequence[Example]) -> Example:
        """Keep the frame's reach, and what it already taught of the other regions."""
        earlier = next((each for each in old if each.is_at(new.take, new.time)), None)
        if earlier is None or earlier.muted:
            return new
        edited = {self._regions[name] for name in new.controls}
        others = {n: w for n, w in earlier.controls.items() if self._regions.get(n) not in edited}
        return replace(new, controls={**others, **new.controls}, reach=earlier.reach)

    def _times(self, frames: Floats) -> Floats:
        return (frames - self._timing.start_frame) / self._timing.fps


def add_examples(face: Object, examples: Sequence[Example]) -> None:
    if examples:
        storage.store_examples(face, joined_examples(storage.load_examples(face), examples))


def taught_layers(
    face: Object, rig: FaceRig, take: MarkerTake, examples: Sequence[Example]
) -> ControlCurves | None:
    """Return what layers add to the controls that were taught from them, if the take is playing."""
    taught = (each.controls.values() for each in examples if not each.muted)
    if not any(wanted.layered for controls in taught for wanted in controls):
        return None
    playing = present_take(face, face_owners(face))
    if playing is None or playing["name"] != (PurePath(take.name).stem or take.name):
        return None
    if all(layer.muted for layer in list_layers(face)):
        return None
    names, timing = rig.control_names, Timing.of(scene_of(face), playing["start"])
    # Marked frames are read too, since they may lie between samples.
    moments = [each.time for each in examples if each.time <= take.times[-1]]
    times = np.union1d(take.times, moments)
    added = read_layered(face, names, timing.frames(times))
    return ControlCurves(names, times, added - read_curves(face, names, times, timing).values)


def note_revision(
    face: Object, before: SolveResult, previous: ControlCurves, result: SolveResult
) -> None:
    """After a partial solve, go on counting the keys that it left alone as the animator's."""
    names, times = result.curves.names, result.curves.times
    solved = np.abs(result.curves.values - previous.resampled(names, times)) > _UNCHANGED

    def joined(old: ControlCurves | None, new: ControlCurves | None) -> ControlCurves:
        then, now = (each.resampled(names, times) if each else 0.0 for each in (old, new))
        return ControlCurves(names, times, np.where(solved, now, then))

    storage.store_solved_curves(
        face, joined(before.curves, result.curves), joined(before.taught, result.taught)
    )
