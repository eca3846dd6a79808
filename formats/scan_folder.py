"""A folder of scans: one OBJ or PLY file for each expression."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.deform.scan_checks import Topology, find_duplicates
from ..core.deform.scan_set import ScanSet
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.progress import Progress, Steps, finish
from ..core.solve.mesh_sequence import Frames, MeshSequence
from .mesh_file import MESH_EXTENSIONS, meters_per_unit, read_mesh_file
from .obj import read_obj_positions
from .obj_folder import find_neutral, neutral_candidates
from .reading import MAX_DELTAS, visible_files

MAX_SCANS = 2_000
_NO_POLYGONS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class ScanFiles:
    """What a folder holds, in meters and in the files' own axes."""

    scans: ScanSet  # not yet stabilized
    unit: float  # meters per unit of the neutral's file
    others: dict[str, Mesh]  # scans in other topologies, each named in a warning
    warnings: tuple[str, ...]


def read_scans(
    folder: Path | str, neutral: Path | str | None = None, unit: float | None = None
) -> ScanFiles:
    """Read a folder's scans. Without `neutral`, one file's name must say that it is the neutral.

    `unit` is the meters per unit of the neutral's file, which is otherwise inferred.
    """
    return finish(read_scans_steps(folder, neutral, unit))


def read_scans_steps(
    folder: Path | str, neutral: Path | str | None = None, unit: float | None = None
) -> Steps[ScanFiles]:
    folder = Path(folder)
    files = scan_files(folder)
    neutral = Path(neutral) if neutral else find_neutral(folder.resolve().name, _one_each(files))
    yield Progress(0.0, f"Reading {neutral.name}")
    mesh = read_mesh_file(neutral)
    if not len(mesh.polygon_sizes):
        raise FacewrightError(
            f"The neutral '{neutral.name}' has no polygons. Export it again with its faces."
        )
    if not np.ptp(mesh.positions, axis=0).max() > 1e-12:
        raise FacewrightError(f"The vertices of '{neutral.name}' all lie at one point.")
    unit = unit or meters_per_unit(mesh)
    if not (files := [file for file in files if not file.samefile(neutral)]):
        raise FacewrightError(
            f"'{folder}' has no scans, only the neutral. Add a file for each expression."
        )
    mesh = replace(mesh, positions=mesh.positions * unit)
    return (yield from read_files_steps(files, mesh, unit, neutral.stem))


def read_files_steps(
    files: list[Path], neutral: Mesh, unit: float | None, neutral_name: str = "neutral"
) -> Steps[ScanFiles]:
    """Read scans of a neutral that is in meters. With no `unit`, no unit is worth a warning."""
    _check_size(len(files), 0)
    topology, stems = Topology(neutral), Counter(file.stem for file in files)
    scans, others, warnings = {}, {}, []
    for number, file in enumerate(files):
        yield Progress(number / len(files), f"Reading {file.name}")
        name = file.stem if stems[file.stem] == 1 else file.name
        mesh = _read_scan(file, topology, len(neutral.positions))
        if mismatch := topology.mismatch(file.name, mesh):
            warnings.append(mismatch)
            others[name] = replace(mesh, positions=mesh.positions * _own_unit(mesh, unit))
            continue
        own_unit = (unit or 1) * topology.unit_ratio(file.name, mesh.positions * (unit or 1))
        if unit and not np.isclose(own_unit, unit, atol=0):
            warnings.append(
                f"'{file.name}' is in another unit than the neutral, so it was scaled by "
                f"{own_unit / unit:.4g}."
            )
        positions = (mesh.positions * own_unit).astype(np.float32)
        is_namesake = file.stem.lower() in (neutral_name.lower(), "neutral")
        if not (is_namesake and find_duplicates(ScanSet(neutral, (name,), positions[None]))):
            scans[name] = positions
            _check_size(len(scans), len(positions))
    stacked = np.array(list(scans.values()), np.float32).reshape(-1, len(neutral.positions), 3)
    return ScanFiles(ScanSet(neutral, tuple(scans), stacked), unit or 1, others, tuple(warnings))


def read_sequence(folder: Path) -> MeshSequence:
    """Return the folder's files as frames, named as they are. Only the first is read now."""
    files = scan_files(folder)

    def read(frames: Sequence[int]) -> Frames:
        for file in (files[frame] for frame in frames):
            is_obj = file.suffix.lower() == ".obj"
            yield read_obj_positions(file) if is_obj else read_mesh_file(file).positions

    names = [file.stem for file in files]
    return MeshSequence(
        read_mesh_file(files[0]), len(files), 1.0, read, folder.resolve().name, names
    )


def scan_files(folder: Path) -> list[Path]:
    """Return the folder's visible OBJ and PLY files, with `scan2` before `scan10`."""
    if not folder.is_dir():
        raise FacewrightError(f"There is no folder '{folder}'. Give the folder with the scans.")
    if not (files := visible_files(folder, MESH_EXTENSIONS)):
        raise FacewrightError(
            f"The folder '{folder}' has no OBJ or PLY files. Put in one for each expression."
        )
    return sorted(files, key=_natural_order)


def has_neutral(folder: Path) -> bool:
    """Whether any file's name says that it is the face at rest."""
    return bool(neutral_candidates(scan_files(folder)))


def _natural_order(file: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), file.stem.lower()), file.name


def _one_each(files: list[Path]) -> list[Path]:
    """A neutral that was saved in both formats is still one neutral."""
    return list({file.stem: file for file in reversed(files)}.values())[::-1]


def _read_scan(file: Path, topology: Topology, count: int) -> Mesh:
    """An OBJ's polygons take most of the time, and matter only if its vertices look wrong."""
    if file.suffix.lower() == ".obj":
        positions = read_obj_positions(file)
        if len(positions) == count and not len(topology.torn_edges(positions)):
            return Mesh(positions, _NO_POLYGONS, _NO_POLYGONS)
    return read_mesh_file(file)


def _own_unit(mesh: Mesh, unit: float | None) -> float:
    """A raw scan may show more or less than the neutral, so only a large difference counts."""
    if not np.ptp(mesh.positions, axis=0).max() > 1e-12:
        return unit or 1
    own = meters_per_unit(mesh)
    return unit if unit and 1 / 3 < own / unit < 3 else own


def _check_size(scans: int, vertices: int) -> None:
    if scans > MAX_SCANS or scans * vertices > MAX_DELTAS:
        raise FacewrightError(
            f"There are too many scans: the limits are {MAX_SCANS:,}, and {MAX_DELTAS:,} vertices "
            "in all. Use fewer, or pick examples from them as a sequence."
        )
