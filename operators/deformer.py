"""Train a head's deformer, play a take through it, and read and write its model file."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..facial_addon import deformer_properties
from ..facial_addon.deformer_properties import deformer_options, deformer_settings
from ..facial_addon.properties import current_take
from ..facial_addon.scan_properties import scan_options
from ..facial_addon.scene.deformer_rig_doubling import doubled_motion
from ..facial_addon.scene.deformer_rig_parts import has_rig, marker_armature
from ..facial_addon.scene.deformer_storage_info import (
    deformer_block,
    deformer_head,
    open_fix,
    why_out_of_date,
)
from ..facial_addon.scene.face_parts import has_shapes, scene_in
from ..facial_addon.scene.scans import scan_names
from ..facial_addon.scene.storage import is_same_marker_set
from ..facial_addon.scene.timing import Timing
from .base import FileOperator, LongOperator, PromptedOperator, SaveOperator, loaded_take, need_take


def need_scanned(context: Context) -> Object:
    head = deformer_head(context)
    if head is None or not scan_names(head):
        raise FacewrightError("There are no scans to train on. Load some first.")
    return head


def need_trained(context: Context) -> Object:
    head = deformer_head(context)
    if head is None or deformer_block(head) is None:
        raise FacewrightError("There is no deformer. Train or import one first.")
    return head


def need_no_fix(context: Context) -> None:
    if (head := deformer_head(context)) and (fix := open_fix(head)):
        raise FacewrightError(f"'{fix.name}' is still open. Add it or discard it first.")


def staleness(head: Object) -> list[str]:
    return [f"{reason} Train again."] if (reason := why_out_of_date(head)) else []


def key_on_rig(head: Object, times: Any, markers: Any, name: str, head_motion: Any = None) -> str:
    """Key a new action, building the rig if need be, and return what to tell the user."""
    from ..facial_addon.scene.deformer_rig import build_rig, key_markers
    from ..facial_addon.scene.deformer_storage import load_deformer

    if not has_rig(head):
        build_rig(head, load_deformer(head).deformer)
    animation, scene = marker_armature(head).animation_data, scene_in(bpy.context)
    earlier = animation and animation.action
    action = key_markers(head, times, markers, name, head_motion)
    scene.frame_end = max(scene.frame_end, int(Timing.of(scene).frames(times)[-1]))
    return f"Keyed '{action.name}'." + (f" '{earlier.name}' is kept." if earlier else "")


class FACEWRIGHT_OT_train_deformer(LongOperator):
    """Learn from the scans how markers move the whole face, and build the marker rig"""

    bl_idname = "facewright.train_deformer"
    bl_label = "Train"
    needs = (need_scanned, need_no_fix)

    sliders: BoolProperty(
        name="Sliders Too",
        description="Also give the head's sliders, if it has any, the scans' detail",
        options={"SKIP_SAVE"},
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the scans")
        from ..core.deform.upres import layout_warnings
        from ..facial_addon.scene import deformer_storage_training as training
        from ..facial_addon.scene.deformer_rig import check_buildable

        head, options = need_scanned(context), deformer_options(context)
        check_buildable(head)
        settings = deformer_settings(context)
        if kept := _model_to_keep(context, head):
            steps = training.retrain_steps(head, kept, settings)
        elif options.markers == "TAKE" or (options.markers == "AUTO" and current_take(context)):
            steps = training.train_steps(head, settings, loaded_take(context))
        else:
            steps = training.train_steps(head, settings, options.marker_count)
        model = yield from portion(steps, 0, 0.7)
        yield Progress(0.7, "Building the marker rig")
        more = ""
        if self.sliders and has_shapes(head):
            more = yield from portion(self._train_sliders(head), 0.7, 1)
        warnings: list[str] = []
        if not kept:
            warnings += layout_warnings(model.binding) if model.binding else ()
            warnings += _keys_warning(head)
        training.install(head, model)
        self.warn([*warnings, *model.deformer.warnings])
        return f"Trained {_described(head)}{more}"

    def _train_sliders(self, head: Object) -> Steps[str]:
        from ..facial_addon.scene.pose_corrective_scans import train_from_scans_steps

        try:
            trained = yield from train_from_scans_steps(head, head)
        except FacewrightError as error:
            self.warn([f"The sliders were not trained. {error}"])
            return ""
        self.warn(trained.warnings)
        return " The sliders now reach every scan."


class FACEWRIGHT_OT_upres_take(LongOperator):
    """Key the scene's marker take on the marker rig, as a new action"""

    bl_idname = "facewright.upres_take"
    bl_label = "Play Take"
    needs = (need_trained, need_take, need_no_fix)

    head_motion: BoolProperty(
        name="Head Motion", description="Key the head's motion on the Skull bone", default=True
    )

    def steps(self, context: Context) -> Steps[str]:
        from ..core.deform.upres import track_markers_steps
        from ..facial_addon.scene.deformer_storage import load_deformer
        from ..facial_addon.scene.sculpted_fixes_holes import store_holes, whole_frames

        head, take = need_trained(context), loaded_take(context)
        tracked = yield from portion(track_markers_steps(load_deformer(head), take), 0, 0.9)
        yield Progress(0.9, "Keying the markers")
        motion = tracked.head if self.head_motion else None
        message = key_on_rig(head, tracked.times, tracked.positions, take.name, motion)
        keyed = Timing.of(scene_in(context)).frames(tracked.times)
        frames = whole_frames(keyed[0], keyed[-1])
        columns = tracked.positions.reshape(len(keyed), -1).T
        markers = np.column_stack([np.interp(frames, keyed, each) for each in columns])
        holes = store_holes(head, frames, markers.reshape(len(frames), -1, 3))
        self.warn([*tracked.warnings, *staleness(head), *doubled_motion(head)])
        return f"{message} Holes in the pose space: {holes}."


class FACEWRIGHT_OT_import_deformer(FileOperator, PromptedOperator):
    """Read a model file with its scans, onto its neutral or a new head, and build the rig"""

    bl_idname = "facewright.import_deformer"
    bl_label = "Import Deformer"
    needs = (need_no_fix,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the model")
        from ..facial_addon.scene.deformer_storage_training import adopt
        from ..formats.model_file import read_model

        path, present = Path(self.path()), deformer_head(context)
        model = read_model(path)
        yield Progress(0.3, "Building the marker rig")
        warnings = _keys_warning(present) if present else []
        head = adopt(scene_in(context), present, model, path.stem)
        options = deformer_options(context)
        for name, value in deformer_block(head)["info"]["settings"].items():
            setattr(options.settings, name, value)
        options.markers = "AUTO"
        if model.binding is None:
            options.marker_count = len(model.deformer.markers)
        if head != present:
            warnings = []
            if scan_options(context).head:
                scan_options(context).head = head
            if context.mode == "OBJECT":
                context.view_layer.objects.active = head
        if why_out_of_date(head):
            warnings.append(f"'{head.name}' has scans that the model was not trained on.")
        self.warn(warnings)
        return f"Imported {_described(head)}"


class FACEWRIGHT_OT_export_deformer(SaveOperator):
    """Write the deformer as a model file, for 'facewright upres' or another scene"""

    bl_idname = "facewright.export_deformer"
    bl_label = "Export Deformer"
    needs = (need_trained,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_trained(context).name)}.npz"

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.deformer_storage import export_model

        head, path = need_trained(context), Path(bpy.path.ensure_ext(self.path(), ".npz"))
        export_model(head, path)
        self.warn(staleness(head))
        return f"Wrote {path.name}"


def _model_to_keep(context: Context, head: Object) -> Any:
    """Return the head's model if training should keep its markers."""
    from ..facial_addon.scene.deformer_storage import load_deformer

    options = deformer_options(context)
    if options.markers != "AUTO" or deformer_block(head) is None:
        return None
    model = load_deformer(head)
    if len(model.deformer.neutral.positions) != len(head.data.vertices):
        return None
    if take := current_take(context):
        return model if model.binding and is_same_marker_set(model.binding, take.names) else None
    return model if model.binding or len(model.deformer.markers) == options.marker_count else None


def _keys_warning(head: Object) -> list[str]:
    armature = marker_armature(head)
    if armature and armature.animation_data and (action := armature.animation_data.action):
        return [f"'{action.name}' was keyed on the earlier markers. Play the take again."]
    return []


def _described(head: Object) -> str:
    info = deformer_block(head)["info"]
    return (
        f"{len(info['scans'])} scans and {info['markers']} markers on '{head.name}'. Leave-one-out "
        f"error {1000 * np.mean(info['errors']):.2f} mm "
        f"(Laplacian only: {1000 * np.mean(info['laplacian_errors']):.2f} mm)."
    )


POINTERS = (
    (bpy.types.Scene, "facewright_deformer", deformer_properties.FACEWRIGHT_PG_deformer_options),
    (bpy.types.WindowManager, "facewright_errors", deformer_properties.FACEWRIGHT_PG_scan_errors),
)
CLASSES = (
    *deformer_properties.GROUPS,
    FACEWRIGHT_OT_train_deformer,
    FACEWRIGHT_OT_upres_take,
    FACEWRIGHT_OT_import_deformer,
    FACEWRIGHT_OT_export_deformer,
)
