"""Testing a body's transitions, and replaying what a test finds."""

from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.motion.harness.scenarios import draw_scenarios
from ..core.motion.harness.trial import numbered
from ..core.progress import Steps
from ..facial_addon.body_properties import body_options
from ..facial_addon.scene import transition_record
from ..facial_addon.transition_properties import scenario_property
from ..formats.trial_file import layout_of
from .base import (
    LongOperator,
)
from .body_transitions import body_model, need_body, recordings_steps
from .transition_trial import TrialOperator


def need_test(context: Context) -> None:
    if not transition_record.trial_summary(need_body(context)):
        raise FacewrightError("There are no scenarios yet. Test the transitions first.")


class FACEWRIGHT_OT_test_body_transitions(TrialOperator):
    """Try thousands of transitions, and write a page of the worst"""

    bl_idname = "facewright.test_body_transitions"
    bl_label = "Test"
    needs = (need_body,)

    def suggested_name(self, context: Context) -> str:
        return "body_transitions.html"

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.body.body_trial import body_trial_steps

        armature, settings = need_body(context), self.prepare(context)
        models = {"model": model} if (model := body_model(context)) else {}
        recordings = yield from recordings_steps(self, context, model)
        trial = yield from body_trial_steps(recordings, models, settings)
        summary = self.publish(armature, trial, recordings, settings, bool(models))
        body_options(context).scenario = trial.scenarios[trial.worst_first()[0]].number
        return summary


class FACEWRIGHT_OT_replay_body_transition(LongOperator):
    """Play a scenario of the last test from the scene's first frame, in a new action"""

    bl_idname = "facewright.replay_body_transition"
    bl_label = "Replay"
    needs = (need_test,)

    scenario: scenario_property()

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.body_actions import replay_scenario

        armature, model = need_body(context), body_model(context)
        given = self if self.properties.is_property_set("scenario") else body_options(context)
        recordings = yield from recordings_steps(self, context, model)
        settings = transition_record.tested_settings(armature, layout_of(recordings))
        scenario = numbered(draw_scenarios(recordings, settings), given.scenario)
        replay_scenario(armature, model, recordings, scenario)
        return f"Scenario {scenario.number} plays from the first frame"


CLASSES = (FACEWRIGHT_OT_test_body_transitions, FACEWRIGHT_OT_replay_body_transition)
