"""Telling a model from other NumPy archives, without the SciPy that reading one loads."""

import zipfile
from pathlib import Path

DESCRIPTION = "facewright_model"


def is_model_file(path: Path | str) -> bool:
    """Return whether an .npz is a model rather than, say, a rig."""
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{DESCRIPTION}.npy" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError):
        return False
