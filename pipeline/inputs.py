"""What kind of thing a file is, and reading takes as the command line's options ask."""

import math
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Literal

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..formats.captured import CAPTURE_EXTENSIONS, is_capture_file
from ..formats.model_mark import is_model_file, is_morphable_file
from ..formats.reading import MAX_JSON_BYTES, checked_file, open_text
from ..formats.takes import TAKE_EXTENSIONS, is_marker_file, read_take, subjects_of
from .paths import check_exists, either, extension
from .rigs import RIG_EXTENSIONS, is_rig

Kind = Literal["markers", "curves", "rig", "binding", "examples", "model", "morphable model"]
_FACE_SIZED_SET = 8  # markers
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


class TakeReader:
    """Reads takes with `--subject` and `--rate`, and collects what had to be assumed."""

    def __init__(self, arguments: Namespace) -> None:
        self._subject, self._rate = arguments.subject, arguments.rate
        self.warnings: list[str] = []

    def read(self, path: Path) -> MarkerTake:
        take = read_take(path, self._subject, rate=self._rate, warn=self.warnings.append)
        if self._rate and not math.isclose(take.rate, self._rate, rel_tol=1e-4):
            self.warnings.append(
                f"'{path.name}' has its own rate, {take.rate:g} Hz, so --rate was not used."
            )
        return take

    def read_markers(self, path: Path) -> MarkerTake:
        """Read one subject, from a file that must be a marker take."""
        if (kind := kind_of(path)) != "markers":
            raise FacewrightError(
                f"'{path.name}' holds {kind if kind.endswith('s') else f'a {kind}'}, not markers. "
                f"Give a {either(TAKE_EXTENSIONS)} file or a marker table."
            )
        return self.read_one_subject(path)

    def read_one_subject(self, path: Path) -> MarkerTake:
        """Refuse to choose between subjects that might each be a face."""
        take = self.read(path)
        sizes = Counter(name.rpartition(":")[0] for name in take.names)
        rivals = [name for name in subjects_of(take) if sizes[name] >= _FACE_SIZED_SET]
        if len(rivals) > 1:
            raise FacewrightError(
                f"'{take.name}' has several subjects. Choose {either(rivals)} with --subject."
            )
        return take
