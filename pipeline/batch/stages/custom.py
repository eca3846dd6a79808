"""A user's own stage: a Python function that takes markers or curves and returns the same."""

import importlib
import inspect
import sys
import threading
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ....core.errors import FacewrightError
from ....core.markers.take import MarkerTake, Sample
from ....core.rig.curves import ControlCurves
from ....core.settings import did_you_mean
from ..cache_digests import members
from ..cache_keys import hashed
from ..products import Product
from . import kind_made
from .call import Call, Made

_LOADING = threading.Lock()
_modules: dict[str, ModuleType] = {}  # by content, since a worker outlives edits to the file


def run(call: Call) -> Made:
    function, task = _function(call), call.task
    given = [_given(call, at) for at in range(len(task.needs))]
    if not given:
        source = call.source({})
        given = [(source, _value(call, source))]
    offered: dict[str, Callable[[], Any]] = {
        "rig": call.rig,
        "take": lambda: call.take.name,
        "labels": lambda: dict(call.take.labels),
    }
    signature = inspect.signature(function)
    wanted = list(signature.parameters)[len(given) :]
    options = {name: offered[name]() for name in wanted if name in offered}
    for role, paths in task.files.items():
        if role != "code":
            options[role] = list(paths) if role == "files" or len(paths) > 1 else paths[0]
    options |= deepcopy(dict(task.options))
    values = [value for _, value in given]
    try:
        signature.bind(*values, **options)
    except TypeError as error:
        unknown = [name for name in options if name not in wanted]
        hint = did_you_mean(unknown[0], wanted) if unknown else ""
        raise FacewrightError(
            f"The stage '{task.node}' does not fit {function.__name__}{signature}: {error}.{hint}"
        ) from None
    returned = function(*values, **options)
    first = given[0][0]
    if first.kind not in ("markers", "curves"):
        return Made(first)
    product = first if returned is None else _replaced(first, returned, task.node)
    made = product.curves or product.markers
    assert made
    return Made(product, figures={"duration": made.duration}, warnings=first.warnings)


def _given(call: Call, at: int) -> tuple[Product, Any]:
    """Return what one need made, and the form in which the function gets it."""
    key, kind = call.step.needs[at], kind_made(call.take, call.take.task(call.task.needs[at]))
    if kind in ("deliveries", "figures"):
        entry = call.entry(key)
        while entry.stage not in ("export", "report"):
            entry = call.entry(entry.needs[0])
        files = [call.store.out / name for name in entry.delivered]
        return Product(kind), files if kind == "deliveries" else entry.figures
    product = replace(call.product(key), warnings=())
    return product, _value(call, product)


def _value(call: Call, product: Product) -> Any:
    if product.kind == "rig":
        return call.rig()
    if product.kind == "meshes":
        raise FacewrightError(
            f"The stage '{call.task.node}' cannot read meshes. Put it after their solve or export."
        )
    return deepcopy(product.curves or product.markers)  # so that it may be changed in place


def _replaced(before: Product, value: Any, node: str) -> Product:
    expected = ControlCurves if before.kind == "curves" else MarkerTake
    # By name: inside Blender, the user's `import facewright` would be another copy of the package.
    if type(value).__name__ != expected.__name__:
        raise FacewrightError(
            f"The stage '{node}' returned {type(value).__name__}. Return {expected.__name__}, or "
            "None to pass its input on unchanged."
        )
    if before.kind == "markers":
        return Product("markers", markers=_checked_markers(value, node))
    curves = _checked_curves(value, node)
    assert before.curves
    if not np.array_equal(curves.times, before.curves.times):  # the rest no longer lines up
        capture = before.capture and replace(before.capture, curves=curves, head=None, eyes=None)
        return Product("curves", curves=curves, capture=capture)
    capture = before.capture and replace(before.capture, curves=curves)
    is_same_rig = curves.names == before.curves.names
    result = replace(before.result, curves=curves) if before.result and is_same_rig else None
    return replace(before, curves=curves, capture=capture, result=result, warnings=())


def _checked_markers(take: MarkerTake, node: str) -> MarkerTake:
    positions = np.asarray(take.positions)
    if positions.shape[1:] != (len(take.names), 3) or not len(positions) or not take.rate > 0:
        raise FacewrightError(
            f"The stage '{node}' returned positions of shape {positions.shape} for "
            f"{len(take.names)} markers at {take.rate:g} Hz. Return (frames, markers, 3)."
        )
    made = MarkerTake.measured(take.names, positions, take.rate, take.start_timecode, take.name)
    if np.shape(take.status) == made.status.shape:
        made.status[(take.status == Sample.FILLED) & (made.status == 0)] = Sample.FILLED
    return made


def _checked_curves(curves: ControlCurves, node: str) -> ControlCurves:
    times, values = np.asarray(curves.times, float), np.asarray(curves.values)
    if values.shape != (len(times), len(curves.names)) or not len(times):
        fault = (
            f"values of shape {values.shape} for {len(times)} times and {len(curves.names)} names"
        )
    elif values.dtype.kind not in "fiub" or not np.isfinite(values).all():
        fault = "values that are not numbers"
    elif not (np.diff(times) > 0).all():
        fault = "times that do not rise"
    else:
        values = values if values.dtype.kind == "f" else values.astype(np.float32)
        return ControlCurves(tuple(curves.names), times, values, curves.start_timecode)
    raise FacewrightError(f"The stage '{node}' returned {fault}. Correct its function.")


def _function(call: Call) -> Callable[..., Any]:
    file, _, name = call.task.stage.rpartition(":")
    path = (call.task.files.get("code") or (Path(file),))[0]
    key = hashed([each for each in call.step.inputs if each[0] == "code"])
    with _LOADING:
        if key not in _modules:
            _modules[key] = _load(path, f"facewright_stage_{key}")
    names = vars(_modules[key])
    function: Callable[..., Any] | None = names.get(name)
    if not callable(function):
        hint = did_you_mean(name, (each for each in names if callable(names[each])))
        raise FacewrightError(f"'{path.name}' has no function '{name}'.{hint}")
    return function


def _load(path: Path, name: str) -> ModuleType:
    """Run the file as a module that can import those beside it, each as it is now."""
    beside = {file.relative_to(path.parent).parts[0] for file in members(path, "code")[1:]}
    tops = {each.removesuffix(".py") for each in beside}
    for loaded in [each for each in sys.modules if each.partition(".")[0] in tops]:
        del sys.modules[loaded]
    importlib.invalidate_caches()
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Bytecode is judged by the second and the size, so it could hide a quick edit.
    was_writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, str(path.parent))
    try:
        SourceFileLoader(name, str(path)).exec_module(module)
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = was_writing
    return module
