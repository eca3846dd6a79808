"""Head motion as a table of location and rotation channels."""

from pathlib import Path

import numpy as np

from ..core.rig.curves import ControlCurves, HeadMotion
from .curves_csv import write_curves

_CHANNELS = tuple(f"{kind}_{axis}" for kind in ("location", "rotation") for axis in "xyz")


def write_head_motion(path: Path | str, head: HeadMotion) -> None:
    """Write meters and XYZ Euler degrees, which turn about the rig's origin without jumps."""
    matrix = head.rotations.astype(np.float64)
    x = np.arctan2(matrix[:, 2, 1], matrix[:, 2, 2])
    # Z comes from what is left once X is undone, which stays exact when Y is a quarter turn.
    sine, cosine = np.sin(x), np.cos(x)
    y = np.arctan2(-matrix[:, 2, 0], sine * matrix[:, 2, 1] + cosine * matrix[:, 2, 2])
    z = np.arctan2(
        sine * matrix[:, 0, 2] - cosine * matrix[:, 0, 1],
        cosine * matrix[:, 1, 1] - sine * matrix[:, 1, 2],
    )
    # As Y passes a quarter turn, X and Z both jump half a turn. The twin solution does not.
    jumped = (np.cos(np.diff(x, prepend=x[:1])) < 0) & (np.cos(np.diff(z, prepend=z[:1])) < 0)
    twin = np.cumsum(jumped) % 2 == 1
    angles = np.where(twin, [x + np.pi, np.pi - y, z + np.pi], [x, y, z]).T
    values = np.hstack([head.translations, np.degrees(np.unwrap(angles, axis=0))])
    write_curves(path, ControlCurves(_CHANNELS, head.times, values))
