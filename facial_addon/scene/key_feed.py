"""Show new slider values without making Blender copy every shape key.

Setting `ShapeKey.value` tags its Key, and Blender then copies all the shapes before it mixes them:
most of the time of an update. Temporary drivers that read another object avoid that. Hundreds of
them are slow too, so on a large rig only the keys that have moved get one. Until it has, a key's
value is written into the evaluated copy, where it moves the mesh but not yet its slider.

The drivers name their keys by number. Blender finds those sooner, and the rest of the add-on,
which looks for drivers by name, still takes the keys for sliders.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, FCurve, Key, Scene

from ...core.arrays import Bools, Floats, Ints
from .bulk import read_floats

_NAME = ".Facewright preview"
_WORTHWHILE = 200_000  # points in all keys; fewer are copied in no time
_FEW = 128  # drivers that cost next to nothing


def key_values(key: Key, attribute: str = "value") -> Floats:
    return read_floats(key.key_blocks, attribute)


def set_values(key: Key, places: Ints, values: Floats) -> None:
    """Set these keys' sliders, unless they already have these values."""
    ends = (key_values(key, end)[places] for end in ("slider_min", "slider_max"))
    if _replace(key, places, np.clip(values, *ends)):
        key.update_tag()
        key.user.update_tag()


def exists(data: ID) -> bool:
    """Whether the data has been neither deleted nor replaced by undo or a file load."""
    try:
        return bool(data.name)
    except ReferenceError:
        return False


def is_temporary(curve: FCurve) -> bool:
    """Whether the driver is one of a feed's."""
    sources = (variable.targets[0].id for variable in curve.driver.variables)
    return any(source and source.name.startswith(_NAME) for source in sources)


@dataclass
class _Fed:
    places: Ints  # of the keys that are fed; the arrays below follow it
    values: Floats
    limits: tuple[Floats, Floats]
    driven: Bools
    array: str  # the source's property
    was_animated: bool
    paths: list[str] = field(default_factory=list)
    late: dict[int, float] = field(default_factory=dict)  # values with no driver yet, by place

    def shown(self) -> Floats:
        shown: Floats = np.clip(self.values.astype(np.float32), *self.limits)
        return shown


class KeyFeed:
    """Writes sliders quickly from `attach` until `detach`, and plainly at other times."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._source: Any = None
        self._fed: dict[Key, _Fed] = {}

    def attach(self, key: Key, places: Ints, coming: Floats) -> None:
        """Start to feed these keys. Those that differ from `coming` are about to move."""
        is_local = not (key.library or key.user.library or key.user.override_library)
        if not is_local or len(key.key_blocks) * len(key.reference_key.points) < _WORTHWHILE:
            return
        if self._source is None:
            self._source = bpy.data.objects.new(_NAME, None)  # in no scene
        values, low, high = (
            key_values(key, a)[places] for a in ("value", "slider_min", "slider_max")
        )
        driven, array = np.zeros(len(places), bool), f"values {len(self._fed)}"
        self._fed[key] = _Fed(places, values, (low, high), driven, array, bool(key.animation_data))
        self._source[array] = values.tolist()
        wanted = coming.astype(np.float32) != values
        wanted[0] = True  # one driver is needed to have the mesh mixed again
        self._drive(key, wanted | (len(places) <= _FEW or _is_read(key)))

    def write(self, key: Key, places: Ints, values: Floats) -> None:
        fed = self._fed.get(key)
        if fed is None:
            set_values(key, places, values)
            return
        changed = (values != fed.values).nonzero()[0].tolist()
        if not changed:
            return
        fed.values, array, late = values, self._source[fed.array], {}
        for number in changed:  # there are few, and numpy is slow to start
            array[number] = value = values.item(number)
            if not fed.driven[number]:
                late[places.item(number)] = value
        for evaluated in self._copies(key) if late else ():
            for place, value in late.items():
                block = evaluated.key_blocks[place]
                block.value = value
                fed.late[place] = block.value  # as Blender rounds and limits it
        self._source.update_tag()

    def drives_all(self, key: Key) -> bool:
        """Whether all of the keys that are fed have drivers, which nothing overwrites."""
        return key in self._fed and len(self._fed[key].paths) == len(self._fed[key].places)

    def hold(self, key: Key, places: Ints, values: Floats) -> None:
        """Write the last values again where animation, or a new copy, has replaced them."""
        fed = self._fed.get(key)
        if fed is None:
            set_values(key, places, values)
            return
        is_played = key.animation_data.action or len(key.animation_data.nla_tracks)
        for evaluated in self._copies(key) if fed.late or is_played else ():
            blocks = evaluated.key_blocks
            may_differ = is_played or any(blocks[n].value != v for n, v in fed.late.items())
            if may_differ and _replace(evaluated, places, fed.shown()):
                self._source.update_tag()

    def _copies(self, key: Key) -> list[Key]:
        graphs = (layer.depsgraph for layer in self._scene.view_layers)
        return [copy for graph in graphs if graph and (copy := key.evaluated_get(graph)) != key]

    def lagging(self) -> dict[Key, Bools]:
        """Return the keys whose sliders do not yet show what the mesh does."""
        behind = {
            key: ~fed.driven & (key_values(key)[fed.places] != fed.shown())
            for key, fed in self._fed.items()
        }
        return {key: wanted for key, wanted in behind.items() if wanted.any()}

    def catch_up(self) -> None:
        """Give those keys drivers. That costs one slow update."""
        for key, wanted in self.lagging().items():
            self._drive(key, wanted)

    def detach(self) -> None:
        """Remove all that was added, and leave the last values set."""
        every, source, self._fed, self._source = self._fed, self._source, {}, None
        for key, fed in every.items():
            if exists(key) and (animation := key.animation_data):
                for curve in filter(None, map(animation.drivers.find, fed.paths)):
                    animation.drivers.remove(curve)
                in_use = animation.action or len(animation.nla_tracks) or len(animation.drivers)
                if not (fed.was_animated or in_use):
                    key.animation_data_clear()
                set_values(key, fed.places, fed.values)
                key.update_tag()
        if source is not None and exists(source):
            bpy.data.objects.remove(source)

    def _drive(self, key: Key, wanted: Bools) -> None:
        fed, drivers = self._fed[key], (key.animation_data or key.animation_data_create()).drivers
        for number in np.flatnonzero(wanted):
            path = f"key_blocks[{fed.places[number]}].value"
            if drivers.find(path):
                continue
            curve: Any = drivers.new(path)
            fed.paths.append(path)
            fed.driven[number] = True
            fed.late.pop(int(fed.places[number]), None)
            curve.keyframe_points.clear()
            curve.driver.type = "SUM"
            target = curve.driver.variables.new().targets[0]
            target.id, target.data_path = self._source, f'["{fed.array}"][{number}]'
        key.update_tag()


def _replace(key: Key, places: Ints, values: Floats) -> bool:
    """Even an unchanged `foreach_set` tags an original Key, so compare first."""
    every = key_values(key)
    if (every[places] == values.astype(np.float32)).all():
        return False
    every[places] = values
    key.key_blocks.foreach_set("value", every)
    return True


def _is_read(key: Key) -> bool:
    """Whether a driver reads the keys. Blender runs it only when it knows that they changed."""

    def reads(target: Any) -> bool:
        through = target.id.data if isinstance(target.id, bpy.types.Object) else target.id
        return through in (key, key.user) and "key_blocks" in target.data_path

    return any(
        reads(target)
        for animation in _animations()
        for curve in animation.drivers
        for variable in curve.driver.variables
        for target in variable.targets
    )


def _animations() -> Iterator[Any]:
    data = bpy.data
    for kind in (
        *(data.shape_keys, data.objects, data.meshes, data.armatures, data.curves, data.lattices),
        *(data.materials, data.node_groups, data.textures, data.lights, data.cameras, data.scenes),
    ):
        for each in kind:
            for owner in (each, getattr(each, "node_tree", None)):
                if owner and owner.animation_data:
                    yield owner.animation_data
