"""A dot model as a NumPy archive."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.vision.dots.cascade import BLURS, FEATURES
from ..core.vision.dots.detection import DotLook
from ..core.vision.dots.model import MOST_DOTS, DotModel
from ..core.vision.dots.prior import DotPrior
from .camera_file import camera_from_json, camera_to_json
from .marked_archive import read_marked_archive, write_archive
from .reading import check_version

_MARK, _VERSION = "facewright_dots", 1
_MAX_BYTES = 500_000_000


def write_dot_model(path: Path | str, model: DotModel) -> None:
    write_archive(path, dot_model_arrays(model))


def read_dot_model(path: Path | str) -> DotModel:
    decode = partial(dot_model_from, source=Path(path).name)
    what = "a dot model. Train one with 'facewright dots'"
    return read_marked_archive(path, _MARK, _VERSION, decode, what, _MAX_BYTES)


def dot_model_arrays(model: DotModel) -> dict[str, Any]:
    return {
        _MARK: _VERSION,
        "names": np.array(model.names),
        "cameras": json.dumps([camera_to_json(camera) for camera in model.cameras]),
        "looks": np.array([(look.radius, look.dark, look.contrast) for look in model.looks]),
        "rest": model.rest,
        "facing": model.facing,
        "mean": model.prior.mean,
        "modes": model.prior.modes,
        "slack": model.prior.slack,
        "cascades": model.cascades,
    }


def dot_model_from(arrays: Mapping[str, Any], source: str) -> DotModel:
    check_version(source, arrays[_MARK].item(), _VERSION)
    names = tuple(map(str, arrays["names"]))
    entries = json.loads(str(arrays["cameras"]))
    cameras = tuple(camera_from_json(entry, f"a camera in '{source}'") for entry in entries)
    views, dots, modes = len(cameras), len(names), len(arrays["modes"])

    def array(name: str, kind: type, *shape: int) -> Any:
        values = arrays[name].astype(kind)
        if values.shape != shape or not np.isfinite(values).all():
            raise ValueError(f"'{name}' does not agree with the rest")
        return values

    looks, slack = array("looks", float, views, 3), float(array("slack", float))
    if not (views and modes and slack > 0 and 0 < len(set(names)) == dots <= MOST_DOTS):
        raise ValueError("its arrays do not agree")
    if looks[:, ::2].min() <= 0 or looks.max() > 1000:
        raise ValueError("its dots have no size")
    return DotModel(
        names,
        array("rest", float, dots, 3),
        DotPrior(array("mean", float, dots, 3), array("modes", np.float32, modes, dots, 3), slack),
        cameras,
        tuple(DotLook(radius, bool(dark), contrast) for radius, dark, contrast in looks.tolist()),
        array("facing", bool, views, dots),
        array("cascades", np.float32, views, len(BLURS), FEATURES * dots + 1, modes),
    )
