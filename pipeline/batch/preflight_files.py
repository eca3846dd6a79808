"""Preflight of the files that takes share: rigs, bindings, models and the user's stages."""

import ast
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from ...formats.binding_file import read_binding
from ...formats.captured import read_capture
from ...formats.curves_csv import read_curves
from ...formats.examples_file import read_examples
from ...formats.name_map import read_name_map
from ...formats.obj_folder import neutral_file_in
from ...formats.reading import checked_file
from ...formats.rig_table import read_rig_table
from ...formats.takes import read_take_header
from ..blender_access import require_bpy
from ..inputs import kind_of
from ..rigs import is_scene_file, open_rig
from .stages import SCENE_FORMATS, is_custom
from .tasks import Problem, TakePlan, Task

_OFFERED = ("rig", "take", "labels")  # to a function that names them
_MOST_HINTS = 20  # each lists a folder
# How these start; a .blend may be packed with gzip or Zstandard.
_SIGNATURES = {".blend": (b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"), ".glb": (b"glTF",)}


@dataclass(frozen=True)
class RigFacts:
    controls: tuple[str, ...]
    vertices: int


class SharedFiles:
    """Reads each file once, and keeps the little that later checks ask about."""

    def __init__(self, remote: bool) -> None:
        self._remote, self._hints = remote, 0
        self._read: dict[tuple[str, Path], Any] = {}

    def facts(self, task: Task, role: str) -> Any:
        """Return what the task's file in this role holds, or None if that is not known."""
        paths = task.files.get(role)
        found = self._look(_sort_of(task, role), paths[0]) if paths else None
        return None if isinstance(found, Problem) else found

    def problems(self, take: TakePlan) -> Iterator[Problem]:
        for task in take.tasks:
            for role, paths in task.files.items():
                for path in paths:
                    if isinstance(found := self._look(_sort_of(task, role), path), Problem):
                        yield found
            try:
                if is_custom(task.stage) and (module := self.facts(task, "code")):
                    _check_function(module, task)
                elif scenes := SCENE_FORMATS.intersection(task.options.get("formats", ())):
                    self._check_blender(f"Writing .{min(scenes)} files")
            except FacewrightError as error:
                yield Problem(None, str(error))

    def hint(self, path: Path) -> str:
        """Return a remedy for a file that is not there."""
        self._hints += 1
        if path.is_symlink():
            return f"It is a link to '{path.readlink()}', which is gone. Link it again."
        missing = next(each for each in (path, *path.parents) if os.path.isdir(each.parent))
        if self._hints <= _MOST_HINTS and os.access(missing.parent, os.R_OK):
            names = os.listdir(missing.parent)
            alike = [name for name in names if Path(name).suffix.lower() == missing.suffix.lower()]
            return did_you_mean(missing.name, alike).strip() or "Check the path."
        return "Check the path."

    def _look(self, role: str, path: Path) -> Any:
        if (role, path) not in self._read:
            try:
                self._read[role, path] = self._open(role, path)
            except FacewrightError as error:
                self._read[role, path] = Problem(None, str(error))
            except OSError as error:
                message = f"Cannot read '{path}': {error.strerror}."
                self._read[role, path] = Problem(None, message, "Check its permissions.")
        return self._read[role, path]

    def _open(self, role: str, path: Path) -> Any:
        if not path.exists():
            what = {"code": "Python file", "to": "mesh"}.get(role, role)
            remedy = self.hint(path)
            if role == "binding":
                remedy += " 'facewright solve TAKE … --save-binding FILE' makes one."
            return Problem(None, f"There is no {what.replace('_', ' ')} '{path}'.", remedy)
        if role in ("rig", "to") and is_scene_file(path):
            _check_scene(path)
            self._check_blender(f"Reading '{path.name}'")
            return None  # opening it takes seconds, which the run spends once
        return _READERS.get(role, _check_readable)(path)

    def _check_blender(self, purpose: str) -> None:
        if not (self._remote or sys.modules.get("bpy") or importlib.util.find_spec("bpy")):
            require_bpy(purpose)  # which says what to install


def _sort_of(task: Task, role: str) -> str:
    """A function names its files as it likes, and a tracker's model is no deformer."""
    is_other = role != "code" if is_custom(task.stage) else (task.stage, role) == ("track", "model")
    return "file" if is_other else role


def _check_readable(path: Path) -> None:
    if path.is_dir():
        os.listdir(path)
    else:
        path.open("rb").close()


def _check_scene(path: Path) -> None:
    with checked_file(path), path.open("rb") as file:
        if not file.read(8).startswith(_SIGNATURES.get(path.suffix.lower(), b"")):
            raise FacewrightError(
                f"'{path.name}' is not a {path.suffix} file inside. Save or copy it again."
            )


def _rig(path: Path) -> RigFacts | None:
    if path.is_dir():
        neutral_file_in(path)
        return None
    rig = open_rig(path).rig
    return RigFacts(rig.control_names, len(rig.neutral.positions))


def _model(path: Path) -> None:
    from ...formats.model_file import read_model  # which loads SciPy

    read_model(path)


def _other_take(path: Path) -> str:
    if (kind := kind_of(path)) == "markers":
        read_take_header(path)
    elif kind != "curves":
        raise FacewrightError(f"'{path.name}' is not a take. Give markers or captured curves.")
    return kind


def _code(path: Path) -> ast.Module:
    """Parse the user's file. It is not run here: it may be slow, or need a worker's packages."""
    try:
        return ast.parse(path.read_bytes(), path.name)
    except (SyntaxError, ValueError) as error:
        raise FacewrightError(f"'{path.name}' is not valid Python: {error}. Correct it.") from None


def _check_function(module: ast.Module, task: Task) -> None:
    file, _, name = task.stage.rpartition(":")
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    if name not in functions:
        # It may be imported, assigned, or defined under a condition.
        for node in ast.walk(module):
            if {getattr(node, key, None) for key in ("name", "asname", "id")} & {name, "*"}:
                return
        hint = did_you_mean(name, functions) or f" Add 'def {name}(value):' to it."
        raise FacewrightError(f"'{file}' has no function '{name}'.{hint}")
    arguments = functions[name].args
    if functions[name].decorator_list or arguments.vararg:
        return
    positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    if len(positional) < (count := max(len(task.needs), 1)):
        raise FacewrightError(
            f"'{name}' in '{file}' has too few arguments. Give it one for each stage that it "
            f"needs, as in 'def {name}(value):'."
        )
    keywords = dict(zip((a.arg for a in arguments.kwonlyargs), arguments.kw_defaults, strict=True))
    known = [*positional[count:], *keywords]
    given = [*task.options, *(task.files.keys() - {"code"})]
    for option in () if arguments.kwarg else given:
        if option not in known:
            hint = did_you_mean(option, known) or " Add it to the function, or remove it."
            raise FacewrightError(f"'{name}' in '{file}' has no argument '{option}'.{hint}")
    required = positional[count : len(positional) - len(arguments.defaults)]
    for option in (*required, *(key for key, default in keywords.items() if default is None)):
        if option not in (*given, *_OFFERED):
            raise FacewrightError(
                f"'{name}' in '{file}' needs '{option}'. Set it under the stage's [stage.NAME]."
            )


def _checked_by(read: Callable[[Path], object]) -> Callable[[Path], None]:
    def check(path: Path) -> None:
        read(path)

    return check


_READERS: Mapping[str, Callable[[Path], Any]] = {
    "rig": _rig,
    "binding": read_binding,
    "model": _model,
    "code": _code,
    "neutral_take": _other_take,
    "training_take": _other_take,
    "rig_table": _checked_by(read_rig_table),
    "name_map": _checked_by(read_name_map),
    "examples": _checked_by(read_examples),
    "supply": _checked_by(read_curves),
    "eyes": _checked_by(read_capture),
}
