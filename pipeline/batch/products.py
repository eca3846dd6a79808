"""What stages hand to each other, and its form in the cache: arrays and a JSON description."""

import json
import zipfile
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.deform.upres_tracking import Tracked
from ...core.errors import FacewrightError
from ...core.geometry.surface_points import SurfacePoints
from ...core.markers.take import MarkerTake
from ...core.rig.capture import Capture
from ...core.rig.curves import ControlCurves, HeadMotion
from ...core.rig.face_rig import FaceRig
from ...core.rig.skin import keep_skin
from ...core.solve.binding import MarkerBinding
from ...core.solve.examples import Example, Wanted
from ...core.solve.mesh_sequence import MeshSequence
from ...core.solve.result import SolveResult
from ...formats.captured import read_capture
from ...formats.obj_sequence import is_obj_sequence
from ...formats.rig_file import read_rig
from ...formats.scratch_arrays import read_arrays, write_arrays
from ...formats.takes import TAKE_EXTENSIONS
from ..inputs import kind_of
from ..paths import extension
from ..take_reader import TakeReader
from .cache_keys import reads_sources
from .cache_store import read_entry
from .run_record import TakeRecord
from .stages import Kind

PRODUCT, RIG, SCENE, MODEL = "product.npz", "rig.npz", "rig.blend", "model.npz"
_DESCRIPTION = "facewright_product"
_MOST_KEPT_CONTROLS = 100  # the skins of larger rigs would fill a worker's memory


@dataclass(frozen=True, eq=False)
class Deformed:
    """All that a model needs to make a take's meshes, which are far too large to keep."""

    tracked: Tracked
    signals: Floats | None
    reach: float
    laplacian_only: bool


@dataclass(frozen=True, eq=False)
class Product:
    kind: Kind
    markers: MarkerTake | None = None  # of a solve: cleaned, stabilized and in the rig's space
    curves: ControlCurves | None = None
    head: HeadMotion | None = None
    result: SolveResult | None = None  # of a solve of markers or meshes
    examples: tuple[Example, ...] = ()
    capture: Capture | None = None  # `curves` before they are on any rig
    deformed: Deformed | None = None
    sequence: MeshSequence | None = None  # read from the take's own files; never stored
    warnings: tuple[str, ...] = ()  # from reading the take's own files
    gaze: ControlCurves | None = None  # of tracked eyes


_TYPES = {
    kind.__name__: kind
    for kind in (
        *(Product, Deformed, Tracked, MarkerTake, ControlCurves, HeadMotion, Capture),
        *(SolveResult, MarkerBinding, SurfacePoints, Example, Wanted),
    )
}


def save_product(folder: Path, product: Product) -> None:
    arrays: dict[str, Any] = {}

    def described(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := f"a{id(value)}"] = value  # so one that appears twice is stored once
            return {"array": name}
        if is_dataclass(value):
            parts = {each.name: described(getattr(value, each.name)) for each in fields(value)}
            return {"type": type(value).__name__, "parts": parts}
        if isinstance(value, Mapping):
            return {"parts": {name: described(each) for name, each in value.items()}}
        if isinstance(value, tuple | list):
            return [described(each) for each in value]
        return value.item() if isinstance(value, np.generic) else value

    description = np.frombuffer(json.dumps(described(product)).encode(), np.uint8)
    write_arrays(folder / PRODUCT, arrays | {_DESCRIPTION: description})


def load_product(folder: Path) -> Product:
    """Read what the task with this cache folder made."""

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(built, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        parts = {name: built(each) for name, each in value["parts"].items()}
        return _TYPES[value["type"]](**parts) if "type" in value else parts

    try:
        arrays = read_arrays(folder / PRODUCT)
        product: Product = built(json.loads(arrays[_DESCRIPTION].tobytes()))
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise FacewrightError(
            f"The cached result '{folder}' is damaged ({error}). Delete it and run again."
        ) from error
    return product


@dataclass(frozen=True)
class _StoredRig:
    """Equal for one rig in any output folder."""

    key: str
    name: str
    file: Path = field(compare=False)


def load_rig(folder: Path) -> FaceRig:
    """Return the rig in a cache folder. The folder is named by content, so it is read once."""
    return _read_once(_StoredRig(folder.name, read_entry(folder).figures["name"], folder / RIG))


@lru_cache(maxsize=4)
def _read_once(stored: _StoredRig) -> FaceRig:
    rig = replace(read_rig(stored.file), name=stored.name)
    if len(rig.controls) <= _MOST_KEPT_CONTROLS:
        keep_skin(rig)
    return rig


def read_source(path: Path, options: Mapping[str, Any]) -> Product:
    """Read a take's own file, as `facewright solve` does."""
    rate = options.get("rate")
    if extension(path) == ".abc" or is_obj_sequence(path):
        from ..solve_meshes import read_meshes

        sequence, warnings = read_meshes(path, rate, "Set 'rate'.")
        return Product("meshes", sequence=sequence, warnings=warnings)
    kind = "markers" if extension(path) in TAKE_EXTENSIONS else kind_of(path)
    if kind == "curves":
        capture = read_capture(path)
        return Product("curves", curves=capture.curves, capture=capture)
    if kind != "markers":
        raise FacewrightError(
            f"'{path.name}' is not a marker take, captured curves or a mesh sequence. "
            "Leave it out of the takes."
        )
    reader = TakeReader(Namespace(subject=options.get("subject"), rate=rate))
    take = reader.read_one_subject(path)
    return Product("markers", markers=take, warnings=tuple(reader.warnings))


def rig_of(record: TakeRecord, node: str) -> FaceRig:
    """Return the rig that a finished node's result belongs to."""
    folder = record.nodes[node].folder
    asset = read_entry(folder).asset
    if asset is None or not (folder.with_name(asset) / RIG).exists():
        raise FacewrightError(f"The stage '{node}' of '{record.take.name}' has no rig.")
    return load_rig(folder.with_name(asset))


def input_of(record: TakeRecord, node: str) -> Product:
    """Return what a finished node read: an earlier node's product, or the take's own file."""
    task, folder = record.take.task(node), record.nodes[node].folder
    if reads_sources(record.take, task):
        return read_source(record.take.sources[0], task.options)
    products = [load_product(folder.with_name(key)) for key in read_entry(folder).needs]
    return next((each for each in products if each.kind != "rig"), products[0])
