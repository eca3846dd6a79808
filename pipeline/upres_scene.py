"""An upresed take as a new scene with a marker rig, saved or exported. This needs bpy."""

import math
from argparse import Namespace

import bpy

from ..core.arrays import Floats
from ..core.deform.model import Model
from ..core.deform.upres_tracking import Tracked
from ..facial_addon.scene import deformer_rig, export, files
from ..facial_addon.scene.deformer_rig_parts import CORRECTION, REACH
from ..facial_addon.scene.deformer_storage import store_deformer
from ..facial_addon.scene.rig_builder import build_mesh
from ..facial_addon.scene.scans import add_scans
from ..facial_addon.scene.timing import set_rate
from .paths import extension

_STANDING = {"X": (0, -math.pi / 2, 0), "Y": (math.pi / 2, 0, 0), "Z": (0, 0, 0)}


def write_scene(
    arguments: Namespace, model: Model, tracked: Tracked, signals: Floats | None, reach: float
) -> tuple[str, ...]:
    """Write the output, with a scene frame for each sample, and return warnings."""
    scene, rate = files.new_scene(), tracked.take.rate
    set_rate(scene, rate)
    scene.frame_end = scene.frame_start + len(tracked.times) - 1
    head = bpy.data.objects.new("Head", build_mesh(model.deformer.neutral, "Head"))
    scene.collection.objects.link(head)
    head.rotation_euler = _STANDING.get(model.up, (0, 0, 0))
    scene.view_layers[0].objects.active = head
    armature = deformer_rig.build_rig(head, model.deformer)
    armature[REACH], armature[CORRECTION] = reach, float(not arguments.laplacian_only)
    times, name = tracked.times - tracked.times[0], arguments.take.stem
    deformer_rig.key_markers(
        head, times, tracked.positions, name, signals=signals, start_frame=scene.frame_start
    )
    if extension(arguments.output) != ".blend":
        return export.export_animation(scene, head, arguments.output)
    # With these the file can be worked on: fixes sculpted, and the deformer trained again.
    add_scans(head, model.deformer.scans)
    store_deformer(head, model)
    files.save_blend(arguments.output)
    return ()
