"""The choices of the Body Transitions panel, in `scene.facewright_body`."""

from typing import Any

from bpy.props import StringProperty
from bpy.types import Context, Object, PropertyGroup, Scene

from ..core.motion.body.settings import BodyTransitionSettings
from .scene.record import stored_record
from .settings_properties import PATH_OPTIONS, pointer_to, property_groups
from .transition_properties import scenario_property

MODEL_KEY = "body_transition_model"  # in an armature's record
(_TRAINING,) = property_groups(BodyTransitionSettings())


def body_options(context: Context) -> Any:
    return context.scene.facewright_body


def current_body(context: Context) -> Object | None:
    """Return the active armature, or the one that deforms the active mesh."""
    active = context.view_layer.objects.active
    return active if not active or active.type == "ARMATURE" else active.find_armature()


def model_summary(armature: Object) -> str:
    block = stored_record(armature, create=False).get(MODEL_KEY)
    return str(block["summary"]) if block else ""


class FACEWRIGHT_PG_body(PropertyGroup):
    takes: StringProperty(
        name="Takes",
        description="A folder of BVH files or a clip list; if empty, this file's actions",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    )
    training: pointer_to(_TRAINING)
    scenario: scenario_property()


CLASSES = (_TRAINING, FACEWRIGHT_PG_body)
POINTERS = ((Scene, "facewright_body", FACEWRIGHT_PG_body),)
