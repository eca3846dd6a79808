"""Pose correctives, the residual layer and secondary motion."""

import json
from functools import lru_cache
from typing import Any

from bpy.types import Context

from ..facial_addon.overlay_face import overlay_face
from ..facial_addon.properties import current_face
from ..facial_addon.scene.correctives import sculpt_copies
from ..facial_addon.scene.overlay_hubs import SETTINGS
from ..facial_addon.scene.overlay_keys import POSES, RESIDUAL, SECONDARY, overlay_record
from ..facial_addon.scene.pose_corrective_inputs import input_name, is_slider
from .base import SidebarPanel, paragraph

_parsed = lru_cache(maxsize=1)(json.loads)


class _OverlayPanel(SidebarPanel):
    kind = ""

    @classmethod
    def applies(cls, context: Context) -> bool:
        return overlay_face(context) is not None

    def draw(self, context: Context) -> None:
        face: Any = overlay_face(context)
        self.draw_record(context, face, overlay_record(face, self.kind))

    def draw_record(self, context: Context, face: Any, record: Any) -> None:
        raise NotImplementedError

    def draw_setting(self, face: Any, label: str) -> None:
        if SETTINGS[self.kind].name in face:
            row = self.layout.row()
            row.use_property_split = True
            row.prop(face, SETTINGS[self.kind].path, text=label, slider=True)


class _LayerPanel(_OverlayPanel):
    purpose = bake = clear = ""

    @classmethod
    def applies(cls, context: Context) -> bool:
        return current_face(context) is not None

    def draw_record(self, context: Context, face: Any, record: Any) -> None:
        if record is None:
            paragraph(self.layout, context, self.purpose)
            self.layout.operator(self.bake, icon="ADD")
            return
        self.draw_setting(face, "Strength")
        made = f"{record['shapes']} shapes, within {1000 * record['error']:.3f} mm"
        paragraph(self.layout, context, made)
        if record.get("outdated"):
            paragraph(self.layout, context, "Out of date: the take or the rig changed.", "ERROR")
        row = self.layout.row(align=True)
        row.operator(self.bake, text="Update", icon="FILE_REFRESH")
        row.operator(self.clear, text="", icon="X")


class FACEWRIGHT_PT_pose_correctives(_OverlayPanel):
    bl_label = "Pose Correctives"
    kind = POSES

    def draw_record(self, context: Context, face: Any, record: Any) -> None:
        layout: Any = self.layout
        row = layout.row(align=True)
        if sculpt_copies(face):
            row.operator("facewright.add_pose_example", icon="CHECKMARK")
            row.operator("facewright.discard_sculpt", text="", icon="X")
            return
        row.operator("facewright.sculpt_pose_example", icon="SCULPTMODE_HLT")
        row.operator("facewright.add_pose_example", text="", icon="OBJECT_DATA")
        row.operator("facewright.add_pose_key", text="", icon="SHAPEKEY_DATA")
        layout.operator("facewright.train_pose_correctives")
        stored = _parsed(record["json"]) if record else {"examples": [], "inputs": []}
        if record:
            self.draw_setting(face, "Reach")
            row = layout.row(align=True)
            for option, label in (("normalize", "Normalize"), ("auto_scale", "Scale Inputs")):
                button = row.operator(
                    "facewright.set_pose_options", text=label, depress=stored[option]
                )
                setattr(button, option, not stored[option])
            self._draw_examples([each["name"] for each in stored["examples"]])
        self._draw_inputs(stored["inputs"])

    def _draw_examples(self, names: list[str]) -> None:
        layout: Any = self.layout
        header, body = layout.panel("facewright_pose_examples")
        header.label(text=f"Examples ({len(names)})")
        header.operator(
            "facewright.remove_pose_example", text="", icon="TRASH", emboss=False
        ).all = True
        column = body and body.column(align=True)
        for name in names if body else ():
            row = column.row(align=True)
            row.operator("facewright.go_to_pose_example", text=name, translate=False).name = name
            row.operator("facewright.remove_pose_example", text="", icon="X").name = name

    def _draw_inputs(self, keys: list[str]) -> None:
        layout: Any = self.layout
        header, body = layout.panel("facewright_pose_inputs", default_closed=True)
        header.label(text=f"Inputs ({len(keys)})")
        header.operator("facewright.add_pose_input", text="", icon="ADD", emboss=False)
        column = body and body.column(align=True)
        for key in keys if body else ():
            row, name = column.row(), input_name(key)
            icon = "SHAPEKEY_DATA" if is_slider(key) else "BONE_DATA"
            row.label(text=name, icon=icon, translate=False)
            row.operator(
                "facewright.remove_pose_input", text="", icon="X", emboss=False
            ).name = name


class FACEWRIGHT_PT_residual_layer(_LayerPanel):
    bl_label = "Residual Layer"
    kind = RESIDUAL
    purpose = "Keep what the sliders miss of the capture."
    bake, clear = "facewright.bake_residual", "facewright.remove_residual"


class FACEWRIGHT_PT_secondary_motion(_LayerPanel):
    bl_label = "Secondary Motion"
    kind = SECONDARY
    purpose = "Let the flesh lag and jiggle as the head moves."
    bake, clear = "facewright.bake_secondary", "facewright.remove_secondary"


CLASSES = (
    FACEWRIGHT_PT_pose_correctives,
    FACEWRIGHT_PT_residual_layer,
    FACEWRIGHT_PT_secondary_motion,
)
