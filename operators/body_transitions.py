"""Training a body's transition model, and using it on an armature's action."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.motion.body.settings import MAX_DURATION, PATHS, BodyTransitionSettings
from ..core.motion.transitions.settings import DEFAULT_DURATION
from ..core.progress import Steps, portion
from ..core.settings import did_you_mean
from ..facial_addon import body_properties
from ..facial_addon.body_properties import body_options, current_body, model_summary
from ..facial_addon.settings_properties import setting_values
from .base import (
    DialogOperator,
    FacewrightOperator,
    FileOperator,
    LongOperator,
    PromptedOperator,
    SaveOperator,
)
from .transitions import BridgedFrames, RangeOperator

if TYPE_CHECKING:
    from ..core.motion.body.model import BodyModel
    from ..core.motion.body.recordings import BodyRecordings
    from ..core.motion.body.skeleton import BodyMotion
    from ..core.motion.body.workflow import Bridged

_ONCE: Any = {"SKIP_SAVE"}


def need_body(context: Context) -> Object:
    if not (armature := current_body(context)):
        raise FacewrightError("The active object is not an armature. Select the body.")
    if armature.mode == "EDIT":
        raise FacewrightError(f"'{armature.name}' is in Edit Mode. Leave it first.")
    return armature


def need_model(context: Context) -> None:
    if not model_summary(need_body(context)):
        raise FacewrightError("This body has no transition model. Train or load one first.")


def body_model(context: Context) -> "BodyModel | None":
    from ..facial_addon.scene.body_record import load_model

    return load_model(need_body(context))


def _takes(operator: FacewrightOperator, context: Context) -> Steps[dict[str, "BodyMotion"]]:
    from ..facial_addon.scene.body_actions import library_steps
    from ..pipeline.body_library import by_name, open_body_takes

    if path := body_options(context).takes:
        return by_name(open_body_takes([Path(bpy.path.abspath(path))]))
    takes, warnings = yield from portion(library_steps(need_body(context)), 0, 0)
    operator.warn(warnings)
    return takes


def recordings_steps(
    operator: FacewrightOperator, context: Context, model: "BodyModel | None"
) -> Steps["BodyRecordings"]:
    from ..core.motion.body.recordings import body_recordings

    takes = yield from _takes(operator, context)
    return body_recordings(takes, model.body if model else None)


def _check_fit(context: Context, skeleton: Any, what: str) -> None:
    from ..core.motion.body.poses import joints_in
    from ..facial_addon.scene.body_actions import rest_motion

    armature = need_body(context)
    joints_in(rest_motion(armature).skeleton, skeleton, f"'{armature.name}'", what)


def _path_property(default: str) -> Any:
    items = [(name.upper(), name.title(), meaning) for name, meaning in PATHS.items()]
    return EnumProperty(name="Root Path", items=items, default=default)


class FACEWRIGHT_OT_train_body_transitions(LongOperator):
    """Learn from the takes how this body gets from one pose to another"""

    bl_idname = "facewright.train_body_transitions"
    bl_label = "Train"
    needs = (need_body,)

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.body.training import train_body_steps
        from ..facial_addon.scene.body_record import store_model

        values = setting_values(body_options(context).training)
        recordings = yield from recordings_steps(self, context, None)
        _check_fit(context, recordings.bodies[0].skeleton, "the takes")
        model = yield from train_body_steps(recordings, BodyTransitionSettings.from_mapping(values))
        store_model(need_body(context), model)
        return model.summary()


class _Transition(FacewrightOperator):
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_body,)

    use_model: BoolProperty(
        name="Use Model", description="Otherwise make a plain blend", default=True, options=_ONCE
    )

    def make(self, armature: Object, model: "BodyModel | None") -> "Bridged":
        raise NotImplementedError

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.armature_motion import ignored_motion

        armature = need_body(context)
        made = self.make(armature, body_model(context) if self.use_model else None)
        self.warn([*made.warnings, *ignored_motion(armature)])
        return f"{made.summary()}, in the action '{armature.animation_data.action.name}'"


class FACEWRIGHT_OT_bridge_body_frames(BridgedFrames, RangeOperator, _Transition):
    """Replace a range of frames, such as a cut or a glitch, by a transition, in a new action"""

    bl_idname = "facewright.bridge_body_frames"
    bl_label = "Bridge Frames"

    root_path: _path_property("KEEP")

    def make(self, armature: Object, model: "BodyModel | None") -> "Bridged":
        from ..facial_addon.scene.body_actions import bridge_frames

        frames = self.frames(bpy.context)
        return bridge_frames(armature, model, *frames, self.root_path.lower())


class FACEWRIGHT_OT_fill_body_keys(_Transition):
    """Move from each keyed pose to the next as the takes would, in a new action"""

    bl_idname = "facewright.fill_body_keys"
    bl_label = "Fill Between Keys"

    root_path: _path_property("GUIDE")

    def make(self, armature: Object, model: "BodyModel | None") -> "Bridged":
        from ..facial_addon.scene.body_actions import fill_keys

        return fill_keys(armature, model, self.root_path.lower())


class FACEWRIGHT_OT_append_body_action(DialogOperator, _Transition):
    """Go on from the end of the body's action into another, in a new action"""

    bl_idname = "facewright.append_body_action"
    bl_label = "Append Action"

    action: StringProperty(
        name="Action",
        description="The action to go on into",
        search=lambda _, __, ___: bpy.data.actions.keys(),
    )
    duration: FloatProperty(
        name="Duration",
        description="Of the transition, in seconds",
        default=DEFAULT_DURATION,
        min=0.02,
        max=MAX_DURATION,
    )

    def make(self, armature: Object, model: "BodyModel | None") -> "Bridged":
        from ..facial_addon.scene.body_actions import append_action

        if self.action not in bpy.data.actions:
            hint = did_you_mean(self.action, bpy.data.actions.keys()) or " Choose one."
            raise FacewrightError(f"There is no action '{self.action}'.{hint}")
        return append_action(armature, model, bpy.data.actions[self.action], self.duration)


class FACEWRIGHT_OT_search_body_takes(RangeOperator, PromptedOperator):
    """Find the moments of the takes that move most like these frames, and make an action of each"""

    bl_idname = "facewright.search_body_takes"
    bl_label = "Find Similar"
    needs = (need_body,)

    frame_start: IntProperty(
        name="First Frame", description="Where the motion to look for begins", options=_ONCE
    )
    frame_end: IntProperty(
        name="Last Frame", description="Where it ends; the same frame for a pose", options=_ONCE
    )
    count: IntProperty(
        name="Results", description="The most actions to make", default=3, min=1, max=50
    )

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.body_actions import similar_steps

        frames = self.frames(context)
        takes = yield from _takes(self, context)
        names = yield from similar_steps(need_body(context), takes, *frames, self.count)
        if not names:
            raise FacewrightError("No other stretch is that long. Add takes, or give fewer frames.")
        return f"New actions, best first: {', '.join(names)}"


class FACEWRIGHT_OT_save_body_model(SaveOperator):
    """Write the body's transition model as .npz, or as .onnx for an engine"""

    bl_idname = "facewright.save_body_model"
    bl_label = "Save Model"
    needs = (need_model,)

    filter_glob: StringProperty(default="*.npz;*.onnx", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "body_transitions.npz"

    def run(self, context: Context) -> str:
        from ..formats.body_model_file import write_body_model
        from ..formats.onnx_file import write_onnx
        from ..pipeline.paths import check_output, extension

        path, writers = Path(self.path()), {".npz": write_body_model, ".onnx": write_onnx}
        check_output(path, "a model", list(writers), [])
        if model := body_model(context):
            writers[extension(path)](path, model)
        return f"Wrote '{path.name}'"


class FACEWRIGHT_OT_load_body_model(FileOperator):
    """Give the body a transition model from a file"""

    bl_idname = "facewright.load_body_model"
    bl_label = "Load Model"
    needs = (need_body,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.body_record import store_model
        from ..formats.body_model_file import read_body_model

        model = read_body_model(self.path())
        _check_fit(context, model.body.skeleton, "the model")
        store_model(need_body(context), model)
        return model.summary()


CLASSES = (
    *body_properties.CLASSES,
    FACEWRIGHT_OT_train_body_transitions,
    FACEWRIGHT_OT_bridge_body_frames,
    FACEWRIGHT_OT_fill_body_keys,
    FACEWRIGHT_OT_append_body_action,
    FACEWRIGHT_OT_search_body_takes,
    FACEWRIGHT_OT_save_body_model,
    FACEWRIGHT_OT_load_body_model,
)
POINTERS = body_properties.POINTERS
