"""Rigs and trained models as NumPy archives that name their kind and format version."""

import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from .output import whole_file
from .reading import MAX_FILE_BYTES, check_version, checked_file

_T = TypeVar("_T")
# What zipfile, NumPy and our own unpacking raise on altered bytes or on fields of the wrong type.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, ArithmeticError, EOFError, LookupError),
    *(MemoryError, OSError, RuntimeError, SyntaxError, TypeError, ValueError),
)


def write_archive(path: Path | str, arrays: Mapping[str, Any], compressed: bool = False) -> None:
    with whole_file(path) as temporary, temporary.open("wb") as file:
        (np.savez_compressed if compressed else np.savez)(file, **arrays)


def json_array(description: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(json.dumps(description, allow_nan=False).encode(), np.uint8)


def mesh_arrays(mesh: Mesh, positions: str = "positions") -> dict[str, Any]:
    """Return the arrays that `CheckedArrays.mesh` reads."""
    return {
        positions: mesh.positions,
        "polygon_sizes": mesh.polygon_sizes.astype(np.int32),
        "corner_vertices": mesh.corner_vertices.astype(np.int32),
        **({} if mesh.corner_uvs is None else {"corner_uvs": mesh.corner_uvs}),
    }


@contextmanager
def open_archive(
    file: IO[bytes], source: str, mark: str, what: str, max_bytes: int = MAX_FILE_BYTES
) -> Iterator[Mapping[str, Any]]:
    """Yield an archive that has the array `mark`, and report failures to decode it as damage.

    `what` follows "is not" in the message for any other archive.
    """
    try:
        require(zipfile.is_zipfile(file), "it is not a whole NumPy archive")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            if mark not in archive.files:
                raise FacewrightError(f"'{source}' is not {what}.")
            unpacked = sum(member.file_size for member in archive.zip.infolist())
            require(unpacked <= max_bytes, "it unpacks to more than the file size limit")
            yield archive
    except _DAMAGE as error:
        raise FacewrightError(
            f"'{source}' is cut off or damaged ({error}). Copy it again, or make it again."
        ) from error


def read_marked_archive(
    path: Path | str,
    mark: str,
    version: int,
    decode: Callable[[dict[str, Any]], _T],
    what: str,
    max_bytes: int = 100_000_000,
) -> _T:
    """Decode an archive that has its format's version under `mark`."""
    with (
        checked_file(path, max_bytes) as path,
        path.open("rb") as file,
        open_archive(file, path.name, mark, what, max_bytes) as archive,
    ):
        check_version(path.name, archive[mark].item(), version)
        return decode(dict(archive))


def require(condition: object, otherwise: str) -> None:
    """Tell `open_archive` of damage."""
    if not condition:
        raise ValueError(otherwise)


class CheckedArrays:
    """Hands out an archive's arrays, checked against shapes in which -1 is any length."""

    def __init__(self, archive: Mapping[str, Any]) -> None:
        self._archive = archive

    def floats(self, name: str, *shape: int) -> np.ndarray:
        array = self.shaped(name, "f", shape)
        require(np.isfinite(array).all(), f"'{name}' holds values that are not numbers")
        return array

    def indices(self, name: str, allowed: range, *shape: int) -> np.ndarray:
        array = self.shaped(name, "iu", shape).astype(int)
        within = (array >= allowed.start) & (array < allowed.stop)
        require(within.all(), f"'{name}' is out of range")
        return array

    def mesh(self, positions_name: str = "positions") -> Mesh:
        positions = self.floats(positions_name, -1, 3)
        corners = self.indices("corner_vertices", range(len(positions)), -1)
        sizes = self.indices("polygon_sizes", range(len(corners) + 1), -1)
        require(sizes.sum() == len(corners), "its polygons do not fit its vertices")
        uvs = self.floats("corner_uvs", len(corners), 2) if "corner_uvs" in self._archive else None
        return Mesh(positions, sizes, corners, uvs)

    def shaped(self, name: str, kinds: str, shape: tuple[int, ...]) -> np.ndarray:
        array = np.asarray(self._archive[name])
        require(
            array.dtype.kind in kinds
            and array.ndim == len(shape)
            and all(wanted in (-1, size) for wanted, size in zip(shape, array.shape, strict=True)),
            f"'{name}' has the wrong type or size",
        )
        return array
