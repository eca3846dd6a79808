"""A transition model's file."""

from pathlib import Path

from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.stored import MARK, VERSION, model_arrays, model_from
from .marked_archive import read_marked_archive, write_archive


def write_transition_model(path: Path | str, model: TransitionModel) -> None:
    write_archive(path, model_arrays(model), compressed=True)


def read_transition_model(path: Path | str) -> TransitionModel:
    what = "a face's transition model. Make one with 'facewright transition train'"
    return read_marked_archive(path, MARK, VERSION, model_from, what)
