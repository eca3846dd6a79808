"""Output files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from ..core.errors import FacewrightError


def check_destination(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise FacewrightError(f"Cannot write '{path}': it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise FacewrightError(
            f"Cannot write '{path}': there is no folder '{path.parent}'. Create it first."
        )


@contextmanager
def whole_file(path: Path | str) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which replaces `path` on success."""
    path = Path(path)
    target = path.resolve()  # write through a link, not over it
    temporary = target.with_name(f".facewright-{secrets.token_hex(6)}{path.suffix}")
    try:
        check_destination(path)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise FacewrightError(f"Cannot write '{path}': {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def whole_text(path: Path | str) -> Iterator[TextIO]:
    """Yield a UTF-8 file that replaces `path` on success. Line ends are written as given."""
    with (
        whole_file(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


def relative_path(file: Path, folder: Path) -> str:
    """Return how a file in the folder refers to another: in full only if on another drive."""
    file, folder = file.resolve(), folder.resolve()
    return (
        Path(os.path.relpath(file, folder)) if file.anchor == folder.anchor else file
    ).as_posix()
