"""Transitions: using them, training the model, and testing it."""

from typing import Any

from bpy.types import Context

from ..facial_addon.properties import current_face
from ..facial_addon.scene.transition_record import case_count, model_summary, trial_summary
from ..facial_addon.transition_properties import transitions_of
from .base import FacePanel, fields, form_column, paragraph

TRAINING_FIELDS = ("rounds", "longest", "retime", "mirror", "seed")
TESTING_FIELDS = ("scenarios", "shortest", "longest", "joins", "seed")


class FACEWRIGHT_PT_transitions(FacePanel):
    bl_label = "Transitions"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        face: Any = current_face(context)
        buttons = layout.column(align=True)
        buttons.operator("facewright.fill_between_keys", icon="IPO_BEZIER")
        buttons.operator("facewright.bridge_frames", icon="IPO_EASE_IN_OUT")
        buttons.operator("facewright.join_clips", icon="NLA")
        paragraph(
            layout, context, model_summary(face) or "No model yet, so these are plain blends."
        )
        row = layout.row(align=True)
        row.operator("facewright.train_transitions")
        row.operator("facewright.load_transition_model", text="", icon="IMPORT")
        row.operator("facewright.save_transition_model", text="", icon="EXPORT")
        if count := case_count(face):
            row = layout.row()
            row.label(text=f"Added stretches: {count}")
            row.operator("facewright.clear_transition_cases", text="", icon="X")


class FACEWRIGHT_PT_transition_training(FacePanel):
    bl_label = "Training"

    def draw(self, context: Context) -> None:
        fields(self.layout, transitions_of(context).training, TRAINING_FIELDS)


class FACEWRIGHT_PT_transition_test(FacePanel):
    bl_label = "Test"

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        face: Any = current_face(context)
        layout.operator("facewright.test_transitions", icon="CHECKMARK")
        options = transitions_of(context)
        fields(layout, options.testing, TESTING_FIELDS)
        if summary := trial_summary(face):
            paragraph(layout, context, summary)
            form_column(layout).prop(options, "scenario")
            row = layout.row(align=True)
            row.operator("facewright.replay_transition", icon="PLAY")
            row.operator("facewright.add_transition_case")


CLASSES = (
    FACEWRIGHT_PT_transitions,
    FACEWRIGHT_PT_transition_training,
    FACEWRIGHT_PT_transition_test,
)
