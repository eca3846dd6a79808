"""A mesh sequence stored as one numbered OBJ for each frame."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.solve.mesh_sequence import Frames, MeshSequence
from .obj import read_obj, read_obj_positions
from .reading import visible_files

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)", re.ASCII | re.DOTALL)  # the last number counts
_Series = dict[tuple[str, str], list[tuple[int, Path]]]


def is_obj_sequence(path: Path | str) -> bool:
    """Whether this is a folder with numbered OBJs, or one OBJ of several that are numbered."""
    try:
        return bool(_series_at(Path(path)))
    except FacewrightError:
        return False


def read_obj_sequence(path: Path | str, rate: float) -> MeshSequence:
    """Return the sequence in a folder, or the one that a file is part of, in numeric order.

    Only the first file is read now. OBJs carry no time, so `rate` gives the frames a second.
    """
    path = Path(path)
    if not path.exists():
        raise FacewrightError(f"There is no file or folder '{path}'. Check the path.")
    series = _series_at(path)
    if not series:
        raise FacewrightError(
            f"'{path.name}' is not a mesh sequence. Name its frames like face_001.obj, "
            "face_002.obj and so on, in one folder."
        )
    if len(series) > 1:
        firsts = ", ".join(files[0][1].name for files in list(series.values())[:4])
        raise FacewrightError(
            f"'{path.name}' holds {len(series)} sequences ({firsts}). Choose a file of one."
        )
    (((before, after), numbered),) = series.items()
    _check_numbering(numbered)
    files = [file for _, file in numbered]

    def read(frames: Sequence[int]) -> Frames:
        for frame in frames:
            yield read_obj_positions(files[frame])

    name = (before.rstrip("._- ") + after).strip("._- ") or files[0].resolve().parent.name
    labels = [f"'{file.name}'" for file in files]
    return MeshSequence(read_obj(files[0]), len(files), rate, read, name, labels)


def _series_at(path: Path) -> _Series:
    """Return the numbered files, by what comes before and after the number."""
    series: _Series = defaultdict(list)
    in_folder = os.path.isdir(path)
    for file in visible_files(path if in_folder else path.parent, (".obj",)):
        if found := _NUMBERED.fullmatch(file.stem):
            series[found[1], found[3]].append((int(found[2]), file))
    return {
        pattern: sorted(files)
        for pattern, files in series.items()
        if len(files) > 1 and (in_folder or any(file == path for _, file in files))
    }


def _check_numbering(numbered: list[tuple[int, Path]]) -> None:
    """Numbers may rise by any even step, as when every second frame was exported."""
    step = min(later[0] - earlier[0] for earlier, later in pairwise(numbered))
    for (number, file), (next_number, next_file) in pairwise(numbered):
        if next_number == number:
            raise FacewrightError(
                f"'{file.name}' and '{next_file.name}' are both frame {number}. Move one away."
            )
        if step and next_number - number != step:
            raise FacewrightError(
                f"Frame {number + step} is missing between '{file.name}' and '{next_file.name}'. "
                "Export it, or move the frames on one side of the gap to another folder."
            )
