"""Checks on file names, made before any long work."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..core.errors import FacewrightError
from ..formats.output import check_destination


def extension(path: Path) -> str:
    """Return the lowercase extension; a folder has none, whatever its name."""
    return "" if path.is_dir() else path.suffix.lower()


def either(choices: Sequence[str]) -> str:
    """Return 'a, b or c'."""
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def check_exists(path: Path) -> None:
    if not path.exists():
        raise FacewrightError(f"There is no file or folder '{path}'. Check the path.")


def check_output(path: Path, what: str, extensions: Sequence[str], others: Iterable[Path]) -> None:
    """Refuse an output that could not be written, or that would replace one of the `others`."""
    check_destination(path)
    if extension(path) not in extensions:
        raise FacewrightError(
            f"Cannot write {what} as '{path.name}'. End the name in {either(extensions)}."
        )
    if not os.access(path.resolve().parent, os.W_OK):
        raise FacewrightError(f"Cannot write '{path}': the folder is read-only. Choose another.")
    for other in others:
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise FacewrightError(
                f"Writing {what} to '{path}' would replace a file that this command also uses. "
                "Choose another name."
            )


def check_each_output(
    inputs: Iterable[Path], *outputs: tuple[Path | None, str, Sequence[str]]
) -> None:
    """Do `check_output` for those that were asked for. None may replace another, either."""
    used = list(inputs)
    for path, what, extensions in outputs:
        if path:
            check_output(path, what, extensions, used)
            used.append(path)
