"""The toolbar entries of the drag tool."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, UILayout, WorkSpaceTool

from .drag_properties import TOOL, drag_options, draw_options

_CLICK = {"type": "LEFTMOUSE", "value": "PRESS"}
_KEYMAP = (
    ("facewright.drag_point", _CLICK, None),
    ("facewright.drag_point", _CLICK | {"shift": True}, None),
    ("facewright.click_pin", _CLICK | {"ctrl": True}, {"properties": [("switch", False)]}),
    (
        "facewright.click_pin",
        _CLICK | {"ctrl": True, "shift": True},
        {"properties": [("switch", True)]},
    ),
    ("view3d.select_box", {"type": "LEFTMOUSE", "value": "CLICK_DRAG"}, None),
    ("facewright.hover_face", {"type": "MOUSEMOVE", "value": "ANY", "any": True}, None),
)


def _draw_settings(context: Context, layout: UILayout, _tool: Any) -> None:
    draw_options(layout, drag_options(context), wide=context.region.type == "TOOL_HEADER")


def _tool_for(mode: str) -> Any:
    class DragTool(WorkSpaceTool):
        bl_space_type = "VIEW_3D"
        bl_context_mode = mode
        bl_idname = TOOL
        bl_label = "Drag Face"
        bl_description = (
            "Pull any point of the face, and its sliders follow.\n"
            "Ctrl-click adds or removes a pin. Ctrl-Shift-click switches whether it holds"
        )
        bl_icon = str(Path(__file__).with_suffix(""))  # Blender adds ".dat"
        bl_keymap = _KEYMAP
        draw_settings = staticmethod(_draw_settings)

    return DragTool


_TOOLS = [_tool_for(mode) for mode in ("OBJECT", "POSE")]


def add() -> None:
    for tool in _TOOLS:
        bpy.utils.register_tool(tool, separator=True)


def remove() -> None:
    # A workspace would otherwise keep a tool that no longer exists, and clicks would do nothing.
    for workspace in bpy.data.workspaces:
        for tool in (each for each in workspace.tools if each.idname == TOOL):
            tool.idname = "builtin.select_box"
            tool.refresh_from_context()
    for tool in _TOOLS:
        bpy.utils.unregister_tool(tool)
