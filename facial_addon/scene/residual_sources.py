"""Captures with the face's own vertices: files, animated meshes, and an upresed take."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.deform.residual_alignment import Aligner, by_skull, by_tracked_points, in_place
from ...core.errors import FacewrightError
from ...core.geometry.rigid import fit_similarity
from ...core.progress import Steps
from ...core.solve.mesh_sequence import Frames, MeshSequence
from ...formats.obj_sequence import read_obj_sequence
from ...formats.pc2 import read_pc2
from . import storage
from .channel_search import skeleton_of
from .export_sampling import Sampler, world_positions
from .face_parts import rig_to_world, scene_of
from .mesh_sequence import read_alembic
from .overlay_skinning import part_starts
from .placement import placements
from .timing import Timing

_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_DEFORMED_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Capture:
    """Frames of some of the rig's vertices, in any axes and unit."""

    parts: Sequence[Object]
    name: str
    vertices: Ints  # (N,) of the rig
    frames: Floats  # (F,) of the scene
    read: Callable[[Sequence[int]], Frames]  # yields the positions (N, 3) of the given samples
    spaces: Sequence[Floats] = ()  # matrices that may take it to rig space, besides the usual
    known: Aligner | None = None

    def aligner(self, probes: Sequence[int], captured: Floats, posed: Floats) -> Aligner:
        """Choose how to take out the head's motion, from some samples and the rig's poses there."""
        if self.known:
            return self.known
        face = self.parts[0]
        to_rig = np.linalg.inv(rig_to_world(face))
        own = [np.eye(4), placements(face, [face])[0], to_rig]
        placed = in_place(captured, posed, [*self.spaces, *own, *(each @ _Y_UP for each in own)])
        tracked = self._tracked(captured[0])
        if tracked and (placed is None or _plays_head_motion(face)):
            return tracked
        return placed or by_skull(captured, posed, self.name)

    def _tracked(self, first: Floats) -> Aligner | None:
        """A solve of this very sequence names its points for their vertices."""
        solve, columns = (
            storage.load_solve(self.parts[0]),
            {v: n for n, v in enumerate(self.vertices)},
        )
        if solve is None or len(solve.times) != len(self.frames) or solve.markers.name != self.name:
            return None
        found = [
            columns.get(int(n[1:]), -1) if n[1:].isdecimal() else -1 for n in solve.markers.names
        ]
        if min(found) < 0:
            return None
        return by_tracked_points(np.array(found), solve.markers.positions, first)


def file_capture(parts: Sequence[Object], path: Path) -> Capture:
    """Return a PC2 or Alembic file or numbered OBJs, timed as the solve of as many samples is."""
    timing = _solve_timing(parts[0])
    if path.suffix.lower() != ".pc2":
        is_alembic = path.suffix.lower() == ".abc"
        sequence = read_alembic(path) if is_alembic else read_obj_sequence(path, timing.fps)
        return _sequence_capture(parts, sequence, timing)
    cache = read_pc2(path)
    count, size, _ = cache.positions.shape
    frames = _solved_frames(parts[0], count)
    if frames is None:
        frames = Timing(cache.start_frame, cache.frame_step).frames(np.arange(float(count)))

    def read(samples: Sequence[int]) -> Frames:
        for sample in samples:
            if not np.isfinite(positions := cache.positions[sample].astype(np.float64)).all():
                raise FacewrightError(
                    f"Sample {sample} of '{path.name}' is not all numbers. Export it again."
                )
            yield positions

    return Capture(parts, path.name, _vertices(parts, size, path.name), frames, read)


def object_capture(parts: Sequence[Object], source: Object) -> Capture:
    """Return a mesh of the scene, without Subdivision, over the frames that were solved from it."""
    face, scene = parts[0], scene_of(parts[0])
    if source.type != "MESH" or source in parts:
        raise FacewrightError(
            f"'{source.name}' is not a mesh apart from the face. Choose the capture, and the rig "
            "as the Head."
        )
    vertices = _vertices(parts, len(source.data.vertices), source.name)
    solve = storage.load_solve(face)
    frames = np.arange(scene.frame_start, scene.frame_end + 1.0)
    if solve and solve.markers.name == source.name:
        frames = _solve_timing(face).frames(solve.times)

    def read(samples: Sequence[int]) -> Frames:
        with ExitStack() as cleanup:
            sampler = Sampler(cleanup, scene, [source], Timing(0.0, 1.0), _keeps_the_cage)
            for sample in samples:
                sampler.go_to(frames[sample])
                positions = world_positions(sampler.evaluated(source))
                if len(positions) != len(vertices) or not np.isfinite(positions).all():
                    raise FacewrightError(
                        f"A modifier changes the vertices of '{source.name}' in frame "
                        f"{frames[sample]:g}. Turn it off."
                    )
                yield positions

    aside = placements(face, [face])[0] @ np.array(source.matrix_world.inverted_safe())
    to_rig = np.linalg.inv(rig_to_world(face))
    return Capture(parts, source.name, vertices, frames, read, [to_rig, aside])


def deformer_capture_steps(
    parts: Sequence[Object], head: Object, neutral: Floats
) -> Steps[Capture]:
    """Return the scene's marker take as the head's deformer upreses it."""
    from ...core.deform.upres import track_markers_steps
    from .deformer_storage import load_deformer

    model, takes = load_deformer(head), storage.load_takes(scene_of(head))
    if not takes:
        raise FacewrightError("There is no marker take to upres. Import one first.")
    vertices = _vertices(parts, len(model.deformer.neutral.positions), head.name)
    tracked = yield from track_markers_steps(model, takes[0])

    def read(samples: Sequence[int]) -> Frames:
        for first in range(0, len(samples), _DEFORMED_AT_ONCE):
            chosen = list(samples[first : first + _DEFORMED_AT_ONCE])
            yield from model.deformer.deform(tracked.positions[chosen]).astype(np.float64)

    frames = _solve_timing(parts[0]).frames(tracked.times)
    # The deformer has taken out the head's motion, so only its neutral needs placing.
    placed = fit_similarity(model.deformer.neutral.positions, neutral[vertices])
    return Capture(parts, head.name, vertices, frames, read, known=lambda _, p, __: placed.apply(p))


def _sequence_capture(parts: Sequence[Object], sequence: MeshSequence, timing: Timing) -> Capture:
    frames = _solved_frames(parts[0], sequence.frame_count)
    if frames is None:
        frames = timing.frames(np.arange(sequence.frame_count) / sequence.rate)

    def read(samples: Sequence[int]) -> Frames:
        with closing(sequence.positions(samples)) as source:
            yield from (positions.astype(np.float64) for positions in source)

    vertices = _vertices(parts, len(sequence.first.positions), sequence.name)
    return Capture(parts, sequence.name, vertices, frames, read)


def _keeps_the_cage(modifier: object) -> bool:
    return getattr(modifier, "type", "") not in ("SUBSURF", "MULTIRES")


def _vertices(parts: Sequence[Object], count: int, name: str) -> Ints:
    """Return the vertices of the first parts, or of one, that a capture of this many has."""
    starts = part_starts(parts)
    if count in starts[1:]:
        return np.arange(count)
    for start in starts[:-1][np.diff(starts) == count]:
        return np.arange(start, start + count)
    raise FacewrightError(
        f"'{name}' has {count:,} vertices and '{parts[0].name}' has {starts[1]:,}. Solve it, and "
        "take the residual from the solve's markers, which are points of it."
    )


def _solve_timing(face: Object) -> Timing:
    info = storage.solve_info(face)
    return info.timing if info else Timing.of(scene_of(face))


def _solved_frames(face: Object, count: int) -> Floats | None:
    solve = storage.load_solve(face)
    return _solve_timing(face).frames(solve.times) if solve and len(solve.times) == count else None


def _plays_head_motion(face: Object) -> bool:
    entries = storage.stored_record(face, create=False).get("head_targets", {}).values()
    movers = {face, face.parent, skeleton_of(face)} - {None}
    return any(entry.get("object") in movers for entry in entries)
