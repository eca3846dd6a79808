"""Captured motion made ready for a transfer: without the head's own motion, in the rig's space."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import fit_rigid_frames, fit_similarity, move_frames
from ..markers.take import MarkerTake
from ..rig.face_rig import FaceRig
from ..solve.mesh_sequence import MeshSequence
from ..solve.result import SolveResult
from .workflow import Transfer

_BLOCK = 300_000  # vertices times frames
_STILL = 0.02  # of the largest motion; skin that the rig moves less counts as the skull
_NECK = 0.15  # of the moving face's size; skin farther from it may be the neck or the body
_SAMPLES = 1500


def sequence_motion(
    rig: FaceRig, sequence: MeshSequence, head_count: int | None = None
) -> Iterator[Floats]:
    """Return blocks of the frames' offsets (N, V, 3) from the neutral, in any axes and unit.

    The sequence has all the rig's vertices, or the first `head_count`; the rest then stay still.
    """
    total, count = len(rig.neutral.positions), len(sequence.first.positions)
    if count not in (total, head_count):
        raise FacewrightError(
            f"'{sequence.name}' has {count:,} vertices, but '{rig.name}' has {total:,}. "
            "Give a performance of the source's own mesh, or solve this one onto the new head."
        )
    neutral = rig.neutral.positions[:count].astype(np.float64)
    weights = _skull_weights(neutral, np.abs(rig.deltas[:, :count]).max(axis=(0, 2)))
    ranked = np.argsort(-weights, kind="stable")[: max(count // 10, 4)]
    skull = ranked[:: len(ranked) // _SAMPLES + 1]
    scale = fit_similarity(sequence.first.positions[skull].astype(float), neutral[skull]).scale

    def blocks() -> Iterator[Floats]:
        frames = sequence.positions(range(sequence.frame_count))
        try:
            while block := list(islice(frames, _BLOCK // total + 1)):
                scaled = scale * np.array(block, np.float64)
                says = np.tile(weights[skull], (len(block), 1))
                motions = fit_rigid_frames(scaled[:, skull], neutral[skull], says)
                offsets = move_frames(scaled, *motions) - neutral
                yield np.pad(offsets, ((0, 0), (0, total - count), (0, 0)))
        finally:
            frames.close()

    return blocks()


def moved_take(transfer: Transfer, solved: SolveResult) -> MarkerTake:
    """Return the face markers of a solve on the source as they would move on the target."""
    binding, take = solved.binding, solved.cleaned_take()
    used = np.flatnonzero(binding.on_face & np.isfinite(binding.neutral).all(axis=1))
    points = binding.points[used]
    # The actor's dots do not lie on the rig's skin, so only their motion is taken.
    motion = np.nan_to_num(take.positions[:, used] - binding.neutral[used])
    _, positions = transfer.markers(
        points, points.sample(transfer.source.neutral.positions) + motion
    )
    return replace(
        take,
        names=tuple(take.names[index] for index in used),
        positions=np.ascontiguousarray(positions, np.float32),
        status=take.status[:, used],
    )


def _skull_weights(neutral: Floats, travel: Floats) -> Floats:
    """Favor still skin beside the moving face, such as the temples and the forehead's top."""
    stillness = 1 / (1 + (travel / max(_STILL * travel.max(), 1e-12)) ** 2)
    face = neutral[travel >= 10 * _STILL * travel.max()]
    away = cKDTree(face).query(neutral)[0] / max(_NECK * np.ptp(face, axis=0).max(), 1e-12)
    weights: Floats = stillness**2 / (1 + (away / 2) ** 4)
    return weights
