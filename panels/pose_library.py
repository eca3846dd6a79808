"""The pose library: a grid of pictures, and the chosen pose's dials."""

import math
from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ..core.rig.places import DIALS
from ..facial_addon import pose_properties
from ..facial_addon.drag_properties import posed_face
from ..facial_addon.scene.pose_dialing import dialed_poses, present_dialing
from ..facial_addon.scene.pose_store import StoredPose, chosen_pose, stored_poses
from ..facial_addon.slider_properties import sliders_to_draw
from .base import FacePanel, paragraph

_UNIT, _MARGINS = 20, 52  # pixels at interface scale 1
_NARROWEST_TILE = 3.4  # units
_ROWS = 4  # of a page
# As one sees the face from the front, so its right is on the left.
_DIAL_ROWS = (
    {"brows": "Brows"},
    {"right_eye": "Eye R", "left_eye": "Eye L"},
    {"nose": "Nose"},
    {"right_mouth": "Mouth R", "left_mouth": "Mouth L"},
    {"jaw": "Jaw"},
)


class FACEWRIGHT_MT_pose_library(bpy.types.Menu):
    bl_label = "Pose Library"

    def draw(self, context: Context) -> None:
        self.layout.operator("facewright.add_starter_poses", icon="ASSET_MANAGER")
        self.layout.operator("facewright.render_pose_pictures", icon="RENDER_STILL")
        self.layout.separator()
        self.layout.operator("facewright.import_poses", text="Import Poses...", icon="IMPORT")
        self.layout.operator("facewright.export_poses", text="Export Poses...", icon="EXPORT")


class FACEWRIGHT_PT_pose_library(FacePanel):
    bl_label = "Pose Library"

    def draw(self, context: Context) -> None:
        if face := posed_face(context):
            _draw(self.layout, context, face)


def _draw(layout: UILayout, context: Context, face: Object) -> None:
    poses, chosen = stored_poses(face), chosen_pose(face)
    top = layout.row(align=True)
    top.operator("facewright.save_pose", icon="ADD")
    top.menu("FACEWRIGHT_MT_pose_library", text="", icon="DOWNARROW_HLT")
    if not poses:
        layout.operator("facewright.add_starter_poses", icon="ASSET_MANAGER")
        return
    sliders_to_draw(context, face)  # keeps the list that the dials use up to date
    options, dialed = context.scene.facewright_poses, dialed_poses(face)
    room = (context.region.width / context.preferences.system.ui_scale - _MARGINS) / _UNIT
    columns = max(int(room / _NARROWEST_TILE), 1)
    pages = math.ceil(len(poses) / (columns * _ROWS))
    start = (min(options.page, pages) - 1) * columns * _ROWS
    shown = poses[start : start + columns * _ROWS]
    grid = layout.grid_flow(row_major=True, columns=columns, even_columns=True, align=True)
    for pose in shown:
        is_chosen = chosen is not None and pose.name == chosen.name
        _draw_tile(grid.column(align=True), pose, room / columns, is_chosen, pose.name in dialed)
    for _ in range(columns - len(shown)):
        grid.label()
    if pages > 1:
        layout.prop(options, "page", text=f"Page (of {pages})")
    if chosen:
        pose_properties.drawn[:] = [present_dialing(chosen, dialed)]
        _draw_dials(layout.box(), options, chosen.name)
    else:
        paragraph(layout, context, "Click a picture to dial it in.")


def _draw_tile(tile: UILayout, pose: StoredPose, size: float, chosen: bool, dialed: bool) -> None:
    if icon := pose_properties.picture_icon(pose):
        # A button cannot show a large icon. This one takes no room, so the picture lies over it.
        under = tile.column(align=True)
        under.ui_units_y = 0.001
        button = under.column(align=True)
        button.scale_y = size
        button.operator("facewright.choose_pose", text="", depress=chosen).name = pose.name
        tile.template_icon(icon, scale=size)
    mark: Any = "LAYER_ACTIVE" if dialed else "NONE"
    tile.operator(
        "facewright.choose_pose", text=pose.name, icon=mark, depress=chosen, translate=False
    ).name = pose.name


def _draw_dials(box: UILayout, options: Any, name: str) -> None:
    title = box.row(align=True)
    title.label(text=name, translate=False)
    icons: Any = {"rename": "GREASEPENCIL", "update": "FILE_REFRESH", "remove": "TRASH"}
    for verb, icon in icons.items():
        title.operator(f"facewright.{verb}_pose", text="", icon=icon, emboss=False).name = name
    box.row().prop(options, "mode", expand=True)
    line = box.row(align=True)
    line.prop(options, "amount")
    for icon, value in (("CHECKMARK", 1.0), ("X", 0.0)):
        button = line.operator("facewright.dial_pose", text="", icon=icon)  # type: ignore[arg-type]
        for dial in ("amount", *DIALS):
            setattr(button, dial, value)
    dials = box.column(align=True)
    for labels in _DIAL_ROWS:
        line = dials.row(align=True)
        for dial, label in labels.items():
            line.prop(options, dial, text=label)
    box.prop(options, "use_range")
    if options.use_range:
        frames = box.column(align=True)
        line = frames.row(align=True)
        line.prop(options, "first")
        line.prop(options, "last")
        frames.prop(options, "fade")


CLASSES = (FACEWRIGHT_MT_pose_library, FACEWRIGHT_PT_pose_library)
