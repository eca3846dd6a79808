"""The markers of a take from ordinary video: an actor's motion on one standard face.

Because their places at rest are known, such a take needs no search to bind and no neutral frame,
and its lids and irises can be read as blinks and gaze. Places are millimeters in the face's frame:
X to its left, Y up and Z forward, from the middle of the lips. They are model-labelled on the
sample head.
"""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..geometry.rigid import Similarity, fit_rigid_frames, fit_similarity, move_frames
from ..markers.prior import MM
from ..markers.take import MarkerTake
from ..rig.anatomy import Anatomy
from .actor import marker_columns
from .binding import MarkerBinding

_MIDLINE = {
    "Forehead": (106, -7), "Glabella": (85, -4), "NoseBridge": (69, -7), "NoseTip": (32, 13),
    "NoseBase": (18, 1), "UpperLip": (7.5, 5), "UpperLipInner": (1.8, 1), "LowerLipInner": (-2, 0),
    "LowerLip": (-10, 0), "ChinUpper": (-23, -5), "Chin": (-37, -8),
}  # fmt: skip
_PAIRED = {
    "Forehead": (29, 104, -11), "Temple": (59, 80, -38),
    "BrowInner": (14, 83, -4), "BrowMid": (32, 87, -8), "BrowOuter": (49, 84, -20),
    "EyeInner": (16, 65, -17), "EyeOuter": (45, 66, -24),
    "NoseSide": (8, 50, -2), "Nostril": (17, 28, -8),
    "CheekBone": (42, 49, -21), "CheekMid": (36, 27, -16), "CheekOuter": (61, 46, -39),
    "Nasolabial": (31, 12, -14), "CheekLower": (41, -3, -27), "MouthCorner": (24, 0, -11),
    "UpperLip": (13, 6, 0), "UpperLipInner": (11, 2, -1),
    "LowerLipInner": (11, -2, -3), "LowerLip": (13, -8, -3), "ChinSide": (25, -24, -18),
    "UpperLid": (30, 72, -13), "LowerLid": (30, 61, -15), "Iris": (30, 66, -14),
}  # fmt: skip
_PLACES = {name: (0, *place) for name, place in _MIDLINE.items()} | {
    side + name: (sign * x, y, z)
    for name, (x, y, z) in _PAIRED.items()
    for side, sign in (("Left", 1), ("Right", -1))
}
MARKERS = tuple(_PLACES)
REST = np.array(list(_PLACES.values()), float)
ANATOMY = Anatomy(Similarity(np.eye(3), np.zeros(3)), 30.2, 20.8, 28.1)
EYEBALL_RADIUS = 12.0
_DEPTH_TRUST = 0.25


def markers(*names: str) -> Ints:
    """Return the markers of these names: the midline's, the left and the right, as there are."""
    sided = [side + name for name in names for side in ("", "Left", "Right")]
    return np.array([MARKERS.index(name) for name in sided if name in _PLACES])


SKULL = markers("Temple", "NoseBridge", "EyeInner", "EyeOuter", "CheekOuter")  # they never move
UPPER_LIDS, LOWER_LIDS, IRISES = markers("UpperLid"), markers("LowerLid"), markers("Iris")
_LID_TRAVEL = REST[UPPER_LIDS[0], 1] - REST[LOWER_LIDS[0], 1]


def is_standard(take: MarkerTake) -> bool:
    """Whether the take has these markers, with the skull's at their standard distances."""
    columns = marker_columns(take, MARKERS)
    if len(take.names) != len(MARKERS) or (columns < 0).any():
        return False
    seen = np.flatnonzero(_seen(take.positions[:, columns[SKULL]]))
    if not len(seen):
        return False
    skull = take.positions[seen[0], columns[SKULL]] / MM
    reaches = [np.linalg.norm(each - each[0], axis=1) for each in (skull, REST[SKULL])]
    return bool(np.abs(reaches[0] - reaches[1]).max() < 0.5)


def bound_columns(binding: MarkerBinding) -> Ints | None:
    """Return where each standard marker is in the binding, or None if it has other markers."""
    names = [name.rpartition(":")[2] for name in binding.names]
    return np.array([*map(names.index, MARKERS)]) if sorted(names) == sorted(MARKERS) else None


def bound_axes(binding: MarkerBinding) -> Floats | None:
    """Return the standard face's left, up and forward (3, 3) on the rig, if it is bound."""
    columns = bound_columns(binding)
    if columns is None or np.isnan(skull := binding.neutral[columns[SKULL]]).any():
        return None
    return fit_similarity(skull, REST[SKULL]).rotation


def flattening(binding: MarkerBinding) -> Floats | None:
    """Return the matrix that makes little of motion in depth, which one camera only guessed."""
    axes = bound_axes(binding)
    if axes is None:
        return None
    return (np.eye(3) - (1 - _DEPTH_TRUST) * np.outer(axes[2], axes[2])).astype(np.float32)


def pose_eyes(positions: Floats, closures: Floats, gaze: Floats) -> None:
    """Place the lids and irises of frames (F, M, 3) that are in the face's frame.

    `closures` (F, 2) are 0 for open, 1 for shut and negative for wide. `gaze` (F, 2, 2) is each
    eye's yaw to the left and pitch downward, in radians.
    """
    positions[:, UPPER_LIDS] = REST[UPPER_LIDS] - closures[..., None] * [0, _LID_TRAVEL, 0]
    positions[:, LOWER_LIDS] = REST[LOWER_LIDS]
    yaw, pitch = gaze[..., 0], gaze[..., 1]
    ahead = [np.sin(yaw) * np.cos(pitch), -np.sin(pitch), np.cos(yaw) * np.cos(pitch) - 1]
    positions[:, IRISES] = REST[IRISES] + EYEBALL_RADIUS * np.stack(ahead, axis=-1)


def read_eyes(positions: Floats) -> tuple[Floats, Floats]:
    """Undo `pose_eyes`."""
    closures = (REST[UPPER_LIDS, 1] - positions[:, UPPER_LIDS, 1]) / _LID_TRAVEL
    x, y, z = np.moveaxis((positions[:, IRISES] - REST[IRISES]) / EYEBALL_RADIUS, -1, 0)
    return closures, np.stack([np.arctan2(x, z + 1), -np.arcsin(np.clip(y, -1, 1))], axis=-1)


def lip_gaps(positions: Floats) -> Floats:
    """Return how far (...) apart the middles of the lips are, in frames (..., M, 3) or deltas."""
    upper, lower = markers("UpperLipInner")[0], markers("LowerLipInner")[0]
    return positions[..., upper, 1] - positions[..., lower, 1]


def in_face_frame(take: MarkerTake, frames: slice = slice(None)) -> Floats:
    """Return a standard take's frames (F, M, 3) without the head's motion; NaN in gaps."""
    positions = take.positions[frames][:, marker_columns(take, MARKERS)] / np.float32(MM)
    seen = _seen(positions[:, SKULL])
    skull = positions[seen][:, SKULL]
    motions = fit_rigid_frames(skull, REST[SKULL], np.ones(skull.shape[:2]))
    positions[seen], positions[~seen] = move_frames(positions[seen], *motions), np.nan
    return positions


def _seen(positions: Floats) -> Bools:
    return np.asarray(np.isfinite(positions[..., 0]).all(axis=1))
