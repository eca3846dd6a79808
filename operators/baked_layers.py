"""Bake and remove the residual layer and secondary motion."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.deform.residual import OffsetLayer
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..facial_addon.overlay_face import overlay_face
from ..facial_addon.scene.overlay_hubs import changeable_parts
from ..facial_addon.scene.overlay_keys import RESIDUAL, SECONDARY, overlay_record
from ..facial_addon.scene.overlay_layers import check_mask, install_layer, remove_layer
from ..facial_addon.scene.rig_cache import cached_rig
from ..facial_addon.scene.scans import scan_head
from .base import FacewrightOperator, PromptedOperator, need_face, need_object, search_meshes
from .pose_correctives import need_mesh

_SOURCES = [
    ("MARKERS", "Solved Markers", "The last solve's markers, or the points of its mesh sequence"),
    ("OBJECT", "Animated Mesh", "A mesh in the scene with the face's vertices"),
    ("FILE", "File", "PC2, Alembic or numbered OBJs with the face's vertices"),
    ("DEFORMER", "Deformer", "The marker take, upresed by the head's deformer"),
]
_MM = 1e-3


def _need_residual(context: Context) -> None:
    if overlay_record(need_mesh(context), RESIDUAL) is None:
        raise FacewrightError("The face has no residual layer. Bake one first.")


def _need_secondary(context: Context) -> None:
    if overlay_record(need_mesh(context), SECONDARY) is None:
        raise FacewrightError("The face has no secondary motion. Bake it first.")


def _search_groups(_: Any, context: Context, __: str) -> list[str]:
    face = overlay_face(context)
    return [group.name for group in face.vertex_groups] if face else []


class _BakeOperator(PromptedOperator):
    """An argument that is not given is as it was for the layer that the face has."""

    kind = ""
    arguments: tuple[str, ...] = ()

    def recall(self, face: Object) -> None:
        for name, value in (overlay_record(face, self.kind) or {}).get("arguments", {}).items():
            if name in self.arguments and not self.properties.is_property_set(name):
                setattr(self, name, value)

    def invoke(self, context: Context, event: Event) -> Any:
        self.recall(need_mesh(context))
        return context.window_manager.invoke_props_dialog(self)

    def keep(self, parts: list[Object], layer: OffsetLayer, frames: Any, mask: str = "") -> str:
        """Install the layer, and say what it is made of."""
        record = install_layer(parts, self.kind, layer, frames, mask)
        record["arguments"] = {name: getattr(self, name) for name in self.arguments}
        return (
            f"{len(frames)} samples as {record['shapes']} shapes, within {layer.error / _MM:.3f} mm"
        )


class FACEWRIGHT_OT_bake_residual(_BakeOperator):
    """Keep what the sliders cannot express of the capture as a layer in front of the rig"""

    bl_idname = "facewright.bake_residual"
    bl_label = "Bake Residual Layer"
    needs = (need_face,)
    kind, arguments = RESIDUAL, ("source", "mesh", "filepath", "mask", "tolerance")

    source: EnumProperty(name="Capture", items=_SOURCES, options={"SKIP_SAVE"})
    mesh: StringProperty(
        name="Mesh",
        description="The animated mesh that holds the capture",
        search=search_meshes,
        options={"SKIP_SAVE"},
    )
    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"SKIP_SAVE"})
    mask: StringProperty(
        name="Mask",
        description="A vertex group that limits the layer, and can be painted afterward",
        search=_search_groups,
        options={"SKIP_SAVE"},
    )
    tolerance: FloatProperty(
        name="Tolerance (mm)",
        description="How far from the capture the result may be. More makes fewer shapes",
        default=0.01,
        min=0.002,
        max=10,
        precision=3,
        options={"SKIP_SAVE"},
    )

    def draw(self, context: Context) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        own = {"OBJECT": ["mesh"], "FILE": ["filepath"]}.get(self.source, [])
        for name in ("source", *own, "mask", "tolerance"):
            layout.prop(self, name)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..facial_addon.scene.residual_layer import marker_residual_steps, mesh_residual_steps

        if not self.properties.is_property_set("source") and (self.mesh or self.filepath):
            self.source = "OBJECT" if self.mesh else "FILE"
        face = need_face(context)
        self.recall(face)
        parts, tolerance = changeable_parts(face), self.tolerance * _MM
        check_mask(parts, self.mask)
        rig = cached_rig(face)
        if self.source == "MARKERS":
            layer, frames = yield from marker_residual_steps(parts, rig, tolerance)
        else:
            capture = yield from portion(self._capture(context, parts), 0, 0.2)
            baking = mesh_residual_steps(parts, rig, capture, tolerance)
            layer, frames = yield from portion(baking, 0.2, 1)
        if layer.error > tolerance:
            self.warn(
                [
                    f"The layer has as many shapes as it may, and is up to {layer.error / _MM:.3f} "
                    "mm from the capture. A shorter or less noisy take comes closer."
                ]
            )
        return f"Kept the residual of {self.keep(parts, layer, frames, self.mask)}"

    def _capture(self, context: Context, parts: list[Object]) -> Steps[Any]:
        from ..facial_addon.scene import residual_sources as sources

        if self.source == "DEFORMER":
            head, rig = scan_head(context) or parts[0], cached_rig(parts[0])
            return (yield from sources.deformer_capture_steps(parts, head, rig.neutral.positions))
        if self.source == "FILE":
            if not self.filepath:
                raise FacewrightError("No file was chosen. Give a PC2, Alembic or OBJ file.")
            return sources.file_capture(parts, Path(bpy.path.abspath(self.filepath)))
        return sources.object_capture(parts, need_object(context, self.mesh))


class FACEWRIGHT_OT_remove_residual(FacewrightOperator):
    """Remove the residual layer, with its strength and that one's keys"""

    bl_idname = "facewright.remove_residual"
    bl_label = "Remove Residual Layer"
    needs = (_need_residual,)

    def run(self, context: Context) -> str:
        remove_layer(need_mesh(context), RESIDUAL)
        return "Removed the residual layer."


class FACEWRIGHT_OT_bake_secondary(_BakeOperator):
    """Have soft skin swing behind the motion of the face and head, over the scene's frames"""

    bl_idname = "facewright.bake_secondary"
    bl_label = "Bake Secondary Motion"
    needs = (need_mesh,)
    kind, arguments = SECONDARY, ("frequency", "damping", "limit", "mask")

    frequency: FloatProperty(
        name="Frequency (Hz)",
        description="Swings a second. Lower is softer, and moves more",
        default=7.0,
        min=1,
        max=30,
        options={"SKIP_SAVE"},
    )
    damping: FloatProperty(
        name="Damping",
        description="At 1 the skin returns without a swing",
        default=0.3,
        min=0.05,
        max=1,
        options={"SKIP_SAVE"},
    )
    limit: FloatProperty(
        name="Limit (mm)",
        description="The farthest that skin gets from its animated place",
        default=5.0,
        min=0.1,
        max=10_000,
        options={"SKIP_SAVE"},
    )
    mask: StringProperty(
        name="Mask",
        description="A vertex group of the soft skin. By default the cheeks, jowls and throat",
        search=_search_groups,
        options={"SKIP_SAVE"},
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..facial_addon.scene.secondary_motion import secondary_mask, secondary_steps

        face = need_mesh(context)
        self.recall(face)
        parts = changeable_parts(face)
        check_mask(parts, self.mask)
        spring = self.frequency, self.damping, self.limit * _MM
        layer, frames = yield from secondary_steps(parts, secondary_mask(parts, self.mask), *spring)
        if not len(layer.shapes):
            self.warn(["The masked skin never speeds up or slows down, so nothing swings."])
        return f"Baked {self.keep(parts, layer, frames)}"


class FACEWRIGHT_OT_remove_secondary(FacewrightOperator):
    """Remove the secondary motion, with its strength and that one's keys"""

    bl_idname = "facewright.remove_secondary"
    bl_label = "Remove Secondary Motion"
    needs = (_need_secondary,)

    def run(self, context: Context) -> str:
        remove_layer(need_mesh(context), SECONDARY)
        return "Removed the secondary motion."


CLASSES = (
    FACEWRIGHT_OT_bake_residual,
    FACEWRIGHT_OT_remove_residual,
    FACEWRIGHT_OT_bake_secondary,
    FACEWRIGHT_OT_remove_secondary,
)
