"""Add everything to Blender, and take it out again."""

from typing import Any

import bpy

from ..operators import binding, markers, sample, solving, takes
from ..panels import main, marker_list, solve_options
from . import overlay, properties
from .settings_properties import pointer_to

_CLASSES = (
    *properties.CLASSES,
    *(each for module in (sample, takes, binding, markers, solving) for each in module.CLASSES),
    *(each for module in (main, marker_list, solve_options) for each in module.CLASSES),
)
_POINTERS: dict[Any, type] = {
    bpy.types.Scene: properties.FACEWRIGHT_PG_options,
    bpy.types.WindowManager: properties.FACEWRIGHT_PG_session,
}

_commands: list[Any] = []  # empty while the add-on is not registered


def register() -> None:
    if _commands:
        return
    for each in _CLASSES:
        bpy.utils.register_class(each)
    for owner, group in _POINTERS.items():
        owner.facewright = pointer_to(group)
    bpy.types.TOPBAR_MT_file_import.append(_draw_import_entry)
    overlay.add()
    add_command: Any = bpy.utils.register_cli_command  # its type stub has no return value
    _commands.append(add_command("facewright", _run_command))


def unregister() -> None:
    if not _commands:
        return
    bpy.utils.unregister_cli_command(_commands.pop())
    overlay.remove()
    bpy.types.TOPBAR_MT_file_import.remove(_draw_import_entry)
    for owner in _POINTERS:
        del owner.facewright
    for each in reversed(_CLASSES):
        bpy.utils.unregister_class(each)


def _draw_import_entry(menu: Any, _: bpy.types.Context) -> None:
    entry = menu.layout.operator("facewright.import_take", text="Facial Markers (.c3d/.trc)")
    entry.use = "SOLVE"


def _run_command(argv: list[str]) -> int:
    from ..pipeline.cli import main as run

    return run(argv)
