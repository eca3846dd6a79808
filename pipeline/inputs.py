"""What kind of thing a file is, and whether the command line's options fit it."""

from argparse import Namespace
from pathlib import Path
from typing import Literal

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..formats.captured import CAPTURE_EXTENSIONS, is_capture_file
from ..formats.model_mark import is_model_file, is_morphable_file
from ..formats.reading import MAX_JSON_BYTES, checked_file, open_text
from ..formats.takes import TAKE_EXTENSIONS, is_marker_file
from .paths import check_exists, either, extension
from .rigs import RIG_EXTENSIONS, is_rig

Kind = Literal["markers", "curves", "rig", "binding", "examples", "model", "morphable model"]
_ONLY_FOR = {"subject": "markers", "rate": "markers", "control": "rig", "rig_table": "rig"}


def kind_of(path: Path) -> Kind:
    """Tell files apart by extension, and tables by content."""
    check_exists(path)
    if extension(path) == ".npz" and is_model_file(path):
        return "model"
    if extension(path) == ".npz" and is_morphable_file(path):
        return "morphable model"
    if is_rig(path) or extension(path) == ".obj":
        return "rig"
    if is_capture_file(path) and extension(path) in CAPTURE_EXTENSIONS:
        return "curves"
    if is_marker_file(path):
        return "markers"
    if extension(path) in CAPTURE_EXTENSIONS:
        with checked_file(path), open_text(path) as file:
            opening = file.read(MAX_JSON_BYTES)
        if "\0" in opening:
            raise FacewrightError(
                f"'{path.name}' is not UTF-8 text; it may be UTF-16 ('Unicode Text'), or "
                "damaged. Save it as UTF-8, or export it again."
            )
        if extension(path) == ".json":
            if "facewright-binding" in opening:
                return "binding"
            if "facewright-examples" in opening:
                return "examples"
            raise FacewrightError(
                f"'{path.name}' is not a Facewright binding, nor an Audio2Face export, which is "
                "one JSON object with 'facsNames' and 'weightMat'. If it was cut off or edited, "
                "export it again."
            )
        raise FacewrightError(
            f"'{path.name}' holds neither markers nor curves. A table needs a header row with "
            "'name_x, name_y, name_z' for each marker, or 'time' and a name for each control."
        )
    known = either([*TAKE_EXTENSIONS, *CAPTURE_EXTENSIONS, *RIG_EXTENSIONS])
    raise FacewrightError(
        f"Facewright does not read '{path.name}'. Give a {known} file or a folder of OBJs."
    )


def kind_text(kind: Kind) -> str:
    return kind if kind.endswith("s") else f"a {kind}"


def refuse_unused(arguments: Namespace, path: Path, kind: Kind) -> None:
    """Refuse the options of `info` and `convert` that this kind of file would silently ignore."""
    for name, wanted in _ONLY_FOR.items():
        if getattr(arguments, name, None) and kind != wanted:
            raise FacewrightError(
                f"--{name.replace('_', '-')} has no use for '{path.name}': it is for "
                f"{'a rig' if wanted == 'rig' else wanted}. Leave it out."
            )


def landmark_positions(
    pairs: list[tuple[str, int]], positions: Floats, mesh_name: str
) -> dict[str, Floats]:
    """Return where each `--landmark` is on the mesh."""
    for marker, vertex in pairs:
        if vertex >= len(positions):
            raise FacewrightError(
                f"'{mesh_name}' has no vertex {vertex} for the landmark '{marker}'. "
                f"Choose one from 0 to {len(positions) - 1}."
            )
    return {marker: positions[vertex] for marker, vertex in pairs}
