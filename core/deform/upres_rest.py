"""Where markers rest in a take for which they were painted again."""

import numpy as np

from ..arrays import Floats
from ..geometry.rigid import squared_lengths
from ..markers.prior import MM, Inference
from ..progress import Progress, Steps
from .layout_fit import LayoutFit, ScanSurface
from .layout_motion import ScanMotion, head_free_precision
from .model import Deformer
from .upres_matching import own_blocks

MOVED = 0.5 * MM
_SHARES = (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.7, 0.4)
_WHOLE_SET = 0.15  # when this share of the markers has clearly moved, all were painted again


def own_rest_steps(
    deformer: Deformer, motion: ScanMotion, sample: Floats, same_actor: bool
) -> Steps[None]:
    """Move `motion` to the markers' own rest.

    `sample` (F, M, 3) is stabilized, and NaN where unmeasured. A marker has moved if it is off
    from where the others expect it by the same amount in every frame, which no expression is.
    """
    prior, missing = motion.prior(), np.isnan(sample[..., 0])
    offsets = Inference(prior).fill((sample - motion.rest).astype(np.float32), missing)
    precision = head_free_precision(prior)
    pulls = (offsets.reshape(len(offsets), -1) @ precision).reshape(offsets.shape)
    errors = np.einsum("mij,fmj->fmi", np.linalg.inv(own_blocks(precision)), pulls)
    seen = np.maximum((~missing).sum(axis=0), 1)
    constant = errors.sum(axis=0) / seen[:, None]
    varying = (squared_lengths(errors - constant) * ~missing).sum(axis=0) / seen
    moved = squared_lengths(constant) > np.maximum(MOVED**2, 3 * varying)
    if not moved.any():
        return
    if moved.mean() > _WHOLE_SET:
        moved = ~missing.all(axis=0)
    if not same_actor:
        motion.move(motion.rest + constant * moved[:, None], motion.deltas)
        return

    markers, anchors = deformer.markers, deformer.rest_markers
    present = ~missing.all(axis=0)
    lift = float(np.median(np.sqrt(squared_lengths(motion.rest - anchors))))
    surface = ScanSurface(deformer.scans, markers)
    lift *= np.sign(np.vdot(motion.rest - anchors, markers.sample(surface.normals)))
    fit = LayoutFit(surface, markers[present], lift=lift)
    for done, share in enumerate(_SHARES):
        yield Progress(done / len(_SHARES), "Finding where the markers rest")
        if done == 3:
            fit.jump(sample[:, present])  # a dot at a lip's edge may now be on the other lip
        fit.improve(sample[:, present], share)
    rest, deltas = motion.rest.copy(), motion.deltas.copy()
    rest[moved], deltas[:, moved] = (
        fit.motion.rest[moved[present]],
        fit.motion.deltas[:, moved[present]],
    )
    motion.move(rest, deltas)
