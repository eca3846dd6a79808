"""Training a transition model, using it on the timeline, and testing it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..core.motion.harness.scenarios import Scenario, draw_scenarios
from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.harness.trial import numbered, recorded_stretches, replay
from ..core.motion.transitions.face_trial import face_trial_steps
from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.recordings import FaceRecordings, face_recordings
from ..core.motion.transitions.settings import TransitionSettings
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..facial_addon import transition_properties
from ..facial_addon.scene import transition_record as record
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.settings_properties import setting_values
from ..facial_addon.transition_properties import (
    duration_property,
    scenario_property,
    transitions_of,
)
from ..formats.transition_file import read_transition_model, write_transition_model
from ..formats.trial_file import layout_of
from .base import (
    BrowsingOperator,
    FacewrightOperator,
    FileOperator,
    LongOperator,
    given_frames,
    need_face,
)

if TYPE_CHECKING:
    from ..core.motion.transitions.workflow import Filled

_ONCE: Any = {"SKIP_SAVE"}


def need_model(context: Context) -> None:
    if not record.model_summary(need_face(context)):
        raise FacewrightError("This face has no transition model. Train or load one first.")


def need_test(context: Context) -> None:
    if not record.trial_summary(need_face(context)):
        raise FacewrightError("There are no scenarios yet. Test the transitions first.")


def library_clips(context: Context) -> tuple[list[ControlCurves], list[str]]:
    """Return the library's clips and their names, or the face's whole takes if it has none."""
    from ..facial_addon.scene.layers import solved_takes

    takes = solved_takes(need_face(context))
    if not takes:
        raise FacewrightError("There is nothing to learn from. Solve or import a take first.")
    return takes, [f"Take {number}" for number in range(1, len(takes) + 1)]


class FACEWRIGHT_OT_train_transitions(LongOperator):
    """Learn from the library how this face gets from one pose to another"""

    bl_idname = "facewright.train_transitions"
    bl_label = "Train"
    needs = (need_face,)

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.transitions.training import train_transitions_steps

        face = need_face(context)
        settings = TransitionSettings.from_mapping(setting_values(transitions_of(context).training))
        clips, cases = library_clips(context)[0], record.load_cases(face)
        model = yield from train_transitions_steps(clips, settings, cases)
        record.store_model(face, model)
        return model.summary()


class _Transition(FacewrightOperator):
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_face,)

    use_model: BoolProperty(
        name="Use Model", description="Otherwise make a plain blend", default=True, options=_ONCE
    )

    def model(self, context: Context) -> TransitionModel | None:
        return record.load_model(need_face(context)) if self.use_model else None

    def outcome(self, filled: "Filled") -> str:
        self.warn(filled.warnings)
        return filled.summary()


class _RangeTransition(_Transition):
    frame_start: IntProperty(name="From Frame", options=_ONCE)
    frame_end: IntProperty(name="To Frame", options=_ONCE)


class FACEWRIGHT_OT_fill_between_keys(_RangeTransition):
    """Add a layer that moves from each keyed pose to the next as the library's takes would"""

    bl_idname = "facewright.fill_between_keys"
    bl_label = "Fill Between Keys"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transition_layers import fill_keys

        self.frame_start, self.frame_end = frames = given_frames(self, context)
        return self.outcome(fill_keys(need_face(context), self.model(context), *frames))


class FACEWRIGHT_OT_bridge_frames(_RangeTransition):
    """Add a layer that replaces a range of frames, such as a cut or a glitch, by a transition"""

    bl_idname = "facewright.bridge_frames"
    bl_label = "Bridge Frames"

    def invoke(self, context: Context, event: Event) -> Any:
        self._choose_frames(context)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transition_layers import replace_frames

        self._choose_frames(context)
        frames = self.frame_start, self.frame_end
        return self.outcome(replace_frames(need_face(context), self.model(context), *frames))

    def _choose_frames(self, context: Context) -> None:
        """Default to the preview range, or else to half a second around the playhead."""
        scene = scene_in(context)
        reach = max(round(scene.render.fps / scene.render.fps_base / 4), 1)
        frames = scene.frame_current - reach, scene.frame_current + reach
        if scene.use_preview_range:
            frames = scene.frame_preview_start, scene.frame_preview_end
        for name, frame in zip(("frame_start", "frame_end"), frames, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)


def _search_clips(_: Any, context: Context, __: str) -> list[str]:
    try:
        return library_clips(context)[1]
    except FacewrightError:
        return []


class FACEWRIGHT_OT_join_clips(_Transition):
    """Add a layer that plays two clips from the playhead on, with a transition between them"""

    bl_idname = "facewright.join_clips"
    bl_label = "Join Clips"

    first: StringProperty(name="First", search=_search_clips)
    second: StringProperty(name="Second", search=_search_clips)
    duration: duration_property()

    def invoke(self, context: Context, event: Event) -> Any:
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        from ..core.motion.transitions.workflow import join_clips
        from ..core.settings import did_you_mean
        from ..facial_addon.scene.rig_cache import cached_rig

        clips, names = library_clips(context)
        for name in (self.first, self.second):
            if name not in names:
                hint = did_you_mean(name, names) or " Choose two from the library."
                raise FacewrightError(f"There is no clip '{name}'.{hint}")
        chosen = [clips[names.index(name)] for name in (self.first, self.second)]
        rig = cached_rig(need_face(context))
        filled = join_clips(chosen, self.model(context), self.duration, rig)
        _place(self, context, f"Joined Clips {scene_in(context).frame_current}", filled.curves)
        return self.outcome(filled)


class FACEWRIGHT_OT_test_transitions(BrowsingOperator):
    """Try thousands of transitions with and without the model, and write a page of the worst"""

    bl_idname = "facewright.test_transitions"
    bl_label = "Test"
    needs = (need_face,)

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=_ONCE)
    filter_glob: StringProperty(default="*.html", options={"HIDDEN"})
    against: StringProperty(
        name="Against", description="A model's file to compare with, instead of a plain blend"
    )

    def has_input(self, context: Context) -> bool:
        given, self.filepath = bool(self.filepath), self.filepath or "transitions.html"
        return given

    def steps(self, context: Context) -> Steps[str]:
        import bpy

        from ..pipeline.paths import check_output
        from ..pipeline.reports.page import write_page
        from ..pipeline.transition_page import SEEN_CLIPS, trial_page

        face, options = need_face(context), transitions_of(context)
        page = Path(bpy.path.abspath(self.filepath))
        check_output(page, "a page", [".html"], [])
        settings = HarnessSettings.from_mapping(setting_values(options.testing))
        models = {"model": model} if (model := record.load_model(face)) else {}
        if self.against:
            rival = Path(bpy.path.abspath(self.against))
            models[f"'{rival.name}'"] = read_transition_model(rival)
        recordings = face_recordings(*library_clips(context))
        trial = yield from face_trial_steps(recordings, models, settings)
        write_page(
            page, trial_page(trial, recordings.names, face.name, [SEEN_CLIPS] * bool(models))
        )
        faulty = ", ".join(f"{name} {row['Faulty']}" for name, row in trial.summary().items())
        summary = f"Faulty of {len(trial.scenarios)}: {faulty}"
        record.store_trial(face, settings, layout_of(recordings), summary)
        options.scenario = trial.scenarios[trial.worst_first()[0]].number
        if self.options.is_invoke and not bpy.app.background:
            bpy.ops.wm.path_open(filepath=str(page))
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


class FACEWRIGHT_OT_replay_transition(_OnScenario, _Transition):
    """Play a scenario of the last test from the playhead on, on a layer"""

    bl_idname = "facewright.replay_transition"
    bl_label = "Replay"
    needs = (need_test,)

    def run(self, context: Context) -> str:
        recordings, scenario = self.chosen(context)
        poses, _ = replay(recordings, scenario, recordings.method(self.model(context)))
        _place(self, context, "Transition Replay", recordings.curves(poses))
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


class FACEWRIGHT_OT_save_transition_model(FileOperator):
    """Write the face's transition model to a file"""

    bl_idname = "facewright.save_transition_model"
    bl_label = "Save Model"
    bl_options = set()
    needs = (need_model,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "transitions.npz"

    def run(self, context: Context) -> str:
        from ..pipeline.paths import check_output

        path, model = Path(self.path()), record.load_model(need_face(context))
        check_output(path, "a model", [".npz"], [])
        if model:
            write_transition_model(path, model)
        return f"Wrote '{path.name}'"


class FACEWRIGHT_OT_load_transition_model(FileOperator):
    """Give the face a transition model from a file"""

    bl_idname = "facewright.load_transition_model"
    bl_label = "Load Model"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.rig_cache import cached_rig

        face, model = need_face(context), read_transition_model(self.path())
        found = (model.columns_in(cached_rig(face).control_names) >= 0).sum()
        record.store_model(face, model)
        return f"{model.summary()}. '{face.name}' has {found} of the controls"


def _place(
    operator: FacewrightOperator, context: Context, layer: str, curves: ControlCurves
) -> None:
    from ..facial_addon.scene.transition_layers import place_curves

    face = need_face(context)
    if absent := place_curves(face, layer, curves, scene_in(context).frame_current):
        operator.warn(
            [f"'{face.name}' lacks {len(absent)} of the controls, such as '{absent[0]}'."]
        )


CLASSES = (
    *transition_properties.CLASSES,
    FACEWRIGHT_OT_train_transitions,
    FACEWRIGHT_OT_fill_between_keys,
    FACEWRIGHT_OT_bridge_frames,
    FACEWRIGHT_OT_join_clips,
    FACEWRIGHT_OT_test_transitions,
    FACEWRIGHT_OT_replay_transition,
    FACEWRIGHT_OT_add_transition_case,
    FACEWRIGHT_OT_clear_transition_cases,
    FACEWRIGHT_OT_save_transition_model,
    FACEWRIGHT_OT_load_transition_model,
)
POINTERS = transition_properties.POINTERS
