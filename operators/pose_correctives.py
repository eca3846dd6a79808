"""Pose correctives: examples, their inputs, and training from scans."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.progress import Steps
from ..facial_addon.overlay_face import overlay_face
from ..facial_addon.properties import options_of
from ..facial_addon.scene import pose_correctives
from ..facial_addon.scene.correctives import sculpt_copies
from ..facial_addon.scene.face_parts import face_parts
from ..facial_addon.scene.object_mode import leave_mesh_mode, leave_mode
from ..facial_addon.scene.overlay_keys import POSES, overlay_record
from ..facial_addon.scene.pose_corrective_inputs import input_name, sliders_of
from ..facial_addon.scene.scans import scan_head, scan_names
from .base import (
    DialogOperator,
    FacewrightOperator,
    LongOperator,
    need_object,
    search_meshes,
    select_only,
)
from .scans import need_scans


def need_mesh(context: Context) -> Object:
    if face := overlay_face(context):
        return face
    raise FacewrightError("There is no face. Select its mesh.")


def _need_examples(context: Context) -> None:
    if overlay_record(need_mesh(context), POSES) is None:
        raise FacewrightError("The face has no pose correctives. Add an example first.")


def _search_scans(_: Any, context: Context, __: str) -> list[str]:
    head = scan_head(context)
    return list(scan_names(head)) if head else []


def _search_sliders(_: Any, context: Context, __: str) -> list[str]:
    face = overlay_face(context)
    return list(map(input_name, sliders_of(face_parts(face)))) if face else []


def _text(name: str, description: str = "", **more: Any) -> Any:
    return StringProperty(name=name, description=description, options={"SKIP_SAVE"}, **more)


class _ExampleOperator(FacewrightOperator):
    needs = (need_mesh,)

    def told(self, added: pose_correctives.Added) -> str:
        self.warn(added.warnings)
        more = f" and {len(added.inputs) - 6} more" if added.inputs[6:] else ""
        verb = "Changed" if added.replaced else "Added"
        return f"{verb} '{added.name}', which follows {', '.join(added.inputs[:6])}{more}."


class FACEWRIGHT_OT_sculpt_pose_example(FacewrightOperator):
    """Put a copy of the posed face in its place, to sculpt this pose's fix on"""

    bl_idname = "facewright.sculpt_pose_example"
    bl_label = "Sculpt This Pose"
    needs = (need_mesh,)

    def run(self, context: Context) -> str:
        face = need_mesh(context)
        leave_mesh_mode()
        copy = pose_correctives.start_pose_sculpt(face)
        leave_mode()
        options_of(context).face = face  # it is no longer the active object
        select_only(context, copy)
        return f"Sculpt or edit '{copy.name}', then add it as an example."


class FACEWRIGHT_OT_add_pose_example(_ExampleOperator):
    """Make the face take the shape of the open sculpt, an object or a scan in this pose"""

    bl_idname = "facewright.add_pose_example"
    bl_label = "Add Example"

    sculpt: _text("Object", "A mesh with the topology of one of the face's", search=search_meshes)
    scan: _text("Scan", "One of the head's scans", search=_search_scans)
    name: _text("Name", "By default it is named for its inputs")

    def invoke(self, context: Context, event: Event) -> Any:
        if self.sculpt or self.scan or sculpt_copies(need_mesh(context)):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        leave_mesh_mode()
        if self.sculpt and self.scan:
            raise FacewrightError("Give an object or a scan, not both.")
        face = need_mesh(context)
        sculpt = need_object(context, self.sculpt) if self.sculpt else None
        if self.scan:
            from ..facial_addon.scene.pose_corrective_scans import scan_target

            targets = scan_target(face, need_scans(context), self.scan)
        else:
            targets = pose_correctives.sculpted_targets(face, sculpt)
        added = pose_correctives.add_example(face, targets, self.name)
        select_only(context, face)
        return self.told(added)


class FACEWRIGHT_OT_add_pose_key(DialogOperator, _ExampleOperator):
    """Give one of the face's shape keys a value in this pose. With no key, turn correctives off"""

    bl_idname = "facewright.add_pose_key"
    bl_label = "Add Shape Key Example"

    shape: _text("Shape Key", "Leave it empty for a pose that needs no fix", search=_search_sliders)
    value: FloatProperty(
        name="Value",
        description="The shape key's value in this pose",
        default=1.0,
        min=-10,
        max=10,
        options={"SKIP_SAVE"},
    )
    name: _text("Name", "By default it is named for its inputs")

    def run(self, context: Context) -> str:
        values = {self.shape: self.value} if self.shape else {}
        return self.told(pose_correctives.add_key_example(need_mesh(context), values, self.name))


class FACEWRIGHT_OT_go_to_pose_example(FacewrightOperator):
    """Put the rig in this example's pose. Sculpt and add it again there to change it"""

    bl_idname = "facewright.go_to_pose_example"
    bl_label = "Go to Example"
    needs = (_need_examples,)

    name: _text("Example")

    def run(self, context: Context) -> str:
        pose_correctives.go_to_example(need_mesh(context), self.name)
        return f"Posed as '{self.name}'."


class FACEWRIGHT_OT_remove_pose_example(FacewrightOperator):
    """Remove this example with its shape, or all pose correctives"""

    bl_idname = "facewright.remove_pose_example"
    bl_label = "Remove Example"
    needs = (_need_examples,)

    name: _text("Example")
    all: BoolProperty(name="All", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        names = None if self.all else [self.name]
        self.warn(pose_correctives.remove_examples(need_mesh(context), names))
        return "Removed the pose correctives." if self.all else f"Removed '{self.name}'."


class FACEWRIGHT_OT_add_pose_input(FacewrightOperator):
    """Have correctives follow the selected bones or a slider. Examples then add no inputs"""

    bl_idname = "facewright.add_pose_input"
    bl_label = "Add Input"
    needs = (need_mesh,)

    name: _text("Slider or Bone", "What the correctives are to follow", search=_search_sliders)

    def invoke(self, context: Context, event: Event) -> Any:
        if self.name or context.selected_pose_bones:
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self)

    def run(self, context: Context) -> str:
        selected = [f"{b.id_data.name}/{b.name}" for b in context.selected_pose_bones or ()]
        if not (names := [self.name] if self.name else selected):
            raise FacewrightError("Name a slider or a bone, or select bones in Pose Mode.")
        self.warn(pose_correctives.change_inputs(need_mesh(context), add=names))
        return f"Correctives follow {', '.join(names)}."


class FACEWRIGHT_OT_remove_pose_input(FacewrightOperator):
    """Have correctives ignore this slider or bone"""

    bl_idname = "facewright.remove_pose_input"
    bl_label = "Remove Input"
    needs = (_need_examples,)

    name: _text("Input")

    def run(self, context: Context) -> str:
        self.warn(pose_correctives.change_inputs(need_mesh(context), remove=self.name))
        return f"Correctives ignore '{self.name}'."


class FACEWRIGHT_OT_set_pose_options(FacewrightOperator):
    """Change how examples blend. Each stays exact in its own pose"""

    bl_idname = "facewright.set_pose_options"
    bl_label = "Set Corrective Options"
    needs = (_need_examples,)

    normalize: BoolProperty(name="Normalize", default=True, options={"SKIP_SAVE"})
    auto_scale: BoolProperty(name="Scale Inputs", default=True, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        options = self.given("normalize", "auto_scale")
        self.warn(pose_correctives.change_options(need_mesh(context), **options))
        return "Changed how examples blend."


class FACEWRIGHT_OT_train_pose_correctives(LongOperator):
    """Fit the sliders to each scan, and add what they leave as correctives"""

    bl_idname = "facewright.train_pose_correctives"
    bl_label = "Train from Scans"
    needs = (need_mesh, need_scans)

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.pose_corrective_scans import train_from_scans_steps

        trained = yield from train_from_scans_steps(need_mesh(context), need_scans(context))
        self.warn(trained.warnings)
        return f"Added {trained.scans} correctives, of up to {1000 * trained.largest:.1f} mm."


CLASSES = (
    FACEWRIGHT_OT_sculpt_pose_example,
    FACEWRIGHT_OT_add_pose_example,
    FACEWRIGHT_OT_add_pose_key,
    FACEWRIGHT_OT_go_to_pose_example,
    FACEWRIGHT_OT_remove_pose_example,
    FACEWRIGHT_OT_add_pose_input,
    FACEWRIGHT_OT_remove_pose_input,
    FACEWRIGHT_OT_set_pose_options,
    FACEWRIGHT_OT_train_pose_correctives,
)
