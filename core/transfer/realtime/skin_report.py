"""A rig as bones, with the size and error that go in a table of levels of detail."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Floats
from ...progress import Progress, Steps, portion
from ...rig.face_rig import FaceRig
from .residual_stream import StreamSettings, pack_residual, unpack_residual
from .skin import Skinning, decompose_rig_steps, played_weights
from .skin_settings import SkinSettings
from .skin_sliders import shape_channels, summed_transforms

_MEASURED = 300  # frames, evenly spaced
_BLOCK = 16
_BONE_BYTES = 28  # a quaternion and a translation
_SKIN, _STREAM = SkinSettings(), StreamSettings()


@dataclass(frozen=True, eq=False)
class BoneLevel:
    """Errors are meters, over the vertices that move, in up to 300 evenly spaced frames."""

    skinning: Skinning
    skin_bytes: int  # every vertex's bone indices and weights
    animation_bytes: int  # every bone in every frame
    stream_bytes: int  # the residual of every frame, scaled up from those measured
    mean_error: float
    worst_error: float
    streamed_mean_error: float
    streamed_worst_error: float


def bone_level_steps(
    rig: FaceRig,
    controls: Floats | None = None,
    settings: SkinSettings = _SKIN,
    stream: StreamSettings = _STREAM,
    sliders: bool = False,
) -> Steps[BoneLevel]:
    """Decompose the rig, and measure it on the performance (F, C), or else on each shape alone.

    With `sliders`, the bones are those that drivers give, not each frame's best.
    """
    skinning = yield from portion(decompose_rig_steps(rig, controls, settings), 0, 0.8)
    weights = played_weights(rig, controls)
    if sliders:
        transforms = summed_transforms(skinning, shape_channels(skinning, rig), weights)
        skinning = replace(skinning, transforms=transforms)
    rows = np.linspace(0, len(weights) - 1, min(len(weights), _MEASURED)).round().astype(int)
    means, worsts, size = np.zeros(2), np.zeros(2), 0
    for done, (row, pose) in enumerate(zip(rows, shape_poses(rig, weights[rows]), strict=True)):
        yield Progress(0.8 + 0.2 * done / len(rows), "Measuring the bones")
        residual = pose - skinning.pose(skinning.transforms[[row]])[0]
        packed = pack_residual(residual, stream)
        size += 4 + packed.widths.size + packed.payload.size
        both = np.stack([residual, residual - unpack_residual(packed, len(pose))])
        errors = np.sqrt(np.einsum("kvd,kvd->kv", both, both))
        means += errors @ skinning.moving / max(skinning.moving.sum(), 1) / len(rows)
        worsts = np.maximum(worsts, errors.max(axis=1))
    return BoneLevel(
        skinning,
        skin_bytes=skinning.steps.size * (2 if settings.weight_bits <= 8 else 3),
        animation_bytes=_BONE_BYTES * skinning.bone_count * len(weights),
        stream_bytes=size * len(weights) // len(rows),
        mean_error=float(means[0]),
        worst_error=float(worsts[0]),
        streamed_mean_error=float(means[1]),
        streamed_worst_error=float(worsts[1]),
    )


def shape_poses(rig: FaceRig, weights: Floats) -> Iterator[Floats]:
    """Yield the rig's vertices (V, 3) for each row of shape weights, holding few at a time."""
    for at in range(0, len(weights), _BLOCK):
        block = weights[at : at + _BLOCK].astype(rig.deltas.dtype)
        yield from rig.neutral.positions + np.tensordot(block, rig.deltas, axes=1)
