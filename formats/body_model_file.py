"""The file of a body's transition model."""

from pathlib import Path

from ..core.motion.body.model import BodyModel
from ..core.motion.body.stored import MARK, VERSION, model_arrays, model_from
from .marked_archive import read_marked_archive, write_archive


def write_body_model(path: Path | str, model: BodyModel) -> None:
    write_archive(path, model_arrays(model), compressed=True)


def read_body_model(path: Path | str) -> BodyModel:
    what = "a body's transition model. Make one with 'facewright stage body train'"
    return read_marked_archive(path, MARK, VERSION, model_from, what)
