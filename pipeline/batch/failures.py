"""Why a step failed, and the folder that keeps the take's inputs, settings and error."""

import errno
import json
import os
import shlex
import shutil
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.errors import FacewrightError
from ...formats.reading import check_version
from .cache_digests import members
from .cache_keys import hashed, inputs_of
from .cache_store import Store
from .run_record import FailureKind
from .tasks import FAILURES_FOLDER, TakePlan

RECORD, REPLAYED = "failure.json", "replay"
_VERSION = 1
_LARGEST_COPY = 256_000_000  # bytes; footage and the like stay where they are
_NO_ROOM = 1_000_000  # Blender and others report a full disk in words of their own
_ROOM_FOR_COPIES = 1_000_000_000


@dataclass(frozen=True)
class Fault:
    node: str | None
    message: str
    kind: FailureKind = "input"
    traceback: str = ""


def fault_of(node: str, error: BaseException, disk: Path) -> Fault:
    trace = "".join(traceback.format_exception(error))
    if is_disk_full(error) or has_less_room(disk, _NO_ROOM):
        message = f"The disk is full ({str(error).rstrip('.')}). Make room, and run again."
        return Fault(node, message, "disk full", trace)
    if isinstance(error, FacewrightError):
        return Fault(node, str(error), "input", trace)
    if isinstance(error, MemoryError):
        return Fault(node, "There is not enough memory. Use fewer workers.", "memory", trace)
    if isinstance(error, OSError) and error.filename:
        return Fault(node, f"{error.strerror}: '{error.filename}'.", "input", trace)
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return Fault(node, f"{type(error).__name__}: {error} ({where})", "bug", trace)


def is_disk_full(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__ or error.__context__
    return False


def has_less_room(disk: Path, size: int) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(disk).free < size
    return False


def failure_folder(store: Store, take: str) -> Path:
    return store.out / FAILURES_FOLDER / take


def replay_line(folder: Path) -> str:
    return f"facewright replay {shlex.quote(str(folder))}"


def forget_failure(store: Store, take: str) -> None:
    folder = failure_folder(store, take)
    if (folder / RECORD).exists():
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()


def keep_failure(store: Store, run: str, take: TakePlan, faults: Sequence[Fault]) -> Path | None:
    """Write the take's failure folder, whole or not at all. Return None if there is no room."""
    folder, made = failure_folder(store, take.name), store.scratch(run) / "failure"
    try:
        made.mkdir()
        record = {
            "format": "facewright-failure",
            "version": _VERSION,
            "facewright": __version__,
            "take": take.to_json(),
            "copies": _copy_inputs(store, take, made),
            "faults": [asdict(fault) for fault in faults],
        }
        (made / RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
        lines = [f"{f.node or 'preflight'}: {f.message}\n\n{f.traceback}" for f in faults]
        text = "\n".join([*lines, f"To run it again: {replay_line(folder)}\n"])
        (made / "error.txt").write_text(text, encoding="utf-8", errors="replace")
        forget_failure(store, take.name)
        folder.parent.mkdir(exist_ok=True)
        made.rename(folder)
    except OSError:
        shutil.rmtree(made, ignore_errors=True)
        return None
    return folder


def _copy_inputs(store: Store, take: TakePlan, into: Path) -> dict[str, str]:
    """Return where each input's copy is. Files that lay together do so again."""
    copies: dict[str, str] = {}
    homes: dict[Path, Path] = {}
    for path, role in dict.fromkeys(each for task in take.tasks for each in inputs_of(take, task)):
        with suppress(OSError, ValueError):  # an unreadable input may be the very failure
            files = members(path, role)
            size = sum(file.stat().st_size for file in files)
            if size > _LARGEST_COPY or has_less_room(into, _ROOM_FOR_COPIES):
                continue
            home = homes.setdefault(path.parent, Path("inputs", str(len(homes) + 1)))
            for file in files:
                _link_copy(store, file, into / home / file.relative_to(path.parent))
            copies[str(path)] = (home / path.name).as_posix()
    return copies


def _link_copy(store: Store, file: Path, target: Path) -> None:
    """Copy a file only once, however many takes fail with it."""
    status = file.stat()
    kept = store.state / "kept" / hashed(str(file), status.st_size, status.st_ctime_ns)
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):
        # Someone may have edited an earlier failure's copy, which is this same file.
        if kept.stat().st_mtime_ns == status.st_mtime_ns:
            os.link(kept, target)
            return
    shutil.copyfile(file, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    with suppress(OSError):  # not every disk has links
        kept.parent.mkdir(exist_ok=True)
        kept.unlink(missing_ok=True)
        os.link(target, kept)


def read_failure(folder: Path, originals: bool) -> tuple[TakePlan, list[Fault]]:
    """Return the take as it failed, reading the folder's copies unless `originals`."""
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        check_version(RECORD, record["version"], _VERSION)
        take, copies = TakePlan.from_json(record["take"]), {} if originals else record["copies"]
        faults = [Fault(**each) for each in record["faults"]]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FacewrightError(
            f"'{folder / RECORD}' is damaged ({error}). Run the batch again."
        ) from error

    def kept(paths: Sequence[Path]) -> tuple[Path, ...]:
        return tuple(folder / copies[str(p)] if str(p) in copies else p for p in paths)

    tasks = tuple(
        replace(task, files={role: kept(paths) for role, paths in task.files.items()})
        for task in take.tasks
    )
    return replace(take, sources=kept(take.sources), tasks=tasks), faults
