"""A morphable model's own file, and the folder of heads that one is built from."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.geometry.mesh import Mesh
from ..core.progress import Steps
from ..core.transfer.morphable import MorphableModel, build_steps
from ..core.transfer.morphable_settings import MAX_COMPONENTS, MorphableSettings
from .marked_archive import CheckedArrays, mesh_arrays, read_marked_archive, require, write_archive
from .mesh_file import meters_per_unit, read_mesh_file
from .model_mark import MORPHABLE_MARK
from .reading import MAX_FILE_BYTES
from .scan_folder import scan_files

_VERSION = 1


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
    arrays: dict[str, Any] = {
        MORPHABLE_MARK: _VERSION,
        **mesh_arrays(model.mean, "mean"),
        "components": model.components.astype(np.float32),
        "explained": model.explained,
        "unit": model.unit,
    }
    write_archive(path, arrays)


def read_morphable(path: Path | str) -> MorphableModel:
    what = "a morphable model. Make one with 'facewright morph build'"
    return read_marked_archive(path, MORPHABLE_MARK, _VERSION, _unpack, what, MAX_FILE_BYTES)


def _unpack(arrays: dict[str, Any]) -> MorphableModel:
    stored = CheckedArrays(arrays)
    mean = stored.mesh("mean")
    components = stored.floats("components", -1, *mean.positions.shape).astype(np.float32)
    explained, unit = (float(stored.shaped(name, "fi", ())) for name in ("explained", "unit"))
    require(
        np.ptp(mean.positions, axis=0).any()
        and 0 < len(components) <= MAX_COMPONENTS
        and mean.polygon_sizes.min() >= 3
        and np.isfinite(explained)
        and 0 < unit < np.inf,
        "its arrays do not agree",
    )
    mean = replace(mean, positions=mean.positions.astype(float))
    return MorphableModel(mean, components, explained, unit)
