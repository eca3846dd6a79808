"""Training a transition model, and using it on the timeline."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..core.errors import FacewrightError
from ..core.motion.renaming import on_controls
from ..core.motion.transitions.model import TransitionModel
from ..core.motion.transitions.settings import TransitionSettings
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..core.settings import did_you_mean
from ..facial_addon import transition_properties
from ..facial_addon.library_properties import library_of, listed_clips
from ..facial_addon.library_session import scene_library
from ..facial_addon.scene import transition_record as record
from ..facial_addon.scene.controls import control_names
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.timing import Timing
from ..facial_addon.settings_properties import setting_values
from ..facial_addon.transition_properties import (
    duration_property,
    transitions_of,
)
from ..formats.library_files import clip_names
from ..formats.transition_file import read_transition_model, write_transition_model
from .base import (
    DialogOperator,
    FacewrightOperator,
    FileOperator,
    LongOperator,
    SaveOperator,
    given_frames,
    need_face,
)

if TYPE_CHECKING:
    from ..core.motion.transitions.workflow import Filled

_ONCE: Any = {"SKIP_SAVE"}


def need_model(context: Context) -> None:
    if not record.model_summary(need_face(context)):
        raise FacewrightError("This face has no transition model. Train or load one first.")


def library_clips(context: Context) -> tuple[list[ControlCurves], list[str]]:
    """Return the curves of the library's marked clips on the face's controls, and their names."""
    library, controls = scene_library(context), control_names(need_face(context))
    named = clip_names(library.marked()).items()
    clips = {name: on_controls(library.curves(clip), controls) for name, clip in named}
    clips = {name: curves for name, curves in clips.items() if curves.names}
    if not clips:
        raise FacewrightError("There is nothing to learn from. Solve or import a take first.")
    return list(clips.values()), list(clips)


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


class TransitionOperator(FacewrightOperator):
    bl_options = {"REGISTER", "UNDO"}
    needs: tuple[Any, ...] = (need_face,)

    use_model: BoolProperty(
        name="Use Model", description="Otherwise make a plain blend", default=True, options=_ONCE
    )

    def model(self, context: Context) -> TransitionModel | None:
        return record.load_model(need_face(context)) if self.use_model else None

    def outcome(self, filled: "Filled") -> str:
        self.warn(filled.warnings)
        return filled.summary()


class BridgedFrames:
    frame_start: IntProperty(
        name="From Frame", description="The frame that the transition leaves from", options=_ONCE
    )
    frame_end: IntProperty(
        name="To Frame", description="The frame that it arrives at", options=_ONCE
    )


class RangeOperator(DialogOperator):
    """Asks for `frame_start` and `frame_end`, which a subclass declares."""

    def frames(self, context: Context) -> tuple[int, int]:
        """Default a range to the preview range, or else to half a second around the playhead."""
        scene = scene_in(context)
        reach = max(round(Timing.of(scene).fps / 4), 1)
        frames = scene.frame_current - reach, scene.frame_current + reach
        if scene.use_preview_range:
            frames = scene.frame_preview_start, scene.frame_preview_end
        for name, frame in zip(("frame_start", "frame_end"), frames, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)
        first, last = self.given("frame_start", "frame_end").values()
        return first, last

    def invoke(self, context: Context, event: Event) -> Any:
        self.frames(context)
        return super().invoke(context, event)


class FACEWRIGHT_OT_fill_between_keys(BridgedFrames, TransitionOperator):
    """Add a layer that moves from each keyed pose to the next as the library's takes would"""

    bl_idname = "facewright.fill_between_keys"
    bl_label = "Fill Between Keys"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transition_layers import fill_keys

        self.frame_start, self.frame_end = frames = given_frames(self, context)
        return self.outcome(fill_keys(need_face(context), self.model(context), *frames))


class FACEWRIGHT_OT_bridge_frames(BridgedFrames, RangeOperator, TransitionOperator):
    """Add a layer that replaces a range of frames, such as a cut or a glitch, by a transition"""

    bl_idname = "facewright.bridge_frames"
    bl_label = "Bridge Frames"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.transition_layers import replace_frames

        frames = self.frames(context)
        return self.outcome(replace_frames(need_face(context), self.model(context), *frames))


def _search_clips(_: Any, context: Context, __: str) -> list[str]:
    try:
        return list(clip_names(listed_clips(context)) or scene_library(context).takes)
    except FacewrightError:
        return []


def _named_curves(context: Context, names: Sequence[str]) -> list[ControlCurves]:
    """Return clips of the scene's list, or whole takes."""
    library = scene_library(context)
    clips = clip_names(library.clips)
    for name in names:
        if name not in clips and name not in library.takes:
            hint = did_you_mean(name, [*clips, *library.takes]) or " Choose two from the library."
            raise FacewrightError(f"There is no clip or take '{name}'.{hint}")
    return [library.curves(clips[name]) if name in clips else library.takes[name] for name in names]


class FACEWRIGHT_OT_join_clips(TransitionOperator):
    """Add a layer that plays two clips from the playhead on, with a transition between them"""

    bl_idname = "facewright.join_clips"
    bl_label = "Join Clips"

    first: StringProperty(name="First", description="The clip to start with", search=_search_clips)
    second: StringProperty(
        name="Second", description="The clip to go on into", search=_search_clips
    )
    duration: duration_property()

    def invoke(self, context: Context, event: Event) -> Any:
        if names := _search_clips(self, context, ""):
            active = library_of(context).active_clip
            self.first, self.second = (names[(active + ahead) % len(names)] for ahead in (0, 1))
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        from ..core.motion.transitions.workflow import join_clips
        from ..facial_addon.scene.rig_cache import cached_rig
        from ..facial_addon.scene.transition_layers import place_curves

        chosen = _named_curves(context, (self.first, self.second))
        rig = cached_rig(need_face(context))
        filled = join_clips(chosen, self.model(context), self.duration, rig)
        frame = scene_in(context).frame_current
        place_curves(need_face(context), f"Joined Clips {frame}", filled.curves, frame)
        return self.outcome(filled)


class FACEWRIGHT_OT_save_transition_model(SaveOperator):
    """Write the face's transition model to a file"""

    bl_idname = "facewright.save_transition_model"
    bl_label = "Save Model"
    needs = (need_model,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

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


CLASSES = (
    *transition_properties.CLASSES,
    FACEWRIGHT_OT_train_transitions,
    FACEWRIGHT_OT_fill_between_keys,
    FACEWRIGHT_OT_bridge_frames,
    FACEWRIGHT_OT_join_clips,
    FACEWRIGHT_OT_save_transition_model,
    FACEWRIGHT_OT_load_transition_model,
)
POINTERS = transition_properties.POINTERS
