"""Tell a full character's body sliders from its face's, so that keying leaves them alone."""

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.rig.curves import ControlCurves
from ...core.rig.names import named_region
from .rig_reader import read_rough_rig

_REACH = 1.6  # of the face's own radius
_MOVED = 0.1  # of a control's longest travel


def body_controls(
    face: Object, curves: ControlCurves, places: Floats | None = None
) -> tuple[str, ...]:
    """Return the controls that the curves leave at rest and that mostly move something else.

    The face is at `places` (N, 3) in rig space, or else wherever the other controls move it.
    """
    unsure = [n for n in curves.names if not named_region(n) and not curves.column(n).any()]
    if not unsure:
        return ()
    rig = read_rough_rig(face)
    rest = rig.pose(np.zeros(len(rig.controls)))

    def travel(name: str) -> Floats:
        stroke = np.where(np.array(rig.control_names) == name, rig.limits[1], 0)
        lengths: Floats = np.linalg.norm(rig.pose(stroke) - rest, axis=1)
        return lengths

    if places is None:
        moved = np.zeros(len(rest), bool)
        for lengths in map(travel, set(curves.names) - set(unsure)):
            moved |= lengths > _MOVED * lengths.max()
        places = rest[moved]
    if not len(places):
        return ()
    center = (places.min(axis=0) + places.max(axis=0)) / 2
    reach = _REACH * np.linalg.norm(places - center, axis=1).max()
    distances = np.linalg.norm(rest - center, axis=1)
    if distances.max() < 3 * reach:  # a head alone
        return ()
    sides = np.where(distances > reach, 1, -1)
    return tuple(name for name in unsure if np.square(travel(name)) @ sides > 0)
