"""A transition model's file."""

from pathlib import Path

import numpy as np

from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.stored import MARK, VERSION, model_arrays, model_from
from .marked_archive import read_marked_archive
from .output import whole_file


def write_transition_model(path: Path | str, model: TransitionModel) -> None:
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **model_arrays(model))


def read_transition_model(path: Path | str) -> TransitionModel:
    what = "a face's transition model. Make one with 'facewright transition train'"
    return read_marked_archive(path, MARK, VERSION, model_from, what)
