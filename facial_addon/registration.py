"""Add everything to Blender, and take it out again."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any

import bpy

from .. import operators, panels
from ..panels import main
from . import drag_overlay, drag_tool, overlay, properties
from .settings_properties import pointer_to


def _modules_of(package: ModuleType) -> list[ModuleType]:
    found = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return [importlib.import_module(module.name) for module in found]


def _gathered(name: str) -> list[Any]:
    return [each for module in _MODULES for each in getattr(module, name, ())]


def _parents_first(classes: list[Any]) -> list[Any]:
    """Blender refuses a panel whose parent is not registered yet."""
    by_name = {each.__name__: each for each in classes}

    def depth(each: Any) -> int:
        parent = by_name.get(getattr(each, "bl_parent_id", ""))
        return depth(parent) + 1 if parent else 0

    return sorted(by_name.values(), key=depth)


# Each module may list its `CLASSES`, its `POINTERS` as (owner, attribute, property group), and its
# `MENU_ENTRIES` as (menu, draw function).
_MODULES = dict.fromkeys([properties, *_modules_of(operators), main, *_modules_of(panels)])
_CLASSES = _parents_first(_gathered("CLASSES"))
_POINTERS = [
    (bpy.types.Scene, "facewright", properties.FACEWRIGHT_PG_options),
    (bpy.types.WindowManager, "facewright", properties.FACEWRIGHT_PG_session),
    *_gathered("POINTERS"),
]
_MENU_ENTRIES = _gathered("MENU_ENTRIES")
_VIEW_FEATURES = (overlay, drag_overlay, drag_tool)

_commands: list[Any] = []  # empty while the add-on is not registered


def register() -> None:
    if _commands:
        return
    for each in _CLASSES:
        bpy.utils.register_class(each)
    for owner, attribute, group in _POINTERS:
        setattr(owner, attribute, pointer_to(group))
    for menu, draw in _MENU_ENTRIES:
        menu.append(draw)
    for each in _VIEW_FEATURES:
        each.add()
    add_command: Any = bpy.utils.register_cli_command  # its type stub has no return value
    _commands.append(add_command("facewright", _run_command))


def unregister() -> None:
    if not _commands:
        return
    bpy.utils.unregister_cli_command(_commands.pop())
    for each in _VIEW_FEATURES:
        each.remove()
    for menu, draw in _MENU_ENTRIES:
        menu.remove(draw)
    for owner, attribute, _ in _POINTERS:
        delattr(owner, attribute)
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)


def _run_command(argv: list[str]) -> int:
    from ..pipeline.cli import main as run

    return run(argv)
