"""A transition model's file."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.stored import MARK, VERSION, model_arrays, model_from
from .output import whole_file
from .reading import check_version, checked_file

_T = TypeVar("_T")
_MAX_BYTES = 100_000_000
# What zipfile, NumPy and our own unpacking raise on altered bytes or on fields of the wrong type.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_transition_model(path: Path | str, model: TransitionModel) -> None:
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez_compressed(file, **model_arrays(model))


def read_transition_model(path: Path | str) -> TransitionModel:
    what = "a face's transition model. Make one with 'facewright transition train'"
    return read_marked_archive(path, MARK, VERSION, model_from, what)


def read_marked_archive(
    path: Path | str, mark: str, version: int, decode: Callable[[dict[str, Any]], _T], what: str
) -> _T:
    """Decode an archive that has its format's version under `mark`."""
    with checked_file(path, _MAX_BYTES) as path:
        try:
            if not zipfile.is_zipfile(path):
                raise ValueError("it is not a whole NumPy archive")
            with np.load(path, allow_pickle=False) as archive:
                if mark not in archive.files:
                    raise FacewrightError(f"'{path.name}' is not {what}.")
                if sum(member.file_size for member in archive.zip.infolist()) > _MAX_BYTES:
                    raise ValueError("it unpacks to more than the file size limit")
                check_version(path.name, archive[mark].item(), version)
                return decode(dict(archive))
        except _DAMAGE as error:
            raise FacewrightError(
                f"'{path.name}' is cut off or damaged ({error}). Copy it again, or train it again."
            ) from error
