"""Bones that follow a rig's sliders: each channel is a weighted sum of the shapes' own bone poses.

One shape alone gives its solved bones exactly. Mixtures are near to, but not, the best bones.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from ...arrays import Floats
from ...progress import finish
from ...rig.face_rig import FaceRig
from .skin import Skinning, solve_shape_steps

_LEAST_W = 0.2  # a turn of 157 degrees; x, y and z over w grow without bound past it


def bone_heads(skinning: Skinning) -> Floats:
    """Return the place (B, 3) amid each bone's vertices about which it turns."""
    bones, shares = skinning.bones.ravel(), skinning.weights**2
    points = np.column_stack([skinning.rest, np.ones(len(shares))])
    sums = [np.bincount(bones, (shares * axis[:, None]).ravel()) for axis in points.T]
    heads: Floats = np.column_stack(sums[:3]) / sums[3][:, None]
    return heads


def head_shifts(transforms: Floats, heads: Floats) -> Floats:
    """Return how far (F, B, 3) the transforms move the bones' heads."""
    shifts: Floats = (transforms[..., :3] @ heads[..., None])[..., 0] + transforms[..., 3] - heads
    return shifts


def shape_channels(skinning: Skinning, rig: FaceRig) -> Floats:
    """Return (S, B, 6): each shape's shift of each head, and quaternion x, y and z with w at 1."""
    transforms = finish(solve_shape_steps(skinning, rig.deltas, np.eye(len(rig.deltas))))
    quaternions = Rotation.from_matrix(transforms[..., :3].reshape(-1, 3, 3)).as_quat(True)
    turns = quaternions[:, :3] / np.maximum(quaternions[:, 3:], _LEAST_W)
    shifts = head_shifts(transforms, bone_heads(skinning))
    return np.concatenate([shifts, turns.reshape(shifts.shape)], axis=2)


def summed_transforms(skinning: Skinning, channels: Floats, weights: Floats) -> Floats:
    """Return the transforms (F, B, 3, 4) that the channels give for shape weights (F, S)."""
    values, heads = np.tensordot(weights, channels, axes=1), bone_heads(skinning)
    quaternions = np.insert(values[..., 3:].reshape(-1, 3), 3, 1.0, axis=1)
    turns = Rotation.from_quat(quaternions).as_matrix().reshape(*values.shape[:2], 3, 3)
    shifts = (heads + values[..., :3])[..., None] - turns @ heads[..., None]
    return np.concatenate([turns, shifts], axis=3)
