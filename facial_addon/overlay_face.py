"""The face that pose correctives and baked layers work on, which may have no shape keys yet."""

from bpy.types import Context, Object

from .properties import current_face
from .scene.face_parts import scene_in


def overlay_face(context: Context) -> Object | None:
    """Return the current face, or else the active mesh or the active armature's largest."""
    if face := current_face(context):
        return face
    active = context.view_layer.objects.active
    if active is None or active.type == "MESH":
        return active
    meshes = [
        o for o in scene_in(context).objects if o.type == "MESH" and o.find_armature() == active
    ]
    return max(meshes, key=lambda mesh: len(mesh.data.vertices), default=None)
