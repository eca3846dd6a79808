"""The region of the face that each control belongs to."""

import numpy as np

from .anatomy import find_anatomy
from .face_rig import FaceRig
from .name_matching import label_controls
from .names import named_region
from .skin import find_skin, stroke_controls


def control_regions(rig: FaceRig) -> dict[str, str]:
    """Return each control's region, by a preset, by its name, or by where it moves the skin."""
    regions = {name: named_region(name) for name in rig.control_names}
    regions |= {name: label.region for name, label in label_controls(rig.control_names).items()}
    unnamed = [index for index, region in enumerate(regions.values()) if not region]
    if unnamed:
        skin = find_skin(rig)
        chart = find_anatomy(skin).chart(skin.positions)
        strokes = stroke_controls(rig)
        for index in unnamed:
            travel = np.square(skin.strokes[:, :, strokes[:, index] != 0]).sum(axis=(1, 2))
            across, up = chart[travel >= 0.5 * travel.max()].T
            regions[rig.control_names[index]] = _region_at(np.median(np.abs(across)), np.median(up))
    return regions


def _region_at(out: float, up: float) -> str:
    if up > 82:
        return "brows"
    if up > 55:
        return "eyes"
    if up > 22:
        return "nose" if out < 24 else "cheeks"
    return "mouth"
