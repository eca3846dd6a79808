"""Files that leave the batch: a stable name, an ID inside, and a sidecar that says what made it."""

import json
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ... import __version__
from ...core.errors import FacewrightError
from ...formats.delivery_id import ID_KEY, embed_id
from ...formats.output import check_destination
from ..blender_access import require_bpy
from .cache_digests import file_digest

FORMAT, VERSION = "facewright-delivery", 1
_NAMESPACE = uuid.UUID("6f0c1f3e-5d0b-4c57-9a43-0b8f6b1de7a2")


@dataclass(frozen=True)
class Origin:
    """What a delivery was made from."""

    take: str
    inputs: Mapping[str, str]  # each input file's path, with the SHA-256 of its content
    settings: Mapping[str, Any]  # of every stage that led to it, as JSON


@dataclass(frozen=True)
class Delivery:
    id: str
    files: tuple[Path, ...]  # the main file, any that it refers to, and last the sidecar


def sidecar_of(path: Path) -> Path:
    """Return `take.glb.json` for `take.glb`, so that each format of a take has its own."""
    return path.with_name(f"{path.name}.json")


def delivery_id(name: str, origin: Origin) -> str:
    """Return a UUID that is the same wherever the same inputs and settings are run."""
    facts = [name, origin.take, list(origin.inputs.values()), origin.settings, __version__]
    return str(uuid.uuid5(_NAMESPACE, json.dumps(facts, sort_keys=True, default=str)))


def deliver(
    path: Path, write: Callable[[Path], object], origin: Origin, scratch: Path | None = None
) -> Delivery:
    """Have `write` make the file under its own name in an empty folder, then stamp and move it.

    Whatever else `write` leaves there, such as textures, goes along. The empty folder is made in
    `scratch`, which must be on the same disk; a killed process leaves its unfinished work there.
    The sidecar goes first and comes back last, so a file that has one is whole and is described
    by it.
    """
    identifier = delivery_id(path.name, origin)
    try:
        for folder in (path.parent, scratch or path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".facewright-", dir=scratch or path.parent) as temporary:
            staged = Path(temporary, path.name)
            embedded = _write_stamped(staged, write, identifier)
            others = sorted(each for each in staged.parent.rglob("*") if each != staged)
            made = [staged, *filter(Path.is_file, others)]
            _write_sidecar(made, identifier, embedded, origin)
            made.append(sidecar_of(staged))
            targets = [path.parent / each.relative_to(temporary) for each in made]
            for target in targets:
                target.parent.mkdir(parents=True, exist_ok=True)
                check_destination(target)
            targets[-1].unlink(missing_ok=True)
            for index in (*range(1, len(made) - 1), 0, -1):
                made[index].replace(targets[index])
    except OSError as error:
        raise FacewrightError(f"Cannot write '{path}': {error.strerror or error}.") from error
    return Delivery(identifier, tuple(targets))


def _write_stamped(path: Path, write: Callable[[Path], object], identifier: str) -> bool:
    """Write the file, and return whether it could take the ID."""
    if path.suffix.lower() == ".blend":
        require_bpy(f"Writing '{path.name}'")
        with _saves_stamped(identifier):
            write(path)
        return True
    write(path)
    return embed_id(path, identifier)


@contextmanager
def _saves_stamped(identifier: str) -> Iterator[None]:
    """Give every scene the ID while it is being saved: a .blend cannot be changed afterward."""
    bpy = sys.modules["bpy"]

    def local_scenes() -> list[Any]:
        return [scene for scene in bpy.data.scenes if not scene.library]

    def stamp(*_: object) -> None:
        for scene in local_scenes():
            scene[ID_KEY] = identifier

    handlers = bpy.app.handlers
    handlers.save_pre.append(handlers.persistent(stamp))  # the writer may open another file first
    try:
        yield
    finally:
        handlers.save_pre.remove(stamp)
        for scene in local_scenes():
            scene.pop(ID_KEY, None)


def _write_sidecar(made: list[Path], identifier: str, embedded: bool, origin: Origin) -> None:
    folder = made[0].parent
    sidecar = {
        "format": FORMAT,
        "version": VERSION,
        "id": identifier,
        "id_embedded": embedded,
        "facewright": __version__,
        "take": origin.take,
        "files": {each.relative_to(folder).as_posix(): file_digest(each) for each in made},
        "inputs": dict(origin.inputs),
        "settings": origin.settings,
    }
    text = json.dumps(sidecar, indent=2, default=str)
    sidecar_of(made[0]).write_text(f"{text}\n", encoding="utf-8")
