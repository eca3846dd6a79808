"""Which controls a drag may change."""

from collections.abc import Collection, Mapping

import numpy as np

from ...arrays import Bools
from ...errors import FacewrightError
from ...rig.face_rig import FaceRig
from ...rig.names import REGIONS
from ...rig.regions import control_regions


def free_controls(
    rig: FaceRig,
    locked: Collection[str] = (),
    regions: Collection[str] | None = None,
    known_regions: Mapping[str, str] | None = None,
) -> Bools:
    """Return which controls (C,) are not locked and lie in one of the regions (None: in any).

    `known_regions` is `control_regions(rig)`, which is slow on a rig with meaningless names.
    Locks on controls that the rig no longer has are ignored.
    """
    free = np.array([name not in locked for name in rig.control_names])
    chosen = set(REGIONS) if regions is None else {region.lower() for region in regions}
    if unknown := sorted(chosen - set(REGIONS)):
        raise FacewrightError(
            f"There is no region '{unknown[0]}'. Choose from: {', '.join(REGIONS)}."
        )
    if chosen != set(REGIONS):
        region_of = known_regions or control_regions(rig)
        free &= [region_of[name] in chosen for name in rig.control_names]
    return free
