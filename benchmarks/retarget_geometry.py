"""How near a real capture solved through geometry comes to the same capture matched by name."""

from dataclasses import replace

import numpy as np

from ..core.rig.face_rig import Control, FaceRig
from ..core.rig.skin import find_skin
from ..core.solve.retarget import retarget_capture
from ..formats.captured import read_capture
from ..sample_scenes.head import sample_rig
from . import reference_data

_MOVING = 0.002  # meters that a point of the skin must travel at some time to be counted
_MAIN_SHAPES = ("jawOpen", "eyeBlink", "mouthSmile", "brow")


def compare(rig: FaceRig) -> str:
    capture = read_capture(reference_data.DATA / "curves" / "livelink_range_of_motion.csv")
    unnamed = replace(rig, controls=tuple(Control(f"key {i}") for i in range(len(rig.controls))))
    named = retarget_capture(rig, capture).curves.values
    result = retarget_capture(unnamed, capture, reference=sample_rig())
    solved, points = result.curves.values, find_skin(rig).points[::20]
    wanted, found = (rig.pose_points(points, values[::10]) for values in (named, solved))
    motion = np.linalg.norm(wanted - points.sample(rig.neutral.positions), axis=2)
    moving = motion.max(axis=0) > _MOVING
    distance = np.linalg.norm(wanted - found, axis=2)[:, moving].mean()
    correlation = min(
        np.corrcoef(named[:, column], solved[:, column])[0, 1]
        for column, name in enumerate(rig.control_names)
        if name.startswith(_MAIN_SHAPES)
    )
    return (
        f"{rig.name}: {result.summary()}\n  {1000 * distance:.2f} mm from the result by name, "
        f"which moves {1000 * motion[:, moving].mean():.2f} mm; jaw, blinks, smiles and brows "
        f"correlate at {correlation:.2f} or more"
    )


if __name__ == "__main__":
    if reference_data.DATA.is_dir():
        print(compare(sample_rig()))
        print(compare(reference_data.ict_rig()))
    else:
        print("Skipped: the reference data is absent. Set FACEWRIGHT_DATA to its folder.")
