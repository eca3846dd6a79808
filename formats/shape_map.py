"""The JSON that tells an engine how a compressed rig's sliders drive its morph targets."""

import json
from pathlib import Path

import numpy as np

from ..core.rig.compressed_rig import ShapeMap
from ..core.rig.face_rig import FaceRig
from .output import whole_file
from .rig_file import describe_rules

_VERSION = 1


def map_path(path: Path) -> Path:
    """Return where the map goes beside a compressed rig."""
    return path.with_suffix(".map.json")


def write_shape_map(path: Path | str, rig: FaceRig, shape_map: ShapeMap) -> None:
    """Write the original rig's controls and rules, and each target's terms."""
    targets = [
        {
            "name": name,
            "shapes": np.flatnonzero(gains).tolist(),
            "gains": gains[gains != 0].tolist(),
        }
        for name, gains in zip(shape_map.names, shape_map.matrix.T, strict=True)
    ]
    content = {
        "format": "facewright_shape_map",
        "version": _VERSION,
        **describe_rules(rig),
        "targets": targets,
    }
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(content, allow_nan=False), encoding="utf-8")
