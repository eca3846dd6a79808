"""Control values that an animator would never set together."""

import numpy as np

from ..arrays import Floats
from ..rig.face_rig import FaceRig
from ..rig.likeness import stroke_products
from ..rig.names import dependent_by_name, opposed_by_name

_OPPOSED_COSINE = -0.85


class Exclusions:
    """Opposing pairs, and controls that may not exceed the one that they undo."""

    def __init__(self, rig: FaceRig) -> None:
        lower = rig.limits[0]
        self._dependent = dependent_by_name(rig.control_names)
        products = stroke_products(rig)
        sizes = np.sqrt(np.diag(products)) + 1e-20
        cosines = products / np.outer(sizes, sizes)
        cancelling = [(int(a), int(b)) for a, b in np.argwhere(np.triu(cosines < _OPPOSED_COSINE))]
        # Names can mislead, so shapes that plainly move the same way stay free.
        named = [pair for pair in opposed_by_name(rig.control_names) if cosines[pair] < 0.3]
        allowed = {tuple(sorted(pair)) for pair in self._dependent}
        self.opposed = sorted(
            pair for pair in {*cancelling, *named} - allowed if (lower[list(pair)] >= 0).all()
        )

    def ceilings(self, values: Floats, upper: Floats) -> Floats:
        """Return upper bounds (F, C) under which values near these (F, C) break no rule.

        A winner's ceiling grows with its lead, so a pair changes hands through zero.
        """
        ceilings = np.array(np.broadcast_to(upper, values.shape), np.float32)
        for first, second in self.opposed:
            lead = values[:, first] - values[:, second]
            ceilings[:, first] = np.clip(3 * lead, 0, ceilings[:, first])
            ceilings[:, second] = np.clip(-3 * lead, 0, ceilings[:, second])
        for follower, leader in self._dependent:
            ceilings[:, follower] = np.clip(values[:, leader], 0, ceilings[:, follower])
        return ceilings

    def enforce(self, values: Floats) -> None:
        """Remove, in place, what smoothing left of any breach."""
        for first, second in self.opposed:
            values[:, [first, second]] -= np.minimum(values[:, first], values[:, second]).clip(0)[
                :, None
            ]
        for follower, leader in self._dependent:
            values[:, follower] = np.minimum(values[:, follower], values[:, leader].clip(0))
