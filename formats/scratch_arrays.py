"""Files for the arrays of a take that is too long for memory."""

import io
import zipfile
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import FacewrightError
from ..core.spill import Spill, blocks_of, long_array, release, spilling

_CHUNK = 1 << 20


def spilling_to(folder: Path) -> AbstractContextManager[None]:
    """Keep long arrays in nameless files in this folder, which go when the arrays do."""
    return spilling(partial(_scratch_file, folder))


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Do `np.savez`, without bringing all of a spilled array into memory."""
    raw = _ReleasingFile(path, "w")
    raw.arrays = tuple(arrays.values())
    with io.BufferedWriter(raw) as file:
        np.savez(file, **arrays)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return an archive's arrays, of which the long ones may be spilled."""
    with zipfile.ZipFile(path) as archive:
        return {each.filename[:-4]: _read_array(archive, each) for each in archive.infolist()}


class _ReleasingFile(io.FileIO):
    arrays: tuple[NDArray[Any], ...] = ()

    def write(self, data: Any) -> int:
        if len(data) >= _CHUNK:
            release(*self.arrays)
        return super().write(data)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as file:
        if member.file_size > _CHUNK and np.lib.format.read_magic(file) == (1, 0):
            shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(file)
            if shape and not is_transposed and not dtype.hasobject:
                array = long_array(shape, dtype)
                for block in blocks_of(array):
                    rows = array[block]
                    rows[:] = np.frombuffer(file.read(rows.nbytes), dtype).reshape(rows.shape)
                return array
        file.seek(0)
        whole: NDArray[Any] = np.lib.format.read_array(file, allow_pickle=False)
        return whole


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
