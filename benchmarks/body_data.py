"""Takes of the CMU Graphics Lab motion capture database, read from outside the project."""

import tempfile
import zipfile
from functools import cache
from pathlib import Path

from ..core.motion.body.skeleton import BodyMotion
from ..formats.bvh import read_bvh
from .reference_data import DATA

LOCOMOTION = DATA / "body" / "cmu_locomotion.zip"
KICKS = ("kick_10_01", "kick_10_03", "kick_11_01")  # on another skeleton


def take_names() -> list[str]:
    """Return the 112 locomotion takes' names, such as '16_15': the subject, then the take."""
    with zipfile.ZipFile(LOCOMOTION) as archive:
        return sorted(Path(name).stem for name in archive.namelist())


@cache
def cmu_take(name: str) -> BodyMotion:
    """Return a locomotion take or a kick: meters, Z up, 120 frames a second."""
    if name in KICKS:  # their first frame is a T-pose
        return read_bvh(DATA / "body" / f"{name}.bvh").motion.cut(slice(1, None))
    with zipfile.ZipFile(LOCOMOTION) as archive, tempfile.TemporaryDirectory() as folder:
        return read_bvh(archive.extract(f"{name}.bvh", folder)).motion
