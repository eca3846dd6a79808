"""The pose that the viewer sees: read it, set it, key it, and show it while it changes."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Key, Object

from ...core.arrays import Floats, Ints
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .channels import Address, check_address
from .controls import face_channels
from .face_parts import (
    face_parts,
    free_keys,
    has_shapes,
    key_of,
    scene_of,
    update_transforms,
    value_path,
)
from .fcurves import check_animatable
from .key_feed import KeyFeed, exists, key_values, set_values

_IDLE = 0.15  # seconds


class _Targets:
    """The sliders and channels behind some controls."""

    def __init__(self, face: Object, names: Sequence[str]) -> None:
        columns = {name: column for column, name in enumerate(names)}
        self.count, self.parts = len(names), face_parts(face)
        self.all_channels = face_channels(face)
        self.channels = [
            (each, columns[each.name]) for each in self.all_channels if each.name in columns
        ]
        for channel, _ in self.channels:
            check_address(channel.address)
        known = {channel.name for channel in self.all_channels}
        self.keys: dict[Key, tuple[Ints, Ints]] = {}  # the keys' places, and their controls'
        for part in filter(has_shapes, self.parts):
            free = {block.name for block in free_keys(part)}
            known |= free
            blocks = enumerate(key_of(part).key_blocks.keys())
            pairs = [(n, columns[name]) for n, name in blocks if name in free and name in columns]
            if pairs:
                self.keys[key_of(part)] = np.array(pairs)[:, 0], np.array(pairs)[:, 1]
        self._data = {*self.parts, *self.keys, *(each.address.owner for each in self.all_channels)}
        for name in (name for name in names if name not in known):
            raise FacewrightError(
                f"'{face.name}' has no slider '{name}'.{did_you_mean(name, sorted(known))}"
            )

    def exist(self) -> bool:
        return all(map(exists, self._data))

    def read(self) -> Floats:
        values = np.zeros(self.count)
        for key, (places, columns) in reversed(self.keys.items()):  # the face's own win
            values[columns] = key_values(key)[places]
        for channel, column in self.channels:
            values[column] = channel.to_control(channel.address.get())
        return values

    def checked(self, values: Floats | Sequence[float]) -> Floats:
        array = np.array(values, float)
        if array.shape != (self.count,) or not np.isfinite(array).all():
            raise FacewrightError(f"A pose needs {self.count} finite values, one for each control.")
        return array

    def write(self, values: Floats, to_key: Callable[[Key, Ints, Floats], None]) -> None:
        for key, (places, columns) in self.keys.items():
            to_key(key, places, values[columns])
        for channel, column in self.channels:
            wanted = channel.to_blender(values[column])
            if abs(channel.address.get() - wanted) > 1e-6 * abs(channel.span):
                channel.address.set(wanted)


def read_pose(face: Object, names: Sequence[str]) -> Floats:
    """Return the controls' values (C,) as the viewer sees them now, with all layers."""
    update_transforms(face)
    return _Targets(face, names).read()


def set_pose(face: Object, names: Sequence[str], values: Floats | Sequence[float]) -> None:
    """Set the controls on all parts. Animated ones keep these values until the frame changes."""
    update_transforms(face)  # animation that is still to be played would overwrite them
    targets = _Targets(face, names)
    targets.write(targets.checked(values), set_values)


def key_pose(face: Object, names: Sequence[str]) -> None:
    """Key the controls' present values at the current frame, in each owner's active action."""
    targets, scene = _Targets(face, names), scene_of(face)
    wanted: list[tuple[Any, str, int, str]] = []  # owner, path, index and group
    for key, (places, _) in targets.keys.items():
        blocks = key.key_blocks.keys()
        wanted += [(key, value_path(blocks[place]), -1, "") for place in places]
    for channel, _ in targets.channels:
        address = channel.address
        index = address.axis if address.code and not address.in_quaternion else -1
        wanted.append((address.owner, address.path, index, address.bone))
    for owner in {owner for owner, *_ in wanted}:
        if owner.library:
            check_animatable(owner, face.name)
    with _pose_kept(targets):
        for owner, path, index, group in dict.fromkeys(wanted):
            grouping = {"group": group} if group else {}
            owner.keyframe_insert(path, index=index, frame=scene.frame_current_final, **grouping)


class Preview:
    """Shows a changing pose as fast as Blender can. End it with `finish` or `cancel`.

    As a context manager it finishes, or cancels on an error. Do not keep it across an undo step.
    """

    def __init__(self, face: Object, names: Sequence[str]) -> None:
        update_transforms(face)
        self._targets = _Targets(face, names)
        self._restore = _snapshot(self._targets)
        self._feed = KeyFeed(scene_of(face))
        self._shown_at = 0.0
        self._timer = self._when_idle  # Blender knows a timer by its identity
        self._shown: Floats | None = None
        self._attached = self._ended = False
        handlers = bpy.app.handlers
        self._handlers: list[tuple[Any, Callable[..., None]]] = [
            (handlers.frame_change_post, self._hold),
            (handlers.depsgraph_update_post, self._hold),
            *((each, self._detach) for each in (handlers.save_pre, handlers.undo_pre)),
            *((each, self._detach) for each in (handlers.redo_pre, handlers.load_pre)),
        ]

    def show(self, values: Floats | Sequence[float]) -> None:
        """Set the controls (C,). The mesh follows at Blender's next update."""
        if self._ended:
            raise FacewrightError("This preview has ended. Start another.")
        try:
            self._shown = self._targets.checked(values)
            if not self._targets.exist():
                raise FacewrightError("The face was deleted or undone while it was being posed.")
            if not self._attached:
                self._attach(self._shown)
            self._shown_at = time.monotonic()
            self._targets.write(self._shown, self._feed.write)
        except BaseException:
            self.cancel()
            raise

    def finish(self) -> None:
        """Leave the last values set, and nothing temporary."""
        self._end(restore=False)

    def cancel(self) -> None:
        """Leave everything as it was."""
        self._end(restore=True)

    def __enter__(self) -> "Preview":
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        (self.cancel if kind else self.finish)()

    def _attach(self, coming: Floats) -> None:
        self._attached = True
        with _pose_kept(self._targets):
            for key, (places, columns) in self._targets.keys.items():
                self._feed.attach(key, places, coming[columns])
        if not bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.register(self._timer, first_interval=_IDLE)
        is_safe = not self._targets.channels and all(map(self._feed.drives_all, self._targets.keys))
        for handlers, handler in self._handlers:
            if handler not in handlers and not (is_safe and handler == self._hold):
                handlers.append(handler)

    def _end(self, restore: bool) -> None:
        if self._ended:
            return
        self._ended = True
        for handlers, handler in self._handlers:
            if handler in handlers:
                handlers.remove(handler)
        if bpy.app.timers.is_registered(self._timer):
            bpy.app.timers.unregister(self._timer)
        self._detach(restore=restore and self._shown is not None)

    def _detach(self, *_: object, restore: bool = False) -> None:
        """Take all that is temporary out of the file. A later `show` puts it back."""
        attached, self._attached = self._attached, False
        self._feed.detach()
        if (attached or restore) and self._targets.exist():
            _put_back(self._targets, self._restore if restore else _snapshot(self._targets))

    def _when_idle(self) -> float:
        """Have the last sliders follow the mesh, when the slow update will not be felt."""
        is_idle = time.monotonic() - self._shown_at > _IDLE
        if is_idle and self._attached and self._targets.exist() and self._feed.lagging():
            self._feed.catch_up()
        return _IDLE

    def _hold(self, *_: object) -> None:
        """Put the shown values back if the animation has played over them."""
        if self._attached and self._shown is not None and self._targets.exist():
            self._targets.write(self._shown, self._feed.hold)


@contextmanager
def _pose_kept(targets: _Targets) -> Iterator[None]:
    restore = _snapshot(targets)
    yield
    _put_back(targets, restore)


def _put_back(targets: _Targets, restore: Callable[[], None]) -> None:
    """Adding or removing a driver or a curve plays the animation over values set by hand."""
    if any(_is_animated(owner) for owner in _owners(targets)):
        restore()  # if the animation leaves these as they are, one update does for both
        update_transforms(targets.parts[0])
    restore()


def _owners(targets: _Targets) -> set[Any]:
    keys = [key_of(part) for part in targets.parts if has_shapes(part)]
    return {*keys, *(channel.address.owner for channel in targets.all_channels)}


def _is_animated(owner: Any) -> bool:
    animation = owner.animation_data
    return bool(animation and (animation.action or len(animation.nla_tracks)))


def _snapshot(targets: _Targets) -> Callable[[], None]:
    """Return a function that gives all of the face's controls exactly their present values."""
    keys = {key_of(part): key_values(key_of(part)) for part in targets.parts if has_shapes(part)}
    fields = [(each.address, _raw(each.address)) for each in targets.all_channels]

    def restore() -> None:
        for key, values in keys.items():
            set_values(key, np.arange(len(values)), values)
        for address, raw in fields:
            if _raw(address) != raw:
                if address.code:
                    setattr(address.holder, address.path.rpartition(".")[2], raw)
                else:
                    address.set(raw)

    return restore


def _raw(address: Address) -> Any:
    if address.problem():
        return None
    return tuple(address.owner.path_resolve(address.path)) if address.code else address.get()
