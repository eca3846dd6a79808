"""What the user should know about a face that bones or properties move."""

from collections.abc import Iterator, Sequence

from bpy.types import Object

from ...core.rig.face_rig import FaceRig
from ...core.rig.rig_sampling import Match
from .channel_search import skeleton_of
from .channels import Channel, stored_channels
from .controls import unpicked_drivers
from .face_parts import has_shapes, key_drivers, key_of

_CLOSE = 0.001  # meters
_LISTED = 4


def describe_match(match: Match) -> str:
    return (
        f"The sampled rig matches Blender within {1000 * match.worst:.2f} mm on random poses "
        f"({1000 * match.typical:.2f} mm on average)."
    )


def sampling_notes(
    parts: Sequence[Object], channels: Sequence[Channel], rig: FaceRig, match: Match
) -> Iterator[str]:
    face = parts[0]
    if channels and stored_channels(face) is None:
        labels = _listed([_titled(channel) for channel in channels])
        yield f"No controls were picked, so the solve uses {labels}. Pick controls to change that."
    advice = " Narrow the controls' limits, or pick fewer." if match.worst > _CLOSE else ""
    yield describe_match(match) + advice
    moving = {rig.controls[ramp.control].name for rule in rig.rules for ramp in rule.ramps}
    if idle := [channel.address.label for channel in channels if channel.name not in moving]:
        yield f"These controls do not move the face: {_listed(idle)}."
    yield from unpicked_notes(face)
    drivers = [
        each for part in parts if has_shapes(part) for each in key_drivers(key_of(part)).items()
    ]
    if broken := [name for name, curve in drivers if not curve.driver.is_valid]:
        yield f"Blender cannot run the drivers of {_listed(broken)}. See the Drivers editor."
    skeleton = skeleton_of(face)
    if skeleton and skeleton.data.pose_position == "REST":
        yield f"'{skeleton.name}' shows its rest position. Choose Pose Position to see it move."
    for part in parts:
        kinds = [modifier.type for modifier in part.modifiers if modifier.show_viewport]
        if "ARMATURE" in kinds and {"SUBSURF", "MULTIRES"} & set(kinds[: kinds.index("ARMATURE")]):
            yield (
                f"'{part.name}' is subdivided before its Armature modifier, so it bends a little "
                "differently from the solve. Move the Armature modifier up."
            )


def unpicked_notes(face: Object) -> Iterator[str]:
    if labels := [address.label for address in unpicked_drivers(face)]:
        yield f"Some shape keys follow {_listed(labels)}. Pick those as controls to solve them."


def _titled(channel: Channel) -> str:
    label = channel.address.label
    return label if channel.name == label else f"{label} as {channel.name}"


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more
