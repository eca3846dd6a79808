"""What input files hold, as hashes that are computed again only when a file has been touched."""

import ast
import glob
import hashlib
import json
import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from ...core.errors import FacewrightError
from ...formats.output import whole_file

_VERSION = 1
_SETTLED_NS = 2_000_000_000  # a newer file could change again within its disk's clock tick
_READERS = 4


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(path: Path) -> list[int]:
    """Return what changes with any write, even one that puts the file's date back."""
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def members(path: Path, role: str) -> list[Path]:
    """Return the files that are read when `path` is given as this kind of input."""
    suffix = path.suffix.lower()
    if path.is_dir():
        found = _visible(path.iterdir())
        if role == "rig":  # notes and renders beside the OBJs are no part of it
            return [f for f in found if f.suffix.lower() == ".obj" or f.name == "rig_table.json"]
        return found
    if role == "take" and not path.exists():
        return _visible(map(Path, glob.glob(str(path)))) or [path]
    if role == "take" and suffix == ".obj":
        return [f for f in _visible(path.parent.iterdir()) if f.suffix.lower() == ".obj"]
    if suffix == ".gltf":
        return [path, *_buffers(path)]
    return _with_imports(path) if role == "code" and suffix == ".py" else [path]


def written(path: Path, role: str) -> str:
    """Return a mark of the input's sizes and dates that is the same on every machine."""
    stamps = [stamp(file)[:2] for file in members(path, role)]
    return hashlib.sha256(str([(size, ns // 10**9) for size, ns in stamps]).encode()).hexdigest()


def _visible(paths: Iterable[Path]) -> list[Path]:
    return sorted(path for path in paths if not path.name.startswith(".") and path.is_file())


def _buffers(path: Path) -> list[Path]:
    with suppress(ValueError, LookupError, TypeError):  # the importer will say what is wrong
        names = [each.get("uri", "data:") for each in json.loads(path.read_bytes())["buffers"]]
        return [path.parent / unquote(name) for name in names if not name.startswith("data:")]
    return []


def _with_imports(path: Path) -> list[Path]:
    """Return the file, and the modules and packages beside it that it imports."""
    found = [path]
    for file in found:
        with suppress(SyntaxError, ValueError):  # loading it will say what is wrong
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    names = [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    names = [node.module]
                else:
                    continue
                for top in (path.parent / name.partition(".")[0] for name in names):
                    is_package = (top / "__init__.py").is_file()
                    files = sorted(top.rglob("*.py")) if is_package else [top.with_suffix(".py")]
                    found += [each for each in files if each.is_file() and each not in found]
    return found


class Digests:
    """Hashes of inputs, remembered in a file between runs."""

    def __init__(self, file: Path) -> None:
        self._file, self._is_changed = file, False
        self._known: dict[str, list[object]] = {}
        self._inputs: dict[tuple[Path, str], tuple[str, str] | OSError] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):  # then all are hashed again
            stored = json.loads(file.read_bytes())
            if stored["version"] == _VERSION:
                self._known = dict(stored["files"])

    def learn(self, inputs: Iterable[tuple[Path, str]]) -> None:
        """Hash these paths, each with its role, several at a time."""
        new = [each for each in dict.fromkeys(inputs) if each not in self._inputs]
        with ThreadPoolExecutor(_READERS) as pool:
            self._inputs.update(zip(new, pool.map(self._read, new), strict=True))

    def of(self, path: Path, role: str) -> tuple[str, str]:
        """Return the input's hash, and its `written` mark from before it was read."""
        if (path, role) not in self._inputs:
            self._inputs[path, role] = self._read((path, role))
        found = self._inputs[path, role]
        if isinstance(found, OSError):
            name = found.filename or path
            raise FacewrightError(f"Cannot read '{name}': {found.strerror}. Check the path.")
        return found

    def save(self) -> None:
        if self._is_changed:
            with whole_file(self._file) as temporary:
                temporary.write_text(json.dumps({"version": _VERSION, "files": self._known}))

    def _read(self, given: tuple[Path, str]) -> tuple[str, str] | OSError:
        try:
            mark, files = written(*given), members(*given)
            if files == [given[0]]:
                return self._of_file(given[0]), mark
            named = [(file.name, self._of_file(file)) for file in files]
            return hashlib.sha256(json.dumps(named).encode()).hexdigest(), mark
        except OSError as error:
            return error

    def _of_file(self, path: Path) -> str:
        now, known = [*stamp(path), os.stat(path).st_ino], self._known.get(str(path), [])
        if known[:-1] == now:
            return str(known[-1])
        is_settled = abs(time.time_ns() - now[1]) > _SETTLED_NS
        digest = file_digest(path)
        if is_settled:
            self._known[str(path)], self._is_changed = [*now, digest], True
        return digest
