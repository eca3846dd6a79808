"""Calibrated cameras as JSON."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.vision.camera import Camera
from .json_fields import LARGEST, Fields, within
from .output import whole_file
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

FORMAT = "facewright-cameras"
VERSION = 1
MAX_CAMERAS = 64
_MAX_SIDE = 65_536


class _CameraFields(Fields):
    remedy = "Correct it, or calibrate again."

    def array(self, key: str, expected: str, *shapes: tuple[int, ...]) -> Floats:
        values = np.array(self._values.get(key), object)
        if values.shape not in shapes or not all(
            within(value, -LARGEST, LARGEST) for value in values.flat
        ):
            raise self.refuse(key, expected)
        return values.astype(float)


def write_cameras(
    path: Path | str, cameras: Sequence[Camera], facts: Mapping[str, Any] | None = None
) -> None:
    """Write the cameras. `facts`, such as the calibration's error, go at the top level."""
    document: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    if len(cameras) > 1:
        document["baseline"] = float(np.linalg.norm(cameras[1].center - cameras[0].center))
    document |= {**(facts or {}), "cameras": [camera_to_json(camera) for camera in cameras]}
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n", "utf-8")


def read_cameras(path: Path | str) -> tuple[Camera, ...]:
    """Return a file's cameras, in its order."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        try:
            document = json.load(file)
        except (ValueError, RecursionError):
            document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FacewrightError(
            f"'{path.name}' is not a camera file, or is damaged. Calibrate the cameras to make one."
        )
    check_version(path.name, document.get("version"), VERSION)
    entries = document.get("cameras")
    if not isinstance(entries, list) or not 1 <= len(entries) <= MAX_CAMERAS:
        raise FacewrightError(
            f"'{path.name}' must list from 1 to {MAX_CAMERAS} cameras. Calibrate again."
        )
    return tuple(
        camera_from_json(entry, f"camera {number} in '{path.name}'")
        for number, entry in enumerate(entries, 1)
    )


def camera_to_json(camera: Camera) -> dict[str, Any]:
    arrays = ("matrix", "distortion", "rotation", "translation")
    return {"name": camera.name, "size": list(camera.size)} | {
        name: getattr(camera, name).tolist() for name in arrays
    }


def camera_from_json(entry: object, owner: str) -> Camera:
    """Return the camera of `camera_to_json`; `owner` names it in messages."""
    fields = _CameraFields(entry if isinstance(entry, dict) else {}, owner)
    size = fields.array("size", "a width and a height", (2,))
    if (size % 1).any() or size.min() < 1 or size.max() > _MAX_SIDE:
        raise fields.refuse("size", f"two whole numbers from 1 to {_MAX_SIDE}")
    matrix = fields.array("matrix", "three rows of three numbers", (3, 3))
    if np.diag(matrix).min() <= 0 or matrix[2, 2] != 1 or matrix[[0, 1, 2, 2], [1, 0, 0, 1]].any():
        raise fields.refuse("matrix", "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]], fx and fy positive")
    rotation = fields.array("rotation", "three rows of three numbers", (3, 3))
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-3 or np.linalg.det(rotation) < 0:
        raise fields.refuse("rotation", "a rotation matrix")
    return Camera(
        fields.text("name"),
        (int(size[0]), int(size[1])),
        matrix,
        fields.array("distortion", "4, 5 or 8 numbers", (0,), (4,), (5,), (8,)),
        rotation,
        fields.array("translation", "three numbers", (3,)),
    )
