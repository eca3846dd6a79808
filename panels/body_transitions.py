"""Body Transitions: using them, training the model, and testing it."""

from typing import Any

from bpy.types import Context

from ..facial_addon.body_properties import body_options, current_body, model_summary
from ..facial_addon.scene.transition_record import trial_summary
from ..facial_addon.transition_properties import transitions_of
from .base import SidebarPanel, fields, form_column, paragraph
from .transitions import TESTING_FIELDS, TRAINING_FIELDS


class FACEWRIGHT_PT_body_transitions(SidebarPanel):
    bl_label = "Body Transitions"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        if not (armature := current_body(context)):
            paragraph(layout, context, "Select a body's armature.")
            return
        buttons = layout.column(align=True)
        buttons.operator("facewright.append_body_action", icon="NLA")
        buttons.operator("facewright.bridge_body_frames", icon="IPO_EASE_IN_OUT")
        buttons.operator("facewright.fill_body_keys", icon="IPO_BEZIER")
        summary = model_summary(armature) or "No model yet, so these are plain blends."
        paragraph(layout, context, summary)
        form_column(layout).prop(body_options(context), "takes", placeholder="All actions")
        row = layout.row(align=True)
        row.operator("facewright.train_body_transitions")
        row.operator("facewright.load_body_model", text="", icon="IMPORT")
        row.operator("facewright.save_body_model", text="", icon="EXPORT")


class _BodyPanel(SidebarPanel):
    @classmethod
    def applies(cls, context: Context) -> bool:
        return current_body(context) is not None


class FACEWRIGHT_PT_body_clips(_BodyPanel):
    bl_label = "Clips"

    def draw(self, context: Context) -> None:
        layout, animation = self.layout, current_body(context).animation_data
        if animation:
            layout.prop(animation, "action", text="")
        if not (animation and animation.action):
            paragraph(layout, context, "Give the armature an action, or import a BVH file.")
            return
        layout.prop(animation.action, "use_frame_range", text="Use Only a Part")
        if animation.action.use_frame_range:
            row = layout.row(align=True)
            row.prop(animation.action, "frame_start", text="First")
            row.prop(animation.action, "frame_end", text="Last")
        layout.operator("facewright.search_body_takes", text="Find Similar...", icon="VIEWZOOM")


class FACEWRIGHT_PT_body_training(_BodyPanel):
    bl_label = "Training"

    def draw(self, context: Context) -> None:
        fields(self.layout, body_options(context).training, TRAINING_FIELDS)


class FACEWRIGHT_PT_body_test(_BodyPanel):
    bl_label = "Test"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        armature: Any = current_body(context)
        layout.operator("facewright.test_body_transitions", icon="CHECKMARK")
        fields(layout, transitions_of(context).testing, TESTING_FIELDS)
        if summary := trial_summary(armature):
            paragraph(layout, context, summary)
            form_column(layout).prop(body_options(context), "scenario")
            layout.operator("facewright.replay_body_transition", icon="PLAY")


CLASSES = (
    FACEWRIGHT_PT_body_transitions,
    FACEWRIGHT_PT_body_clips,
    FACEWRIGHT_PT_body_training,
    FACEWRIGHT_PT_body_test,
)
