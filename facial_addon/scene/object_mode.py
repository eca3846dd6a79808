"""Going to Object Mode inside an operator."""

import bpy


def leave_mode() -> None:
    """Go to Object Mode, which also writes what was sculpted or edited to the mesh."""
    active = bpy.context.view_layer.objects.active
    if active and active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
        # Undoing straight to a stroke would replay it on whatever is active by then.
        if not bpy.app.background:
            bpy.ops.ed.undo_push(message="Object Mode")


def leave_mesh_mode() -> None:
    """Leave Edit or Sculpt Mode, which hold changes that the mesh does not have yet."""
    if bpy.context.mode in {"EDIT_MESH", "SCULPT"}:
        leave_mode()
