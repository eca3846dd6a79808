"""The file of a body's transition model."""

from pathlib import Path

import numpy as np

from ..core.motion.body.model import BodyModel
from ..core.motion.body.stored import MARK, VERSION, model_arrays, model_from
from .marked_archive import read_marked_archive
from .output import whole_file


def write_body_model(path: Path | str, model: BodyModel) -> None:
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **model_arrays(model))


def read_body_model(path: Path | str) -> BodyModel:
    what = "a body's transition model. Make one with 'facewright stage body train'"
    return read_marked_archive(path, MARK, VERSION, model_from, what)
