"""A file and its sidecars, which appear together or not at all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.errors import FacewrightError
from .output import check_destination


@contextmanager
def whole_files(path: Path | str) -> Iterator[Path]:
    """Yield a path of the same name in an empty folder, whose contents move out on success."""
    path = Path(path)
    try:
        check_destination(path)
        folder = path.parent.resolve()
        with TemporaryDirectory(prefix=".facewright-", dir=folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new / path.name
            # The main file comes last, so that whoever sees it finds its sidecars.
            sources = sorted(new.rglob("*"), key=lambda found: (found == new / path.name, found))
            with ExitStack() as undo:
                for index, source in enumerate(sources):
                    target = (folder / source.relative_to(new)).resolve()  # through a link
                    _move(source, target, old / str(index), undo)
                undo.pop_all()
    except OSError as error:
        raise FacewrightError(f"Cannot write '{path}': {error.strerror or error}.") from error


def _move(source: Path, target: Path, backup: Path, undo: ExitStack) -> None:
    if source.is_dir():
        if not target.is_dir():
            target.mkdir()
            undo.callback(target.rmdir)
        return
    check_destination(target)
    if target.exists():
        target.replace(backup)
        undo.callback(backup.replace, target)
    source.replace(target)
    undo.callback(target.unlink)
