"""A rig's shapes as whole poses, since a corrective or an in-between is no pose by itself."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats
from ..rig.face_rig import FaceRig
from ..rig.rules import Ramp, shape_weights


def defining_poses(rig: FaceRig) -> Floats:
    """Return an invertible matrix (S, S): the shapes' weights where each is at its fullest.

    A shape that no pose tells from the others, such as a twin with the same rule, stands alone.
    """
    count = len(rig.rules)
    controls = np.zeros((count, len(rig.controls)))
    for row, rule in zip(controls, rig.rules, strict=True):
        for control in {ramp.control for ramp in rule.ramps}:
            row[control] = _peak(rig, [ramp for ramp in rule.ramps if ramp.control == control])
    weights = shape_weights(rig.rules, controls)
    order = np.argsort(np.count_nonzero(weights, axis=1), kind="stable")
    # Simple poses come first, and each may build only on those before it.
    rank = np.argsort(order)
    poses = np.where(rank[None] <= rank[:, None], weights, 0)
    alone = np.abs(np.diag(poses)) < 1e-3
    poses[alone] = np.eye(count)[alone]
    return poses


def separate(poses: csr_matrix, deltas: Floats, nothing: float) -> None:
    """Turn the deltas (S, V, 3) of the defining poses into those of the shapes, in place."""
    done = np.zeros(len(deltas), bool)
    while not done.all():
        for shape in np.flatnonzero(~done):
            row = slice(*poses.indptr[shape : shape + 2])
            used, weights = poses.indices[row], poses.data[row]
            others = used != shape
            if done[used[others]].all():
                deltas[shape] -= np.tensordot(weights[others], deltas[used[others]], axes=1)
                deltas[shape] /= weights[~others]
                deltas[shape][np.abs(deltas[shape]).max(axis=1) < nothing] = 0
                done[shape] = True


def _peak(rig: FaceRig, ramps: list[Ramp]) -> float:
    """Return the value of a control, nearest to rest, at which its ramps are highest."""
    control = rig.controls[ramps[0].control]
    knots = [knot for ramp in ramps for knot in ramp.knots or (1.0, -1.0)]
    values = np.array(sorted(np.clip(knots, control.minimum, control.maximum), key=abs))
    inputs = np.repeat(values[:, None], len(rig.controls), axis=1)
    return float(values[np.abs(np.prod([r.evaluate(inputs) for r in ramps], axis=0)).argmax()])
