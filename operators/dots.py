"""Learn a face's painted dots, and track them into the scene's take."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..core.rig.face_rig import FaceRig
from ..core.vision.dots.settings import DotSettings
from ..facial_addon.dots_properties import GROUPS, FACEWRIGHT_PG_dots, dots_of, footage_of
from ..facial_addon.scene import dots_record
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.footage_record import remember_footage
from ..facial_addon.scene.rig_cache import cached_rig
from ..facial_addon.settings_properties import as_typed, setting_values
from .base import FileOperator, LongOperator, SaveOperator, need_face
from .takes import keep_take

if TYPE_CHECKING:
    from ..core.vision.dots.model import DotModel
    from ..core.vision.dots.training import TrainedDots
    from ..pipeline.shoot import SyncedShoot


def need_model(context: Context) -> None:
    if not dots_record.model_info(scene_in(context)):
        raise FacewrightError("There is no dot model. Train one, or load one.")


def scene_model(context: Context) -> "DotModel":
    from ..formats.dot_model_file import dot_model_from

    return dot_model_from(dots_record.model_arrays(scene_in(context)), "the scene's dot model")


def actor_rig(context: Context) -> FaceRig | None:
    return cached_rig(need_face(context)) if dots_of(context).use_head else None


def _store_model(context: Context, model: "DotModel", source: str) -> None:
    from ..formats.dot_model_file import dot_model_arrays

    dots_record.store_model_arrays(scene_in(context), dot_model_arrays(model), source)


def _opened(context: Context) -> "Steps[SyncedShoot]":
    from ..pipeline.shoot import open_shoot

    yield Progress(0, "Opening the footage")
    return open_shoot(footage_of(context), as_typed(dots_of(context).rate))


def _calibration(context: Context) -> str:
    path = dots_of(context).cameras
    return bpy.path.abspath(path) if path else ""


def _trained(
    context: Context, shoot: "SyncedShoot", earlier: "DotModel | None" = None
) -> "Steps[TrainedDots]":
    from ..pipeline.track_dots_shoot import train_steps

    settings = DotSettings.from_mapping(setting_values(dots_of(context).settings))
    return train_steps(shoot, _calibration(context), actor_rig(context), settings, earlier)


class FACEWRIGHT_OT_train_dots(LongOperator):
    """Learn the dots from the footage, which should show a range of expressions"""

    bl_idname = "facewright.train_dots"
    bl_label = "Train"
    needs = (footage_of,)

    carry_over: BoolProperty(
        name="Carry Over",
        description="Keep the names and the motion that the scene's model knows, for a new day",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        carry = "Learn a new day's dots, keeping the names and motion that the model knows"
        return carry if properties.carry_over else ""

    def steps(self, context: Context) -> Steps[str]:
        if self.carry_over:
            need_model(context)
        earlier = scene_model(context) if self.carry_over else None
        shoot = yield from _opened(context)
        trained = yield from _trained(context, shoot, earlier)
        _store_model(context, trained.model, shoot.recording.name)
        self.warn(shoot.warnings + trained.warnings)
        return trained.summary()


class FACEWRIGHT_OT_track_dots(LongOperator):
    """Track the dots into the scene's take. Without a model, first learn them from this footage"""

    bl_idname = "facewright.track_dots"
    bl_label = "Track Dots"
    needs = (footage_of,)

    def steps(self, context: Context) -> Steps[str]:
        from ..pipeline.track_dots import dots_steps, finished
        from ..pipeline.track_dots_shoot import model_for

        scene, trained = scene_in(context), None
        shoot = yield from _opened(context)
        if not dots_record.model_info(scene):
            trained = yield from portion(_trained(context, shoot), 0, 0.7)
        model = model_for(shoot, trained.model if trained else scene_model(context))
        tracking = dots_steps(shoot, model, actor_rig(context))
        tracks = yield from portion(tracking, 0.7 if trained else 0, 1)
        warnings = shoot.warnings + (trained.warnings if trained else ())
        tracked = finished(tracks, shoot.recording.name, shoot.start_timecode, warnings)
        if trained:
            _store_model(context, trained.model, shoot.recording.name)
        keep_take(context, tracked.take, "SOLVE")
        dots_record.store_tracks(scene, tracks, footage_of(context))
        remember_footage(scene, footage_of(context), _calibration(context))
        self.warn(tracked.warnings)
        return tracks.summary()


class FACEWRIGHT_OT_load_dot_model(FileOperator):
    """Read a dot model, in place of the scene's"""

    bl_idname = "facewright.load_dot_model"
    bl_label = "Load Dot Model"

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..formats.dot_model_file import read_dot_model

        model = read_dot_model(self.path())
        _store_model(context, model, Path(self.path()).name)
        return f"Loaded a model of {len(model.names)} dots"


class FACEWRIGHT_OT_save_dot_model(SaveOperator):
    """Write the dot model, for the day's other takes and for the command line"""

    bl_idname = "facewright.save_dot_model"
    bl_label = "Save Dot Model"
    needs = (need_model,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "dots.npz"

    def run(self, context: Context) -> str:
        from ..formats.dot_model_file import write_dot_model
        from ..pipeline.paths import check_output

        check_output(Path(self.path()), "a dot model", (".npz",), ())
        write_dot_model(self.path(), scene_model(context))
        return f"Saved the dot model to '{self.path()}'"


POINTERS = ((bpy.types.Scene, "facewright_dots", FACEWRIGHT_PG_dots),)
CLASSES = (
    *GROUPS,
    FACEWRIGHT_OT_train_dots,
    FACEWRIGHT_OT_track_dots,
    FACEWRIGHT_OT_load_dot_model,
    FACEWRIGHT_OT_save_dot_model,
)
