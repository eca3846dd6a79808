"""Files for the arrays of a take that is too long for memory."""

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
from ..core.spill import Spill, blocks_of, long_array, spilling

_CHUNK = 1 << 20


def spilling_to(folder: Path) -> AbstractContextManager[None]:
    """Keep long arrays in nameless files in this folder, which go when the arrays do."""
    return spilling(partial(_scratch_file, folder))


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Do `np.savez`, without bringing all of a spilled array into memory."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                if array.nbytes <= _CHUNK or not array.flags.c_contiguous:
                    np.lib.format.write_array(file, array, allow_pickle=False)
                    continue
                header = np.lib.format.header_data_from_array_1_0(array)
                np.lib.format.write_array_header_1_0(file, header)
                for block in blocks_of(array):
                    file.write(array[block].reshape(-1).view(np.uint8).data)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Return an archive's arrays, of which the long ones may be spilled."""
    with zipfile.ZipFile(path) as archive:
        return {each.filename[:-4]: _read_array(archive, each) for each in archive.infolist()}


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
