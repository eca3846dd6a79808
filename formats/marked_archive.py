"""Trained models as NumPy archives that name their kind and format version."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.errors import FacewrightError
from .reading import check_version, checked_file

_T = TypeVar("_T")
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


def read_marked_archive(
    path: Path | str,
    mark: str,
    version: int,
    decode: Callable[[dict[str, Any]], _T],
    what: str,
    max_bytes: int = 100_000_000,
) -> _T:
    """Decode an archive that has its format's version under `mark`."""
    with checked_file(path, max_bytes) as path:
        try:
            if not zipfile.is_zipfile(path):
                raise ValueError("it is not a whole NumPy archive")
            with np.load(path, allow_pickle=False) as archive:
                if mark not in archive.files:
                    raise FacewrightError(f"'{path.name}' is not {what}.")
                if sum(member.file_size for member in archive.zip.infolist()) > max_bytes:
                    raise ValueError("it unpacks to more than the file size limit")
                check_version(path.name, archive[mark].item(), version)
                return decode(dict(archive))
        except _DAMAGE as error:
            raise FacewrightError(
                f"'{path.name}' is cut off or damaged ({error}). Copy it again, or train it again."
            ) from error
