"""Head motion as a table of location and rotation channels."""

from pathlib import Path

import numpy as np

from ..core.motion.body.rotations import to_eulers
from ..core.rig.curves import ControlCurves, HeadMotion
from .curves_csv import write_curves

_CHANNELS = tuple(f"{kind}_{axis}" for kind in ("location", "rotation") for axis in "xyz")


def write_head_motion(path: Path | str, head: HeadMotion) -> None:
    """Write meters and XYZ Euler degrees, which turn about the rig's origin without jumps."""
    undone = head.rotations.astype(np.float64).swapaxes(1, 2)
    values = np.hstack([head.translations, -np.degrees(to_eulers(undone, "XYZ"))])
    write_curves(path, ControlCurves(_CHANNELS, head.times, values))
