"""Controls that only repeat what others do, and would make a solve's choice arbitrary."""

import numpy as np

from ..arrays import Floats
from ..rig.face_rig import FaceRig
from ..rig.likeness import stroke_products
from ..rig.names import is_viseme

_SAME = 0.995  # cosine
_COVERED = 0.5  # the share of the visemes' motion that other shapes must be able to make


def redundant_controls(rig: FaceRig) -> tuple[str, ...]:
    """Return the visemes, the copies of earlier controls, and the sums of two others.

    Visemes stay when they are all that the rig has to move its mouth with.
    """
    products = stroke_products(rig)
    sizes = np.sqrt(np.diag(products))
    visemes = np.array([is_viseme(name) for name in rig.control_names])
    redundant = visemes & _others_cover(products, visemes)
    for control in np.flatnonzero(~redundant & (sizes > 0))[::-1]:
        others = np.flatnonzero(~redundant & (sizes > 0) & (np.arange(len(sizes)) != control))
        likeness = products[control, others] / (sizes[control] * sizes[others])
        # A copy that also goes negative, or much further, can do what the original cannot.
        spare = rig.controls[control].minimum >= 0
        copies = (likeness > _SAME) & (sizes[others] > 0.9 * sizes[control])
        parts = others[(likeness > 0.5) & (likeness <= _SAME)]
        redundant[control] = spare and (copies.any() or _is_a_sum(products, control, parts))
    return tuple(name for name, left in zip(rig.control_names, redundant, strict=True) if left)


def _others_cover(products: Floats, chosen: np.ndarray) -> bool:
    if chosen.all() or not chosen.any():
        return False
    across = products[np.ix_(~chosen, chosen)]
    weights = np.linalg.lstsq(products[np.ix_(~chosen, ~chosen)], across, rcond=1e-6)[0]
    return bool((weights * across).sum() >= _COVERED * np.diag(products)[chosen].sum())


def _is_a_sum(products: Floats, control: int, parts: np.ndarray) -> bool:
    """Whether two of the parts add up to the control, as two winks do to a blink."""
    own, toward = np.diag(products)[parts], products[control, parts]
    sums = own[:, None] + own + 2 * products[np.ix_(parts, parts)]
    misses = products[control, control] - 2 * (toward[:, None] + toward) + sums
    return bool((misses < (1 - _SAME**2) * products[control, control]).any())
