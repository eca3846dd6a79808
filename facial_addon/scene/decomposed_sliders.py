"""Drive a skinned copy's bones from the original's sliders, with simple expressions only.

The sums are the shape keys of a one-vertex mesh that no object has, so nothing takes it for a face.
"""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Key, Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.compressed_rig import ShapeMap
from ...core.rig.face_rig import FaceRig
from .drivers import add_variable
from .face_parts import control_keys, face_parts, key_of, value_path
from .realtime_drivers import drive_compressed, follow
from .rig_builder import add_key

_LIMIT = 10.0  # of Blender's shape keys
_CHANNELS = [("location", i) for i in range(3)] + [("rotation_quaternion", i) for i in (1, 2, 3)]


def check_sliders(face: Object, rig: FaceRig) -> None:
    """Refuse a face that has controls other than shape keys."""
    keys = control_keys(face_parts(face))
    if others := [name for name in rig.control_names if name not in keys]:
        raise FacewrightError(
            f"'{others[0]}' of '{face.name}' is not a shape key, and bones can follow only those. "
            "Turn off Follow Sliders, to key the take on the bones."
        )


def drive_bones(armature: Any, face: Object, rig: FaceRig, channels: Floats) -> None:
    """Make each bone's channels the sum of the shapes' (S, B, 6), at the face's present weights."""
    mesh = bpy.data.meshes.new(f"{armature.name} Sums")
    mesh.vertices.add(1)
    mesh.use_fake_user = True
    holder = bpy.data.objects.new(mesh.name, mesh)
    holder.shape_key_add(name="Facewright basis")
    key, leaders = key_of(holder), control_keys(face_parts(face))
    for name in rig.control_names:
        add_key(holder, name, -_LIMIT, _LIMIT)
        follow(key, name, cast(Key, leaders[name].id_data))
    # Each sum is scaled to stay within a shape key's range, and to keep its gains precise.
    matrix = channels.reshape(len(channels), -1)
    scales = np.maximum(np.abs(matrix).sum(axis=0), 1e-6)
    names = [add_key(holder, f"sum {at}", -_LIMIT, _LIMIT).name for at in range(len(scales))]
    drive_compressed(key, rig, ShapeMap(tuple(names), np.round(matrix / scales, 6)))
    bpy.data.objects.remove(holder)
    targets = [(bone, *channel) for bone in armature.pose.bones for channel in _CHANNELS]
    for (bone, field, index), name, scale in zip(targets, names, scales, strict=True):
        curve = bone.driver_add(field, index)
        curve.keyframe_points.clear()
        add_variable(curve.driver, "var", key, value_path(name))
        curve.driver.expression = f"var*{scale:.9g}"
