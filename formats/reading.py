"""What every reader checks first: that the file is there and within the stated limits."""

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from ..core.errors import FacewrightError

MAX_FILE_BYTES = 8_000_000_000
MAX_JSON_BYTES = 20_000_000  # bindings and settings, which are parsed whole
MAX_FRAMES = 2_000_000
MAX_MARKERS = 2_000
MAX_SAMPLES = 150_000_000  # frames times markers, or frames times controls
MAX_DELTAS = 200_000_000  # shapes times vertices
_ALIKE_CELLS = 8  # numbers in a row that show how many decimals an exporter writes
_DECIMAL = re.compile(r"-?\d*(?:[.,](\d*))?")


@contextmanager
def checked_file(path: Path | str, max_bytes: int = MAX_FILE_BYTES) -> Iterator[Path]:
    """Yield the path of a file worth reading, and report system errors as the user's."""
    path = Path(path)
    try:
        if path.is_dir():
            raise FacewrightError(f"'{path}' is a folder. Choose a file.")
        if not path.is_file():
            raise FacewrightError(f"There is no file '{path}'. Check the path.")
        size = path.stat().st_size
        if size == 0:
            raise FacewrightError(f"'{path.name}' is empty. Export or copy it again.")
        if size > max_bytes:
            raise FacewrightError(
                f"'{path.name}' is {size / 1e6:,.0f} MB, past the limit of "
                f"{max_bytes / 1e6:,.0f} MB for this kind of file."
            )
        yield path
    except OSError as error:
        raise FacewrightError(f"Cannot read '{path}': {error.strerror or error}.") from error


def visible_files(folder: Path, extensions: Container[str]) -> list[Path]:
    """Return the files of these kinds, in order, but not hidden ones such as macOS's `._` twins."""
    try:
        return sorted(
            file
            for file in folder.iterdir()
            if file.suffix.lower() in extensions
            if not file.name.startswith(".") and not file.is_dir()
        )
    except OSError as error:
        raise FacewrightError(f"Cannot read '{folder}': {error.strerror}.") from error


def cut_off(source: str, evidence: str, remedy: str = "") -> FacewrightError:
    return FacewrightError(f"'{source}' is cut off: {evidence}. Copy or export it again{remedy}.")


def check_last_number(source: str, line: str, separator: str) -> None:
    """Refuse an unended row of fixed decimals whose last number is short: 16 may be 1600.125."""
    if line.endswith("\n"):
        return
    cells = line.split(separator)[-_ALIKE_CELLS - 1 :]
    numbers = [found for cell in cells if cell and (found := _DECIMAL.fullmatch(cell))]
    if len(numbers) > _ALIKE_CELLS:
        *others, last = (len(found[1] or "") for found in numbers)
        if min(others) == max(others) > max(last, 2):
            raise cut_off(source, f"it ends in the middle of a number, '{cells[-1][:40]}'")


def open_text(path: Path) -> TextIO:
    """Open UTF-8 text with any line ends; a stray byte in a comment does no harm."""
    return path.open(encoding="utf-8-sig", errors="replace")


def check_take_size(source: str, frames: int, markers: int) -> None:
    """Refuse a take that is past the limits, before anything is allocated for it."""
    for count, limit, what, remedy in (
        (markers, MAX_MARKERS, "markers", "Export only the face's markers"),
        (frames, MAX_FRAMES, "frames", "Export it in parts"),
        (frames * markers, MAX_SAMPLES, "samples (frames times markers)", "Export it in parts"),
    ):
        if count > limit:
            raise FacewrightError(
                f"'{source}' has {count:,} {what}, past the limit of {limit:,}. {remedy}."
            )


def check_version(source: str, version: object, known: int) -> None:
    """Refuse one of our own files that a later release wrote."""
    if type(version) is not int or version < 1:
        raise FacewrightError(f"'{source}' is damaged: it has no format version. Save it again.")
    if version > known:
        raise FacewrightError(
            f"'{source}' has format version {version}, and this Facewright reads up to version "
            f"{known}. Update Facewright."
        )


def check_rig_size(source: str, shapes: int, vertices: int) -> None:
    """Refuse a rig that is past the limit, before its deltas are allocated."""
    if shapes * vertices > MAX_DELTAS:
        raise FacewrightError(
            f"'{source}' has {shapes:,} shapes of {vertices:,} vertices, past the limit of "
            f"{MAX_DELTAS:,} deltas. Use a lighter mesh or fewer shapes."
        )
