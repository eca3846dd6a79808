"""Work on a face's layers and their edited frames."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..facial_addon import layer_properties
from ..facial_addon.scene import layers
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.layer_list import EDITS, named_layer
from ..facial_addon.scene.layer_stack import Stack
from ..facial_addon.scene.timing import go_to_frame
from .base import FacewrightOperator, counted, need_face


def need_layer(context: Context) -> layers.Layer:
    if layer := layer_properties.active_layer(context):
        return layer
    raise FacewrightError("The face has no layers. Drag it on a solved take, or add a layer.")


class _LayerOperator(FacewrightOperator):
    needs = (need_face, need_layer)

    layer: StringProperty(
        name="Layer", description="By default the selected one", options={"SKIP_SAVE"}
    )

    def chosen(self, context: Context) -> str:
        name = self.layer or need_layer(context).name
        named_layer(Stack(need_face(context)), name)
        return str(name)


class _EditOperator(_LayerOperator):
    frame: FloatProperty(
        name="Frame", description="By default the current one", options={"SKIP_SAVE"}
    )

    def chosen_frame(self, context: Context) -> float:
        given = self.properties.is_property_set("frame")
        return float(self.frame if given else scene_in(context).frame_current_final)


class FACEWRIGHT_OT_add_layer(FacewrightOperator):
    """Add an empty layer, which takes the next drags"""

    bl_idname = "facewright.add_layer"
    bl_label = "New Edit Layer"
    needs = (need_face,)

    name: StringProperty(name="Name", default=EDITS, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        return f"Added the layer '{layers.new_edit_layer(need_face(context), self.name)}'"


class FACEWRIGHT_OT_select_layer(_LayerOperator):
    """Show this layer's settings. If it is a layer of edits, drags go on it"""

    bl_idname = "facewright.select_layer"
    bl_label = "Select Layer"

    def run(self, context: Context) -> str:
        layers.select_layer(need_face(context), name := self.chosen(context))
        return f"Selected the layer '{name}'"


class FACEWRIGHT_OT_set_layer(_LayerOperator):
    """Mute or unmute the layer, rename it, or set its strength"""

    bl_idname = "facewright.set_layer"
    bl_label = "Set Layer"

    new_name: StringProperty(name="Name", options={"SKIP_SAVE"})
    mute: BoolProperty(name="Mute", options={"SKIP_SAVE"})
    strength: FloatProperty(name="Strength", min=0, max=1, default=1, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        changes = self.given("new_name", "mute", "strength")
        layers.change_layer(need_face(context), name := self.chosen(context), **changes)
        return f"Changed the layer '{name}'"


class FACEWRIGHT_OT_remove_layer(_LayerOperator):
    """Remove the layer and all that is on it"""

    bl_idname = "facewright.remove_layer"
    bl_label = "Remove Layer"

    def run(self, context: Context) -> str:
        layers.remove_layer(need_face(context), name := self.chosen(context))
        return f"Removed the layer '{name}'"


class FACEWRIGHT_OT_jump_to_edit(_EditOperator):
    """Go to this edited frame"""

    bl_idname = "facewright.jump_to_edit"
    bl_label = "Jump to Edit"
    bl_options = set()

    def run(self, context: Context) -> str:
        name, frame = self.chosen(context), self.chosen_frame(context)
        layer = next(each for each in layers.list_layers(need_face(context)) if each.name == name)
        if not layer.edits:
            raise FacewrightError(f"'{name}' has no edited frames. Choose a layer of edits.")
        frame = min((edit.frame for edit in layer.edits), key=lambda each: abs(each - frame))
        go_to_frame(scene_in(context), frame)
        return f"Frame {frame:g}"


class FACEWRIGHT_OT_remove_edit(_EditOperator):
    """Remove the edit at this frame. Other edited frames stay as they are"""

    bl_idname = "facewright.remove_edit"
    bl_label = "Remove Edit"

    def run(self, context: Context) -> str:
        name, frame = self.chosen(context), self.chosen_frame(context)
        if not layers.clear_edits(need_face(context), frame, name):
            raise FacewrightError(
                f"'{name}' has no edit at frame {frame:g}. Go to an edited frame."
            )
        return f"Removed the edit at frame {frame:g}"


class FACEWRIGHT_OT_refade_edit(_EditOperator):
    """Give the edit at this frame the fade that is set above"""

    bl_idname = "facewright.refade_edit"
    bl_label = "Apply Fade"

    def run(self, context: Context) -> str:
        options: Any = scene_in(context).facewright_layers  # type: ignore[attr-defined]
        fade, frame = (options.fade_before, options.fade_after), self.chosen_frame(context)
        layers.set_fade(need_face(context), self.chosen(context), frame, fade)
        return f"The edit at frame {frame:g} fades over {fade[0]} frames before and {fade[1]} after"


class FACEWRIGHT_OT_update_layers(FacewrightOperator):
    """Fit take-over layers and bones' limits again to keys that were changed by hand"""

    bl_idname = "facewright.update_layers"
    bl_label = "Update Layers"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        layers.update_layers(need_face(context))
        return "Updated the layers"


class FACEWRIGHT_OT_flatten_layers(FacewrightOperator):
    """Merge the take and the unmuted layers into a new action. The take's own stays in the file"""

    bl_idname = "facewright.flatten_layers"
    bl_label = "Flatten"
    needs = (need_face, need_layer)

    def run(self, context: Context) -> str:
        count = layers.flatten_layers(need_face(context))
        return f"Flattened {counted(count, 'layer')} into a new action"


POINTERS = layer_properties.POINTERS
CLASSES = (
    *layer_properties.CLASSES,
    FACEWRIGHT_OT_add_layer,
    FACEWRIGHT_OT_select_layer,
    FACEWRIGHT_OT_set_layer,
    FACEWRIGHT_OT_remove_layer,
    FACEWRIGHT_OT_jump_to_edit,
    FACEWRIGHT_OT_remove_edit,
    FACEWRIGHT_OT_refade_edit,
    FACEWRIGHT_OT_update_layers,
    FACEWRIGHT_OT_flatten_layers,
)
