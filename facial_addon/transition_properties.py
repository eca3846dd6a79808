"""The choices of the Transitions panel, in `scene.facewright_transitions`."""

from typing import Any

from bpy.props import FloatProperty, IntProperty
from bpy.types import Context, PropertyGroup, Scene

from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.transitions.settings import DEFAULT_DURATION, MAX_DURATION, TransitionSettings
from .settings_properties import pointer_to, property_groups

(_TRAINING,) = property_groups(TransitionSettings())
(_TESTING,) = property_groups(HarnessSettings())


def transitions_of(context: Context) -> Any:
    return context.scene.facewright_transitions


def duration_property() -> Any:
    return FloatProperty(
        name="Duration",
        description="Of each transition between two clips, in seconds",
        default=DEFAULT_DURATION,
        min=0.02,
        max=MAX_DURATION,
        soft_max=2,
        options={"SKIP_SAVE"},
    )


def scenario_property() -> Any:
    return IntProperty(
        name="Scenario",
        description="Its number on the test's page. A test leaves its worst one here",
        default=1,
        min=1,
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_PG_transitions(PropertyGroup):
    training: pointer_to(_TRAINING)
    testing: pointer_to(_TESTING)
    scenario: scenario_property()


CLASSES = (_TRAINING, _TESTING, FACEWRIGHT_PG_transitions)
POINTERS = ((Scene, "facewright_transitions", FACEWRIGHT_PG_transitions),)
