"""Choose the bones and properties that are solved, and make a linked face ready to key."""

import math
from typing import Any

from bpy.props import FloatProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from ..facial_addon.properties import current_face, options_of, session_of
from ..facial_addon.scene import linked
from ..facial_addon.scene.channels import Address, Channel, store_channels
from ..facial_addon.scene.control_specs import Spec, parse_spec
from ..facial_addon.scene.controls import add_controls, face_channels, unpicked_drivers
from ..facial_addon.scene.face_parts import face_parts, scene_in
from ..facial_addon.scene.rig_reader import inspect_face
from .base import DialogOperator, FacewrightOperator, need_face


def _channel(face: Object, name: str) -> Channel:
    channels = {channel.name: channel for channel in face_channels(face)}
    if name not in channels:
        raise FacewrightError(
            f"'{face.name}' has no bone or property control '{name}'.{did_you_mean(name, channels)}"
        )
    return channels[name]


class _ChangeControls(FacewrightOperator):
    needs = (need_face,)

    def change(self, context: Context, face: Object) -> None:
        raise NotImplementedError

    def run(self, context: Context) -> str:
        face = need_face(context)
        self.change(context, face)
        options_of(context).face = face  # so that selecting a bone does not change the head
        session_of(context).match_face = ""
        return f"'{face.name}' has {len(face_channels(face))} bone and property controls"


class FACEWRIGHT_OT_add_control(DialogOperator, _ChangeControls):
    """Solve a bone's channel or a custom property too, given by name"""

    bl_idname = "facewright.add_control"
    bl_label = "Add Control"
    sufficient = ("spec",)

    spec: StringProperty(
        name="Control",
        description="A bone or object, with a channel and limits if you like: jaw:rx=-5..30",
        options={"SKIP_SAVE"},
    )

    def change(self, context: Context, face: Object) -> None:
        add_controls(face, [parse_spec(face, self.spec)])


class FACEWRIGHT_OT_add_selected_controls(_ChangeControls):
    """Solve the selected bones too or, outside Pose Mode, the selected objects"""

    bl_idname = "facewright.add_selected_controls"
    bl_label = "Add Selected"

    def change(self, context: Context, face: Object) -> None:
        chosen = [Address(bone.id_data, bone.name) for bone in context.selected_pose_bones or ()]
        if context.mode != "POSE":
            parts = face_parts(face)
            objects = (each for each in context.selected_objects if each not in parts)
            chosen = [Address(each) for each in objects if each.type != "ARMATURE"]
        if not chosen:
            raise FacewrightError(
                "No control is selected. Select bones in Pose Mode, or the objects of a face board."
            )
        add_controls(face, map(Spec, chosen))


class FACEWRIGHT_OT_add_driving_controls(_ChangeControls):
    """Solve the bones and properties that drive the face's shape keys too"""

    bl_idname = "facewright.add_driving_controls"
    bl_label = "Add What Drives the Keys"

    def change(self, context: Context, face: Object) -> None:
        if not (found := unpicked_drivers(face)):
            raise FacewrightError(f"No other bone or property drives the keys of '{face.name}'.")
        add_controls(face, map(Spec, found))


class FACEWRIGHT_OT_remove_control(_ChangeControls):
    """Stop solving this control. Its keys stay"""

    bl_idname = "facewright.remove_control"
    bl_label = "Remove Control"

    control: StringProperty(name="Control", options={"SKIP_SAVE"})

    def change(self, context: Context, face: Object) -> None:
        removed = _channel(face, self.control)
        store_channels(face, [each for each in face_channels(face) if each != removed])


class FACEWRIGHT_OT_reset_controls(_ChangeControls):
    """Forget the picked controls, and go back to those that are found automatically"""

    bl_idname = "facewright.reset_controls"
    bl_label = "Reset Controls"

    def change(self, context: Context, face: Object) -> None:
        store_channels(face, None)


class FACEWRIGHT_OT_set_control_limits(_ChangeControls):
    """Set how far the solve may move this control. Angles are in degrees"""

    bl_idname = "facewright.set_control_limits"
    bl_label = "Set Limits"

    control: StringProperty(name="Control", options={"SKIP_SAVE", "HIDDEN"})
    minimum: FloatProperty(
        name="Minimum",
        description="The lowest value that a solve may give",
        precision=3,
        options={"SKIP_SAVE"},
    )
    maximum: FloatProperty(
        name="Maximum",
        description="The highest value that a solve may give",
        precision=3,
        options={"SKIP_SAVE"},
    )
    rest: FloatProperty(
        name="Rest", description="The value on the neutral face", precision=3, options={"SKIP_SAVE"}
    )

    def invoke(self, context: Context, event: Event) -> Any:
        try:
            self._fill(_channel(need_face(context), self.control))
        except FacewrightError as error:
            return self.fail(context, error)
        return context.window_manager.invoke_props_dialog(self)

    def change(self, context: Context, face: Object) -> None:
        channel = _channel(face, self.control)
        self._fill(channel)
        add_controls(face, [Spec(channel.address, (self.minimum, self.maximum), self.rest)])

    def _fill(self, channel: Channel) -> None:
        for field in ("minimum", "maximum", "rest"):
            if not self.properties.is_property_set(field):
                value = getattr(channel, field)
                setattr(self, field, math.degrees(value) if channel.address.is_angle else value)


class FACEWRIGHT_OT_check_controls(FacewrightOperator):
    """Sample the rig as a solve would, and compare it with Blender on random poses"""

    bl_idname = "facewright.check_controls"
    bl_label = "Check Match"
    bl_options = set()
    needs = (need_face,)

    def run(self, context: Context) -> str:
        face, session = need_face(context), session_of(context)
        rig, warnings, match = inspect_face(face)
        self.warn(warnings)
        if match is None:
            return f"'{face.name}' has only shape keys, which are read without sampling"
        session.match_face, session.match = face.name, match
        return f"Sampled {len(rig.controls)} controls as {len(rig.shape_names)} shapes"


class FACEWRIGHT_OT_override_face(FacewrightOperator):
    """Give the linked character a library override, so that it can be keyed"""

    bl_idname = "facewright.override_face"
    bl_label = "Override Linked Character"

    def run(self, context: Context) -> str:
        scene, face = scene_in(context), current_face(context)
        characters = linked.linked_characters(scene)
        if face and linked.is_linked(face):
            face = linked.override_face(face)
        elif characters:
            active = context.view_layer.objects.active
            face = linked.override_character(
                scene, active if active in characters else characters[0]
            )
        else:
            raise FacewrightError("No character in the scene is linked from another file.")
        options_of(context).face = face
        return f"'{face.name}' can now be keyed"


CLASSES = (
    FACEWRIGHT_OT_add_control,
    FACEWRIGHT_OT_add_selected_controls,
    FACEWRIGHT_OT_add_driving_controls,
    FACEWRIGHT_OT_remove_control,
    FACEWRIGHT_OT_reset_controls,
    FACEWRIGHT_OT_set_control_limits,
    FACEWRIGHT_OT_check_controls,
    FACEWRIGHT_OT_override_face,
)
