"""Turn the face and its take into bones."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..core.progress import Steps
from ..core.transfer.realtime.residual_stream import StreamSettings
from ..core.transfer.realtime.skin_settings import SkinSettings
from ..facial_addon.settings_properties import property_groups
from .base import DialogOperator, PromptedOperator, need_face

_BONES, _INFLUENCES, _WEIGHT_BITS = property_groups(SkinSettings())[-1].__annotations__.values()


class FACEWRIGHT_OT_decompose_skin(DialogOperator, PromptedOperator):
    """Add a copy of the face that plays its take with bones alone, for an engine"""

    bl_idname = "facewright.decompose_skin"
    bl_label = "Decompose to Bones"
    needs = (need_face,)
    confirm_text = "Decompose"

    bones: _BONES
    influences: _INFLUENCES
    weight_bits: _WEIGHT_BITS
    sliders: BoolProperty(
        name="Follow Sliders",
        description="Drive the bones from the original's sliders, with more error, and key none",
    )
    stream_path: StringProperty(
        name="Stream File",
        description="If given, a .fwskin file to write, with what the bones leave of each frame",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )
    tolerance: FloatProperty(
        name="Tolerance (mm)",
        description="The farthest that a vertex may be off once the stream is added",
        default=1000 * StreamSettings().tolerance,
        min=0.002,
        max=100,
        precision=3,
    )

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.decomposed_take import decompose_face_steps
        from ..formats.skin_stream import EXTENSION

        settings = SkinSettings(self.bones, self.influences, self.weight_bits)
        stream, path = StreamSettings(self.tolerance / 1000), None
        if self.stream_path:
            path = Path(bpy.path.abspath(self.stream_path))
            if path.suffix.lower() != EXTENSION and not path.is_dir():
                path = path.with_name(path.name + EXTENSION)
        face = need_face(context)
        made = yield from decompose_face_steps(face, settings, stream, path, self.sliders)
        self.warn(made.warnings)
        level = made.level
        does = "plays the take" if made.has_take else "plays one shape a frame"
        return (
            f"'{made.face.name}' {'follows the sliders' if self.sliders else does} "
            f"with {level.skinning.bone_count} bones: {1000 * level.mean_error:.2f} mm off on "
            f"average and {1000 * level.worst_error:.2f} mm at worst."
        ) + (f" What remains is in '{path}'." if path else "")


CLASSES = (FACEWRIGHT_OT_decompose_skin,)
