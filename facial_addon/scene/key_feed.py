"""Show new slider values without making Blender copy every shape key.

Setting `ShapeKey.value` tags its Key, and Blender then copies all the shapes before it mixes them:
most of the time of an update. Instead, the values are written untagged into both the Key and its
evaluated copy, and one temporary driver, on the basis's unused value, has the mesh mixed again.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Key, Scene

from ...core.arrays import Floats, Ints
from .face_parts import value_path

_WORTHWHILE = 200_000  # points in all keys; fewer are copied in no time
_NAME = ".Facewright preview"


def key_values(key: Key) -> Floats:
    values = np.empty(len(key.key_blocks), np.float32)
    key.key_blocks.foreach_get("value", values)
    return values


def write_values(key: Key, places: Ints, values: Floats) -> bool:
    """Set these keys' sliders without telling Blender, and return whether any changed."""
    before = key_values(key)
    after = before.copy()
    after[places] = values
    key.key_blocks.foreach_set("value", after)
    return not np.array_equal(before, key_values(key))


class KeyFeed:
    """Writes sliders quickly from `attach` until `detach`, and plainly at other times."""

    def __init__(self, scene: Scene, keys: Sequence[Key]) -> None:
        self._scene, self._keys = scene, keys
        self._source: Any = None
        self._fed: dict[Key, tuple[bool, float]] = {}  # had animation data; the basis's value
        self._readers: list[ID] = []

    def attach(self) -> None:
        for key in filter(_can_feed, self._keys):
            if self._source is None:
                self._source = bpy.data.objects.new(_NAME, None)  # in no scene
            self._fed[key] = key.animation_data is not None, key.reference_key.value
            curve: Any = key.reference_key.driver_add("value")
            curve.driver.type = "SUM"
            target = curve.driver.variables.new().targets[0]
            target.id, target.data_path = self._source, "pass_index"
        self._readers = _readers(list(self._fed))

    def detach(self) -> None:
        fed, source = self._fed, self._source
        self._fed, self._source, self._readers = {}, None, []
        for key, (was_animated, value) in fed.items():
            if exists(key):
                key.reference_key.driver_remove("value")
                key.reference_key.value = value
                animation = key.animation_data
                in_use = animation and (
                    animation.action or animation.nla_tracks or animation.drivers
                )
                if not (was_animated or in_use):
                    key.animation_data_clear()
        if source is not None and exists(source):
            bpy.data.objects.remove(source)

    def write(self, key: Key, places: Ints, values: Floats) -> None:
        if not write_values(key, places, values):
            return
        if key not in self._fed:
            key.update_tag()
            key.user.update_tag()
            return
        for layer in self._scene.view_layers:
            if layer.depsgraph:
                write_values(key.evaluated_get(layer.depsgraph), places, values)
        self._source.update_tag()
        for reader in self._readers:
            reader.update_tag()


def exists(data: ID) -> bool:
    """Whether the data has been neither deleted nor replaced by undo or a file load."""
    try:
        return bool(data.name)
    except ReferenceError:
        return False


def _can_feed(key: Key) -> bool:
    if key.library or key.user.library or key.user.override_library:
        return False
    path, animation = value_path(key.reference_key.name), key.animation_data
    if animation and animation.drivers.find(path):
        return False
    return len(key.key_blocks) * len(key.reference_key.points) >= _WORTHWHILE


def _readers(fed: Sequence[Key]) -> list[ID]:
    """Return whatever else has drivers that read these keys: Blender cannot know to run them."""
    if not fed:
        return []
    sources = {*fed, *(key.user for key in fed)}

    def reads(target: Any) -> bool:
        through = target.id.data if isinstance(target.id, bpy.types.Object) else target.id
        return through in sources and "key_blocks" in target.data_path

    return [
        owner
        for owner in _driven_data()
        if owner not in fed
        if any(
            reads(target)
            for curve in owner.animation_data.drivers
            for variable in curve.driver.variables
            for target in variable.targets
        )
    ]


def _driven_data() -> Iterator[Any]:
    data = bpy.data
    for kind in (
        *(data.objects, data.shape_keys, data.meshes, data.armatures, data.curves, data.lattices),
        *(data.materials, data.node_groups, data.textures, data.lights, data.cameras, data.scenes),
    ):
        for each in kind:
            for owner in (each, getattr(each, "node_tree", None)):
                if owner and owner.animation_data:
                    yield owner
