"""The times at which an export samples a face: the take's own, which often lie between frames."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Key, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...formats.reading import MAX_FRAMES
from . import storage
from .deformer_rig_parts import marker_armature
from .fcurves import action_curves, key_frames
from .layer_baking import Source
from .layer_edits import read_edits
from .layer_tracks import Track, layer_tracks
from .timing import Timing

_SAME = 2e-5  # seconds between two times that count as one
_ON_GRID = 0.05  # how far a key may be from a sample, in samples
_FEW = 0.1  # shape keys with less than this share of the keys do not show the take's rate
_WHOLE = 1 - 1e-6
_MAX_RATE = 1000.0


class Timeline(NamedTuple):
    """Evenly spaced samples, and the other times that matter. Times are seconds from the first."""

    timing: Timing
    rate: float
    sample_count: int
    between: Floats  # scene frames and keys that fall on no sample

    def samples(self, multiple: int = 1) -> Floats:
        """Return the samples' times, at a multiple of the take's rate."""
        return np.arange((self.sample_count - 1) * multiple + 1) / (self.rate * multiple)

    def all_times(self) -> Floats:
        return np.sort(np.concatenate([self.samples(), self.between]))


def timeline_of(scene: Scene, face: Object, meshes: Sequence[Object]) -> Timeline:
    """Return the span of the face's present keys, at the rate of the take that they came from."""
    fps = Timing.of(scene).fps
    keys = _key_frames([marker_armature(face), *(mesh.data.shape_keys for mesh in meshes)])
    others = _key_frames({owner for mesh in meshes for owner in _movers(mesh)})
    if len(keys) >= 2:  # a body's animation may be much longer than the face's
        others = others[(others >= keys[0]) & (others <= keys[-1])]
    if len(keys) < max(2, _FEW * len(others)):  # a face that moves by bones or properties
        keys = np.union1d(keys, others)
    ends = _curve_layer_ends(meshes)
    if len(keys) < 2:  # moved by layers, NLA strips or drivers, if at all
        keys = np.array([scene.frame_start, max(scene.frame_end, scene.frame_start + 1)], float)
        ends = []
    origin, step = _solved_grid(face, keys) or (keys[0], _key_spacing(keys, fps))
    # An edit or a line may lie past the take's ends. Its fade alone does not lengthen the export.
    keys = np.union1d(keys, [end for end in ends if not keys[0] <= end <= keys[-1]])
    keys = np.union1d(keys, [edit.frame for t in _layers_on(meshes) for edit in read_edits(t)])
    first = math.floor((keys[0] - origin) / step + _ON_GRID)
    count = max(math.ceil((keys[-1] - origin) / step - _ON_GRID) - first, 1) + 1
    if count > MAX_FRAMES:
        raise FacewrightError(
            f"The keys of '{face.name}' span {count:,} samples, past the limit of {MAX_FRAMES:,}. "
            "Delete stray keys, or export it in parts."
        )
    timing, rate = Timing(float(origin + first * step), fps), float(fps / step)
    rate = float(round(rate)) if math.isclose(rate, round(rate), rel_tol=1e-6) else rate
    whole = np.arange(math.ceil(keys[0]), math.floor(keys[-1]) + 1)
    frames = np.unique(np.concatenate([keys, others, whole]))
    times = (frames - timing.start_frame) / fps
    # Keys are single precision, so far along the timeline they sit a little off their samples.
    same = max(_SAME, 2 * float(np.spacing(np.float32(np.abs(frames).max()))) / fps)
    times = times[np.abs(times - np.round(times * rate) / rate) > same]
    times = times[(times > 0) & (times < (count - 1) / rate)]
    return Timeline(timing, rate, count, times[np.diff(times, prepend=-1.0) > same])


def take_times(meshes: Sequence[Object], timing: Timing, rate: float, count: int) -> Floats:
    """Return the seconds of a take's `count` samples, and of more if a layer plays past its end."""
    last = max(_curve_layer_ends(meshes), default=timing.start_frame)
    needed = math.ceil(timing.seconds(last) * rate - _ON_GRID) + 1
    if needed > MAX_FRAMES:
        raise FacewrightError(
            f"A layer plays until frame {last:,.0f}, which takes {needed:,} samples, past the "
            f"limit of {MAX_FRAMES:,}. Shorten it, or mute it."
        )
    return np.arange(max(count, needed)) / rate


def _curve_layer_ends(meshes: Sequence[Object]) -> list[float]:
    """Return the first and last frame at which each line, clip or timed pose is at its fullest."""
    ends = []
    for track in (track for track in _layers_on(meshes) if "source" in track.notes):
        source = Source.of(track)
        amounts = np.abs(source.amounts).max(axis=1, initial=0)
        if len(source.frames) > 1 and amounts.any():
            fullest = source.frames[amounts > _WHOLE * amounts.max()] + track.shift
            ends += [float(fullest[0]), float(fullest[-1])]
    return ends


def _movers(mesh: Object) -> list[Object | None]:
    key = mesh.data.shape_keys
    drivers = key.animation_data.drivers if key and key.animation_data else ()
    targets = (t.id for curve in drivers for v in curve.driver.variables for t in v.targets)
    carriers = mesh, mesh.parent, mesh.find_armature(), marker_armature(mesh)
    return [*carriers, *(t for t in targets if isinstance(t, Object))]


def _layers_on(meshes: Sequence[Object]) -> list[Track]:
    owners = {owner for mesh in meshes for owner in (mesh.data.shape_keys, *_movers(mesh))}
    return [track for owner in owners if owner for track in layer_tracks(owner) if not track.muted]


def _key_frames(owners: Iterable[Key | Object | None]) -> Floats:
    curves = (curve for owner in owners if owner for curve in action_curves(owner))
    found = [key_frames(curve) for curve in curves if not curve.mute]
    return np.unique(np.concatenate([np.empty(0), *found]))


def _solved_grid(face: Object, keys: Floats) -> tuple[float, float] | None:
    """Return the last solve's first frame and frames per sample, if these keys came from it."""
    info, solve = storage.solve_info(face), storage.load_solve(face)
    if info is None or solve is None or len(solve.times) < 2:
        return None
    step = float(solve.times[-1] - solve.times[0]) / (len(solve.times) - 1) * info.timing.fps
    places = (keys - info.timing.start_frame) / step
    on_grid = np.abs(places - np.round(places)) < _ON_GRID
    same_end = np.abs(places - (len(solve.times) - 1)).min() < _ON_GRID
    return (info.timing.start_frame, step) if same_end and on_grid.mean() > 0.75 else None


def _key_spacing(keys: Floats, fps: float) -> float:
    """Return the frames per sample that these keys suggest, some of them having been dropped."""
    if np.abs(keys - np.round(keys)).max() < _SAME * fps:
        return 1.0
    gaps = np.diff(keys)
    small = np.quantile(gaps, 0.1, method="lower")
    step = max(float(gaps[np.abs(gaps - small) <= 0.3 * small].mean()), fps / _MAX_RATE)
    if step > fps / 10:  # too sparse for a capture
        step = 1.0
    span = float(keys[-1] - keys[0])
    return span / max(round(span / step), 1)
