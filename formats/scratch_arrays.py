"""Scratch files for the arrays of a take that is too long for memory."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from ..core.errors import FacewrightError
from ..core.spill import Spill, spilling

_CHUNK = 1 << 20


def spilling_to(folder: Path) -> AbstractContextManager[None]:
    """Keep long arrays in nameless files in this folder, which go when the arrays do."""
    return spilling(partial(_scratch_file, folder))


def _scratch_file(folder: Path, size: int) -> Spill:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=folder) as file:
            # Claim the room now: running out of it under a mapping would kill the process.
            for start in range(0, size, _CHUNK):
                file.write(bytes(min(_CHUNK, size - start)))
            file.flush()
            return Spill(file.fileno(), size)
    except OSError as error:
        raise FacewrightError(
            f"Cannot keep {size / 1e6:,.0f} MB of a long take in '{folder}': "
            f"{error.strerror or error}. Make room there."
        ) from error
