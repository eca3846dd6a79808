"""Solving a mesh sequence: a few hundred of its points are followed as markers."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import move_frames
from ..geometry.surface_points import SurfacePoints
from ..markers.take import MarkerTake
from ..progress import Progress, Steps, finish, portion
from ..rig.curves import ControlCurves, HeadMotion
from ..rig.face_rig import FaceRig
from .binding import BindingGuide, MarkerBinding
from .mesh_binding import SharedTopology
from .mesh_points import skin_points, skull_motion
from .mesh_sequence import MeshSequence
from .result import SolveResult
from .settings import SolveSettings
from .workflow import SolveInputs, solve_take_steps

_SURVEYED_FRAMES = 24
_MOST_POSES = 200  # a longer sequence is taken to be a performance
_HOLD, _HOLD_RATE = 15, 15.0  # a separate pose is held for a second


@dataclass(frozen=True, eq=False)
class TrackedMeshes:
    """A sequence's chosen points as a take, with their binding if it is known."""

    take: MarkerTake
    binding: MarkerBinding | None
    neutral_frame: int | None  # as the user gave it


def solve_meshes(
    rig: FaceRig,
    sequence: MeshSequence,
    settings: SolveSettings = SolveSettings(),
    *,
    neutral_frame: int | None = None,
) -> SolveResult:
    """Return the curves and head motion that make the rig follow the sequence, a row a frame.

    `neutral_frame`, counted from 0, shows the face at rest; by default it is found.
    """
    return finish(solve_meshes_steps(rig, sequence, settings, neutral_frame=neutral_frame))


def solve_meshes_steps(
    rig: FaceRig,
    sequence: MeshSequence,
    settings: SolveSettings = SolveSettings(),
    *,
    neutral_frame: int | None = None,
) -> Steps[SolveResult]:
    """Do `solve_meshes` in short steps."""
    tracked = yield from portion(track_meshes_steps(rig, sequence, neutral_frame), 0, 0.5)
    return (yield from portion(solve_tracked_steps(rig, tracked, settings), 0.5, 1))


def track_meshes_steps(
    rig: FaceRig, sequence: MeshSequence, neutral_frame: int | None = None
) -> Steps[TrackedMeshes]:
    """Choose points of the sequence and follow them through it, one frame in memory at a time."""
    if neutral_frame is not None and not 0 <= neutral_frame < sequence.frame_count:
        raise FacewrightError(
            f"The neutral frame {neutral_frame} is not in '{sequence.name}', whose frames run "
            f"from 0 to {sequence.frame_count - 1}."
        )
    yield Progress(0.0, "Comparing the meshes")
    every, binding = range(sequence.frame_count), None
    if shared := SharedTopology.find(rig, sequence.first):
        points, flip = SurfacePoints.at_vertices(shared.vertices), shared.flip
        names = [f"v{vertex}" for vertex in shared.vertices]
    else:
        spread = np.linspace(0, len(every) - 1, _SURVEYED_FRAMES).round().astype(int)
        surveyed = sorted({*spread.tolist(), neutral_frame or 0})
        frames = yield from portion(_read(sequence, surveyed, None), 0, 0.1)
        yield Progress(0.1, "Finding the face")
        row = None if neutral_frame is None else surveyed.index(neutral_frame)
        points, unit = skin_points(sequence.first, frames, row, sequence.name)
        del frames
        # Named for their vertices, so that another sequence's binding is never taken for theirs.
        names = [f"p{n}v{vertex}" for n, vertex in enumerate(points.triangles[:, 0])]
        flip = np.ones(3)
    positions = yield from portion(_read(sequence, every, points), 0.2, 1)
    positions *= flip
    take = MarkerTake.measured(names, positions, sequence.rate, name=sequence.name)
    if shared:
        binding, unit = shared.bind(take, neutral_frame)
    positions *= unit
    return TrackedMeshes(replace(take, positions=positions), binding, neutral_frame)


def solve_tracked_steps(
    rig: FaceRig,
    tracked: TrackedMeshes,
    settings: SolveSettings = SolveSettings(),
    supplied: ControlCurves | None = None,
) -> Steps[SolveResult]:
    """Solve the points as markers, around the `supplied` curves if there are any."""
    # Vertices have no labels to read or swap, and no stray reflections.
    settings = replace(
        settings,
        bind=replace(settings.bind, use_labels=False, excluded=()),
        clean=replace(settings.clean, fix_swaps=False, fix_spikes=False),
    )
    take, binding, neutral = tracked.take, tracked.binding, tracked.neutral_frame
    hold = _HOLD if _are_separate_poses(take.positions) else 1
    if hold > 1:  # or the jumps between them would be taken for noise and smoothed away
        positions = np.repeat(take.positions, hold, axis=0)
        take = MarkerTake.measured(take.names, positions, _HOLD_RATE, name=take.name)
        if supplied:
            values = supplied.resampled(supplied.names, tracked.take.times)
            supplied = ControlCurves(supplied.names, take.times, np.repeat(values, hold, axis=0))
    if binding:
        held = replace(binding, neutral_frame=hold * binding.neutral_frame)
        inputs = SolveInputs(binding=held, supplied=supplied)
    else:
        frame = None if neutral is None else hold * neutral + hold // 2
        inputs = SolveInputs(guide=BindingGuide(neutral_frame=frame), supplied=supplied)
    result = yield from solve_take_steps(rig, take, settings, inputs)
    return _one_row_a_pose(result, tracked.take) if hold > 1 else result


def _read(
    sequence: MeshSequence, frames: Sequence[int], points: SurfacePoints | None
) -> Steps[Floats]:
    """Return the points (F, N, 3), or all vertices, about the middle of the first frame."""
    first = sequence.first.positions
    origin = first.mean(axis=0)  # a stage far from the origin would cost float32 its precision
    kept = np.empty((len(frames), len(first if points is None else points), 3), np.float32)
    with closing(sequence.positions(frames)) as source:
        for row, positions in enumerate(source):
            kept[row] = (positions if points is None else points.sample(positions)) - origin
            yield Progress(row / len(frames), "Reading the meshes")
    return kept


def _are_separate_poses(positions: Floats) -> bool:
    """Whether neighboring frames are about as unlike as any two, as in a set of scans."""
    if not 2 < len(positions) <= _MOST_POSES:
        return len(positions) <= 2
    positions = positions.astype(np.float64)
    rows = move_frames(positions, *skull_motion(positions, positions[0]))
    steps = np.square(np.diff(rows, axis=0)).sum(axis=(1, 2))
    # Between unrelated poses a squared step is twice the variance.
    return bool(steps.mean() > rows.var(axis=0).sum())


def _one_row_a_pose(result: SolveResult, take: MarkerTake) -> SolveResult:
    rows, times = slice(_HOLD // 2, None, _HOLD), take.times
    head, markers = result.head, result.markers
    return replace(
        result,
        curves=replace(result.curves, times=times, values=result.curves.values[rows]),
        head=HeadMotion(times, head.rotations[rows], head.translations[rows]),
        binding=replace(result.binding, neutral_frame=result.binding.neutral_frame // _HOLD),
        markers=replace(take, positions=markers.positions[rows], status=markers.status[rows]),
        residuals=result.residuals[rows],
    )
