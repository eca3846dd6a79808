"""A morphable model's own file, and the folder of heads that one is built from."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.progress import Steps
from ..core.transfer.morphable import MorphableModel, build_steps
from ..core.transfer.morphable_settings import MAX_COMPONENTS, MorphableSettings
from .mesh_file import meters_per_unit, read_mesh_file
from .model_mark import MORPHABLE_MARK
from .output import whole_file
from .reading import MAX_FILE_BYTES, check_version, checked_file
from .scan_folder import scan_files

_VERSION = 1
# What zipfile, NumPy and our own unpacking raise on altered bytes or on fields of the wrong type.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, LookupError, MemoryError, RuntimeError),
    *(TypeError, ValueError),
)


def build_from_folder_steps(
    folder: Path | str, settings: MorphableSettings | None = None
) -> Steps[MorphableModel]:
    """Build a model from every OBJ and PLY file. The first by name gives the axes and the unit."""
    files = scan_files(Path(folder))
    first = read_mesh_file(files[0])
    unit = meters_per_unit(first)

    def heads() -> Iterator[tuple[str, Mesh]]:
        yield files[0].name, replace(first, positions=first.positions * unit)
        yield from ((file.name, read_mesh_file(file)) for file in files[1:])

    return replace((yield from build_steps(heads(), len(files), settings)), unit=unit)


def write_morphable(path: Path | str, model: MorphableModel) -> None:
    mean = model.mean
    arrays: dict[str, Any] = {
        MORPHABLE_MARK: _VERSION,
        "mean": mean.positions.astype(np.float64),
        "components": model.components.astype(np.float32),
        "polygon_sizes": mean.polygon_sizes.astype(np.int32),
        "corner_vertices": mean.corner_vertices.astype(np.int32),
        "explained": model.explained,
        "unit": model.unit,
    }
    if mean.corner_uvs is not None:
        arrays["corner_uvs"] = mean.corner_uvs.astype(np.float32)
    with whole_file(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **arrays)


def read_morphable(path: Path | str) -> MorphableModel:
    with checked_file(path) as path:
        try:
            _require(zipfile.is_zipfile(path), "it is not a whole NumPy archive")
            with np.load(path, allow_pickle=False) as archive:
                if MORPHABLE_MARK not in archive.files:
                    raise FacewrightError(
                        f"'{path.name}' is not a morphable model. Make one with "
                        "'facewright morph build'."
                    )
                unpacked = sum(member.file_size for member in archive.zip.infolist())
                _require(unpacked <= MAX_FILE_BYTES, "it unpacks to more than the file size limit")
                check_version(path.name, archive[MORPHABLE_MARK].item(), _VERSION)
                return _unpack(dict(archive))
        except _DAMAGE as error:
            raise FacewrightError(
                f"'{path.name}' is cut off or damaged ({error}). Copy it again, or build it again."
            ) from error


def _unpack(arrays: dict[str, Any]) -> MorphableModel:
    _require(all(np.isfinite(each).all() for each in arrays.values()), "a number is not finite")
    mean, components = arrays["mean"].astype(float), arrays["components"].astype(np.float32)
    sizes, corners = (
        arrays[name].astype(np.int64, casting="safe")
        for name in ("polygon_sizes", "corner_vertices")
    )
    uvs, unit = arrays.get("corner_uvs"), float(arrays["unit"].item())
    _require(
        mean.shape[1:] == (3,)
        and np.ptp(mean, axis=0).any()
        and components.shape[1:] == mean.shape
        and 0 < len(components) <= MAX_COMPONENTS
        and sizes.ndim == 1
        and sizes.min() >= 3
        and corners.shape == (sizes.sum(),)
        and 0 <= corners.min() <= corners.max() < len(mean)
        and (uvs is None or uvs.shape == (len(corners), 2))
        and unit > 0,
        "its arrays do not agree",
    )
    explained = float(arrays["explained"].item())
    return MorphableModel(Mesh(mean, sizes, corners, uvs), components, explained, unit)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
