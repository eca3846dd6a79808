"""Curves from one rig to another that shares no names with it, by filming virtual markers."""

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.surface_points import SurfacePoints
from ..markers.prior import MM
from ..markers.settings import CleanSettings
from ..markers.take import MarkerTake
from ..rig.anatomy import Anatomy, find_anatomy
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from ..rig.names import dependent_by_name
from ..rig.skin import Skin, find_skin, stroke_controls
from .auto_bind import bind_markers
from .binding import BindingGuide
from .result import SolveResult
from .settings import BindSettings, RangeSettings, SliderSettings, SolveSettings
from .workflow import SolveInputs, solve_take

# On the front of a typical face: millimeters out from the midline, and above the lips' line.
_MIDLINE = (108, 84, 58, 33, 7, -7, -20, -33)
_PAIRED = (
    (22, 107), (44, 104), (14, 87), (31, 90), (49, 87), (31, 73), (31, 62), (52, 68),
    (13, 48), (15, 31), (29, 44), (49, 49), (44, 28), (61, 29), (46, 5), (29, 18),
    (13, 6), (13, -6), (27, 0), (19, -27), (40, -18), (10, 16), (14, -15), (35, 8),
)  # fmt: skip
_FEWEST_VERTICES = 50  # on a coarser mesh, any fit of the markers is chance
_RATE = 60.0
_STROKE = np.sin(np.linspace(0, np.pi, 9)[:-1]) ** 2  # from rest to a limit and back
# Virtual markers have no faults to repair and no noise that a control might be mistaken for.
_SETTINGS = SolveSettings(
    BindSettings(use_labels=False),
    CleanSettings(fix_swaps=False, fix_spikes=False),
    RangeSettings(compress=False),
    SliderSettings(sparsity=0.1, smoothing=0.0),
)


def solve_through_geometry(
    rig: FaceRig, reference: FaceRig, values: Floats, known: ControlCurves
) -> SolveResult:
    """Make the rig move like the reference under its control values (F, C), row for row.

    `known` holds the rig's controls that are settled already. The markers are bound on a range
    of motion of the reference, so the binding does not depend on the performance.
    """
    if len(rig.neutral.positions) < _FEWEST_VERTICES:
        raise FacewrightError(f"'{rig.name}' has too few vertices to be recognized as a face.")
    skin = find_skin(reference)
    anatomy = find_anatomy(skin)
    places = _marker_places(skin, anatomy)
    names = [f"virtual {number}" for number in range(len(places))]

    def film(controls: Floats, rate: float, name: str) -> MarkerTake:
        positions = MM * anatomy.to_face.apply(reference.pose_points(places, controls))
        return MarkerTake.measured(names, positions, rate, name=name)

    exercise = film(_range_of_motion(reference), _RATE, "the reference's range of motion")
    binding = bind_markers(rig, exercise, _SETTINGS.bind, BindingGuide(neutral_frame=0))
    take = film(values, _RATE, "the captured curves")
    supplied = ControlCurves(known.names, take.times, known.values) if known.names else None
    inputs = SolveInputs(binding, training_takes=(exercise,), supplied=supplied)
    return solve_take(rig, take, _SETTINGS, inputs)


def _marker_places(skin: Skin, anatomy: Anatomy) -> SurfacePoints:
    dots = [(0, up) for up in _MIDLINE] + [(s * out, up) for out, up in _PAIRED for s in (1, -1)]
    chart, depth = anatomy.chart(skin.positions), anatomy.to_face.apply(skin.positions)[:, 2]
    chosen = []
    for dot in dots:
        distances = np.linalg.norm(chart - dot, axis=1)
        near = np.flatnonzero(distances < distances.min() + 2)
        front = near[depth[near] > depth[near].max() - 5]
        chosen.append(front[distances[front].argmin()])
    return skin.points[np.unique(chosen)]


def _range_of_motion(rig: FaceRig) -> Floats:
    """Return control values that start at rest, work each control alone, then several at once."""
    strokes = stroke_controls(rig)
    random = np.random.default_rng(0)
    mixes = random.uniform(0.3, 0.9, (60, len(strokes))) * (random.random((60, len(strokes))) < 0.1)
    poses = np.vstack([strokes, mixes @ strokes])
    for control, leader in dependent_by_name(rig.control_names):
        poses[:, leader] = np.maximum(poses[:, leader], poses[:, control])
    return (poses[:, None] * _STROKE[:, None]).reshape(-1, len(rig.controls))
