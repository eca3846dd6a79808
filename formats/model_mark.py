"""Telling models from other NumPy archives, without the SciPy that reading one loads."""

import zipfile
from pathlib import Path

DESCRIPTION = "facewright_model"
MORPHABLE_MARK = "facewright_morphable"


def is_model_file(path: Path | str) -> bool:
    """Return whether an .npz is a model rather than, say, a rig."""
    return _holds(path, DESCRIPTION)


def is_morphable_file(path: Path | str) -> bool:
    return _holds(path, MORPHABLE_MARK)


def _holds(path: Path | str, array: str) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{array}.npy" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False
