"""The sliders and the marker rig add up, so a take that is keyed on both moves twice as far."""

from bpy.types import Object

from .deformer_rig_parts import MARKER, bones_in_role, marker_armature
from .fcurves import action_curves


def doubled_motion(head: Object) -> tuple[str, ...]:
    """Return a warning if both the sliders and the markers' bones are keyed. Safe in draw code."""
    armature, key = marker_armature(head), head.data.shape_keys
    if not (armature and key and len(action_curves(key)) and len(keyed := action_curves(armature))):
        return ()
    # A take keys every marker, unlike an animator who only adds to the sliders.
    bones = bones_in_role(armature, MARKER)
    if not bones or not all(keyed.find(each.path_from_id("location")) for each in bones):
        return ()
    sliders, markers = (each.animation_data.action.name for each in (key, armature))
    return (
        f"The sliders play '{sliders}' and the marker rig plays '{markers}', so their motions add "
        "up. Unlink one action: the rig's is under Marker Rig.",
    )
