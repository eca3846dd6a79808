"""`facewright wrinkles`: what Add Wrinkles and Export Wrinkles do, without a window."""

import math
from argparse import Namespace
from typing import TYPE_CHECKING

from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from .blender_access import require_bpy
from .paths import check_output, extension
from .progress_line import finish_with_progress
from .report import Report

if TYPE_CHECKING:
    from bpy.types import Object, Scene


def run(arguments: Namespace) -> Report:
    output = arguments.output
    check_output(output, "wrinkles", (".blend", ".json"), [arguments.scene])
    require_bpy("Baking wrinkles")
    from ..facial_addon.scene import files
    from ..facial_addon.scene.wrinkle_export import export_wrinkles_steps
    from ..facial_addon.scene.wrinkle_record import baked_maps, masks_modifier
    from ..facial_addon.scene.wrinkle_workflow import add_wrinkles_steps

    scene = files.open_scene(arguments.scene)
    if extension(arguments.scene) != ".blend":
        _fit_frame_range(scene)
    head = _named_mesh(scene, arguments.object) if arguments.object else _likeliest_head(scene)
    dense = [_named_mesh(scene, name) for name in arguments.dense]
    if head in dense:
        raise FacewrightError(f"'{head.name}' is the head itself. Give --dense another mesh.")
    baking = bool(arguments.size or dense or not (masks_modifier(head) and baked_maps(head)))
    summary, warnings = f"'{head.name}' keeps the maps that it has.", list[str]()
    if baking:
        steps = add_wrinkles_steps(head, arguments.size or 2048, dense)
        summary, warnings = finish_with_progress(steps)
    wrote = f"Wrote {output}"
    if extension(output) == ".blend":
        files.save_blend(output)
    else:
        options = arguments.exr, arguments.directx, arguments.animation, arguments.mask_size or 256
        count = finish_with_progress(export_wrinkles_steps(head, output, *options))
        wrote += f" and {count} textures"
    figures = {"head": head.name, "baked": baking, "outputs": [str(output)], "warnings": warnings}
    return Report([summary, wrote], figures, tuple(warnings))


def _fit_frame_range(scene: "Scene") -> None:
    """Span the imported animation. Blender's importers leave the range at 1 to 250."""
    from ..facial_addon.scene.fcurves import action_curves

    keys = [getattr(each.data, "shape_keys", None) for each in scene.objects]
    owners = [*scene.objects, *filter(None, keys)]
    spans = [curve.range() for owner in owners for curve in action_curves(owner)]
    if spans:
        # Key times are single precision, so a whole frame may be a little off.
        scene.frame_start = math.floor(min(first for first, _ in spans) + 0.01)
        scene.frame_end = math.ceil(max(last for _, last in spans) - 0.01)


def _named_mesh(scene: "Scene", name: str) -> "Object":
    meshes = {each.name: each for each in scene.objects if each.type == "MESH"}
    if name not in meshes:
        hint = did_you_mean(name, list(meshes)) or " Give the name of its object."
        raise FacewrightError(f"The scene has no mesh '{name}'.{hint}")
    return meshes[name]


def _likeliest_head(scene: "Scene") -> "Object":
    from ..facial_addon.scene.face_parts import find_face, has_shapes
    from ..facial_addon.scene.scans import scan_names
    from ..facial_addon.scene.wrinkle_record import masks_modifier

    meshes = [each for each in scene.objects if each.type == "MESH"]
    heads = [*filter(masks_modifier, meshes), *filter(scan_names, meshes)]
    if not (heads or any(map(has_shapes, meshes))):
        raise FacewrightError("No mesh in the scene has scans or shape keys to bake from.")
    return heads[0] if heads else find_face(scene)
