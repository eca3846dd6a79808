"""Controls as text: `[ARMATURE/]TARGET[:CHANNEL][=MIN..MAX[@REST]]`."""

import re
from typing import NamedTuple

from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .channel_search import skeleton_of
from .channels import TRANSFORMS, Address
from .face_parts import scene_of

_NUMBER = r"\s*([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_LIMITS = re.compile(rf"{_NUMBER}\.\.{_NUMBER}(?:@{_NUMBER})?")
_CODES = {
    spelling: kind + axis
    for kind, field in TRANSFORMS.items()
    for index, axis in enumerate("xyz")
    for spelling in (kind + axis, f"{field}[{index}]", f"{field}.{axis}")
}


class Spec(NamedTuple):
    """An address, which may name a whole bone or object, and numbers with angles in degrees."""

    address: Address
    limits: tuple[float, float] | None = None
    rest: float | None = None


def parse_spec(face: Object, text: str) -> Spec:
    targets = _targets(face)
    name, equals, numbers = text.strip().rpartition("=")
    if not equals or text.strip() in targets:
        return Spec(_address(text.strip(), targets))
    found = _LIMITS.fullmatch(numbers)
    if found is None:
        raise FacewrightError(
            f"Cannot read the limits in '{text}'. Write them as in jaw:rx=-5..30."
        )
    address = _address(name.strip(), targets)
    if not (address.code or address.custom):
        raise FacewrightError(f"'{text}' has limits but no channel. Write it as in jaw:rx=-5..30.")
    return Spec(address, (float(found[1]), float(found[2])), float(found[3]) if found[3] else None)


def _targets(face: Object) -> dict[str, Address]:
    """Return bones and objects by name. The face's own bones win over objects and other bones."""
    objects, own = list(scene_of(face).objects), skeleton_of(face)
    skeletons = [each for each in objects if each.type == "ARMATURE" and each.pose]
    bones = [Address(each, bone.name) for each in skeletons for bone in each.pose.bones]
    return {
        **{f"{each.owner.name}/{each.bone}": each for each in bones},
        **{each.bone: each for each in bones},
        **{each.name: Address(each) for each in objects},
        **{each.bone: each for each in bones if each.owner == own},
    }


def _address(text: str, targets: dict[str, Address]) -> Address:
    if text in targets:
        return targets[text]
    # Names may hold colons too, as `mixamorig:Jaw` does.
    for colon in reversed([place for place, letter in enumerate(text) if letter == ":"]):
        if text[:colon] in targets:
            return _channel(targets[text[:colon]], text[colon + 1 :])
    name = text.rpartition(":")[0] or text
    raise FacewrightError(
        f"The scene has no bone or object '{name}' to use as a control."
        f"{did_you_mean(name, list(targets))}"
    )


def _channel(target: Address, text: str) -> Address:
    if text in _CODES:
        return target._replace(code=_CODES[text])
    custom = text[2:-2] if text.startswith('["') and text.endswith('"]') else text
    data = None if target.bone else target.owner.data
    for place in (target, Address(data)) if data else (target,):
        if place.holder.get(custom) is not None:
            return place._replace(custom=custom)
    raise FacewrightError(
        f"'{target.holder.name}' has no channel '{text}'. Give lx, ly, lz, rx, ry, rz, sx, sy, sz "
        f"or the name of a custom property.{did_you_mean(custom, list(target.holder.keys()))}"
    )
