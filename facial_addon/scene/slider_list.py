"""A face's controls as the panels list them, kept so that drawing looks nothing up twice.

It holds names and no Blender data, so undo cannot leave it pointing at something freed.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import bpy
from bpy.types import ID, Object

from ...core.rig.name_matching import name_key
from ...core.rig.names import name_words
from ...core.rig.places import GROUPS, Place, action_units, short_labels
from .bulk import read_floats
from .channel_search import skeleton_of
from .channels import Channel, stored_channels
from .controls import face_channels
from .face_parts import free_keys, has_shapes, key_of, keyed_parts, scene_of
from .key_feed import is_temporary

ACTIVE = 1e-3  # a slider nearer to zero than this is at rest
_UNIT_CODE = re.compile(r"\b(a[ud])\s*0*(\d+)\b")

_Locator = tuple[str, tuple[str, str | None]]  # a collection of `bpy.data`, and a key in it


@dataclass(frozen=True, eq=False)
class SliderList:
    names: tuple[str, ...]
    places: Mapping[str, Place]
    units: Mapping[str, str]
    parts: tuple[_Locator, ...]
    keys: Mapping[str, tuple[int, int]]  # the first part that has the shape key, and where
    channels: Mapping[str, Channel]  # with a locator in place of each owner
    signature: tuple[Any, ...]

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The positions of each group's sliders."""
        found = [self.places[name].group for name in self.names]
        return {g: [n for n, each in enumerate(found) if each == g] for g in GROUPS if g in found}

    @cached_property
    def labels(self) -> dict[str, str]:
        return short_labels(self.places)

    def owners(self) -> list[Any]:
        """Return the data whose animation holds these controls, the face's own first."""
        keys = [key_of(_located(part)) for part in self.parts]
        others = [_located(channel.address.owner) for channel in self.channels.values()]
        return list(dict.fromkeys(keys + others))

    def value(self, name: str) -> float:
        if name in self.channels:
            channel = self.channels[name]
            address = channel.address._replace(owner=_located(channel.address.owner))
            try:
                return float(channel.to_control(address.get()))
            except KeyError:  # its bone or property was removed
                return 0.0
        return float(self._block(name).value)

    def limits(self, name: str) -> tuple[float, float]:
        if name in self.channels:
            return self.channels[name].control_limits
        block = self._block(name)
        return block.slider_min, block.slider_max

    def values(self) -> list[float]:
        """Return every slider's value, in bulk."""
        blocks = (key_of(_located(part)).key_blocks for part in self.parts)
        by_part = [read_floats(each, "value").tolist() for each in blocks]
        keys, channels = self.keys, self.channels
        return [
            self.value(name) if name in channels else by_part[keys[name][0]][keys[name][1]]
            for name in self.names
        ]

    def search(self, text: str) -> set[int]:
        """Return the sliders that have every word in their name, group or action unit."""
        text = text.lower()
        codes = {kind + number for kind, number in _UNIT_CODE.findall(text)}
        words = [name_key(word) for word in _UNIT_CODE.sub(" ", text).split()]
        # A side is looked for as a side: as the letter that `name_key` makes it, all names have it.
        sides = {word for word in words if word in ("l", "r") and len(text.strip()) > 1}
        found = list(enumerate(self._searched))
        if codes:
            found = [(n, each) for n, each in found if not codes.isdisjoint(each[1])]
        for word in words:
            found = [(n, each) for n, each in found if word in each[2 if word in sides else 0]]
        return {number for number, _ in found}

    @cached_property
    def _searched(self) -> list[tuple[str, set[str], set[str]]]:
        rows = []
        for name in self.names:
            unit, place = self.units.get(name, ""), self.places[name]
            spaced = f"{name} {unit}".lower().replace("_", " ")
            codes = {kind + number for kind, number in _UNIT_CODE.findall(spaced)}
            sides = {word[0] for word in (*name_words(name), place.side) if word in _SIDES}
            plain = name.lower()  # so that half of "left" finds it while it is being typed
            rows.append((f"{name_key(name)} {plain} {name_key(unit)} {place.group}", codes, sides))
        return rows

    def _block(self, name: str) -> Any:
        part, index = self.keys[name]
        return key_of(_located(self.parts[part])).key_blocks[index]


_SIDES = ("left", "right")
_lists: dict[int, SliderList] = {}  # by `session_uid`


def peek_sliders(face: Object) -> SliderList | None:
    """Return the face's list, unless it must be made again. Quick, and safe in draw code."""
    found = _lists.get(face.session_uid)
    try:
        if found and found.signature == _signature(face, found.parts):
            for channel in found.channels.values():
                _located(channel.address.owner)
            return found
    except KeyError:  # something was renamed or removed
        pass
    return None


def list_sliders(face: Object, places: Mapping[str, Place]) -> SliderList:
    """Make and keep the list of the face's controls, given the place of each in order."""
    parts = list(filter(has_shapes, keyed_parts(face)))
    keys: dict[str, tuple[int, int]] = {}
    for number, part in enumerate(parts):
        indices = {name: index for index, name in enumerate(key_of(part).key_blocks.keys())}
        for block in free_keys(part):
            keys.setdefault(block.name, (number, indices[block.name]))
    channels = {
        each.name: replace(each, address=each.address._replace(owner=_locator(each.address.owner)))
        for each in face_channels(face)
    }
    names = tuple(name for name in places if name in keys or name in channels)
    located = tuple(map(_locator, parts))
    made = SliderList(
        names, places, action_units(names), located, keys, channels, _signature(face, located)
    )
    for gone in _lists.keys() - {each.session_uid for each in bpy.data.objects}:
        del _lists[gone]
    _lists[face.session_uid] = made
    return made


def _signature(face: Object, parts: tuple[_Locator, ...]) -> tuple[Any, ...]:
    """Return what changes when the face gains or loses a control."""
    skeleton = skeleton_of(face)
    meshes = [each for each in scene_of(face).objects if has_shapes(each)]
    picked = stored_channels(face)
    return (
        [(each.name, len(key_of(each).key_blocks)) for each in meshes],
        [_key_signature(_located(part)) for part in parts],
        skeleton and (skeleton.name, len(skeleton.data.bones)),
        picked and [(c.name, c.address[1:], c.minimum, c.maximum, c.rest) for c in picked],
    )


def _key_signature(part: Object) -> tuple[Any, ...]:
    if not has_shapes(part):
        return ()
    key = key_of(part)
    drivers: Any = key.animation_data.drivers if key.animation_data else ()
    return key.key_blocks.keys(), sum(not (c.mute or is_temporary(c)) for c in drivers)


def _locator(owner: ID) -> _Locator:
    members: Any = bpy.data.bl_rna.properties
    collection = next(
        each.identifier
        for each in members
        if each.type == "COLLECTION"
        and isinstance(owner, getattr(bpy.types, each.fixed_type.identifier))
    )
    return collection, (owner.name, owner.library.filepath if owner.library else None)


def _located(locator: _Locator) -> Any:
    return getattr(bpy.data, locator[0])[locator[1]]
