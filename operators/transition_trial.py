"""Testing transitions, and replaying or learning from what a test finds."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.motion.harness.scenarios import Scenario, draw_scenarios
from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.harness.trial import numbered, recorded_stretches, replay
from ..core.motion.transitions.face_trial import face_trial_steps
from ..core.motion.transitions.recordings import FaceRecordings, face_recordings
from ..core.progress import Steps
from ..facial_addon.scene import transition_record as record
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.settings_properties import setting_values
from ..facial_addon.transition_properties import (
    scenario_property,
    transitions_of,
)
from ..formats.transition_file import read_transition_model
from ..formats.trial_file import layout_of
from .base import (
    FacewrightOperator,
    PromptedOperator,
    SaveOperator,
    need_face,
)
from .transitions import TransitionOperator, library_clips


def need_test(context: Context) -> None:
    if not record.trial_summary(need_face(context)):
        raise FacewrightError("There are no scenarios yet. Test the transitions first.")


class TrialOperator(SaveOperator, PromptedOperator):
    """Tests a face's or a body's transitions, and writes a page of the worst."""

    bl_options = {"UNDO"}

    filter_glob: StringProperty(default="*.html", options={"HIDDEN"})

    def prepare(self, context: Context) -> HarnessSettings:
        from ..pipeline.paths import check_output

        check_output(Path(self.path()), "a page", [".html"], [])
        return HarnessSettings.from_mapping(setting_values(transitions_of(context).testing))

    def publish(
        self, owner: Object, trial: Any, recordings: Any, settings: HarnessSettings, trained: bool
    ) -> str:
        """Write the page, keep the test with its owner, and return its summary."""
        from ..pipeline.reports.page import write_page
        from ..pipeline.transition_page import SEEN_CLIPS, trial_page

        page = Path(self.path())
        write_page(page, trial_page(trial, recordings.names, owner.name, [SEEN_CLIPS] * trained))
        faulty = ", ".join(f"{name} {row['Faulty']}" for name, row in trial.summary().items())
        summary = f"Faulty of {len(trial.scenarios)}: {faulty}"
        record.store_trial(owner, settings, layout_of(recordings), summary)
        if self.options.is_invoke and not bpy.app.background:
            bpy.ops.wm.path_open(filepath=str(page))
        return summary


class FACEWRIGHT_OT_test_transitions(TrialOperator):
    """Try thousands of transitions with and without the model, and write a page of the worst"""

    bl_idname = "facewright.test_transitions"
    bl_label = "Test"
    needs = (need_face,)

    against: StringProperty(
        name="Against", description="A model's file to compare with, instead of a plain blend"
    )

    def suggested_name(self, context: Context) -> str:
        return "transitions.html"

    def steps(self, context: Context) -> Steps[str]:
        face, settings = need_face(context), self.prepare(context)
        models = {"model": model} if (model := record.load_model(face)) else {}
        if self.against:
            rival = Path(bpy.path.abspath(self.against))
            models[f"'{rival.name}'"] = read_transition_model(rival)
        recordings = face_recordings(*library_clips(context))
        trial = yield from face_trial_steps(recordings, models, settings)
        summary = self.publish(face, trial, recordings, settings, bool(models))
        transitions_of(context).scenario = trial.scenarios[trial.worst_first()[0]].number
        return summary


class _OnScenario:
    scenario: scenario_property()
    properties: Any

    def chosen(self, context: Context) -> tuple[FaceRecordings, Scenario]:
        recordings = face_recordings(*library_clips(context))
        settings = record.tested_settings(need_face(context), layout_of(recordings))
        if not self.properties.is_property_set("scenario"):
            self.scenario = transitions_of(context).scenario
        return recordings, numbered(draw_scenarios(recordings, settings), self.scenario)


class FACEWRIGHT_OT_replay_transition(_OnScenario, TransitionOperator):
    """Play a scenario of the last test from the playhead on, on a layer"""

    bl_idname = "facewright.replay_transition"
    bl_label = "Replay"
    needs = (need_test,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transition_layers import place_curves

        recordings, scenario = self.chosen(context)
        poses, _ = replay(recordings, scenario, recordings.method(self.model(context)))
        frame = scene_in(context).frame_current
        place_curves(need_face(context), "Transition Replay", recordings.curves(poses), frame)
        return f"Scenario {scenario.number} plays from this frame, on the layer 'Transition Replay'"


class FACEWRIGHT_OT_add_transition_case(_OnScenario, FacewrightOperator):
    """Give the recorded frames of a scenario extra weight in the next training"""

    bl_idname = "facewright.add_transition_case"
    bl_label = "Add to Training"
    needs = (need_test,)

    def run(self, context: Context) -> str:
        recordings, scenario = self.chosen(context)
        stretches = recorded_stretches(recordings, scenario)
        record.add_cases(need_face(context), [recordings.curves(each) for each in stretches])
        return f"Added scenario {scenario.number}. Train again to learn from it"


class FACEWRIGHT_OT_clear_transition_cases(FacewrightOperator):
    """Forget the scenarios that were added to the training"""

    bl_idname = "facewright.clear_transition_cases"
    bl_label = "Clear Added Cases"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        record.clear_cases(need_face(context))
        return "The next training uses the library alone"


CLASSES = (
    FACEWRIGHT_OT_test_transitions,
    FACEWRIGHT_OT_replay_transition,
    FACEWRIGHT_OT_add_transition_case,
    FACEWRIGHT_OT_clear_transition_cases,
)
