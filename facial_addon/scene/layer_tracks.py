"""The NLA tracks that hold layers, on one owner: a mesh's shape keys, an armature or an object.

The take stays the active action, which Blender evaluates last, and is set to Combine. Below it
each layer is one strip that adds offsets. What a layer is, its action says in a custom property,
so a track that is renamed, muted, moved or deleted in the NLA editor needs no bookkeeping.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve

from ...core.arrays import Floats
from .fcurves import HAS_SLOTS, copy_keys, sample_curve, set_keys, slot_curves
from .record import check_version

VERSION = 1
TAG = "facewright_layer"
BASE, LIMITS = "BASE", "LIMITS"  # the keys of the two tracks that serve the layers
_STRIP_FIELDS = (
    *(["action_slot"] if HAS_SLOTS else []),
    *("name", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "blend_in", "blend_out", "use_reverse", "use_sync_length"),
    *("mute", "use_animated_influence", "influence", "use_animated_time"),
)


class Track:
    """One of our tracks. Frames are the scene's, unless they are called local to its action."""

    def __init__(self, owner: Any, track: Any) -> None:
        self.owner, self.track, self.strip = owner, track, track.strips[0]

    @classmethod
    def new(cls, owner: Any, name: str, notes: Mapping[str, Any]) -> "Track":
        """Add an empty track above the others."""
        action: Any = bpy.data.actions.new(f"{name} ({_known_as(owner)})")
        action[TAG] = {**notes, "version": VERSION}
        if HAS_SLOTS:
            slot = action.slots.new(owner.id_type, owner.name)
            action.layers.new("Layer").strips.new(type="KEYFRAME").channelbags.new(slot)
        else:
            action.id_root = owner.id_type
        track = (owner.animation_data or owner.animation_data_create()).nla_tracks.new()
        track.name = name
        strip = track.strips.new(name, 0, action)
        if HAS_SLOTS:
            strip.action_slot = slot
        strip.name, strip.extrapolation, strip.use_sync_length = name, "HOLD", True
        strip.blend_type = "REPLACE" if notes["key"] == BASE else "ADD"
        made = cls(owner, track)
        made.fit(0.0)
        return made

    @property
    def notes(self) -> Any:
        return self.strip.action[TAG]

    @property
    def key(self) -> str:
        """The same on every owner that has this layer."""
        return str(self.notes["key"])

    @property
    def curves(self) -> Any:
        return strip_curves(self.strip)

    @property
    def shift(self) -> float:
        """Scene frames less local ones."""
        return float(self.strip.frame_start - self.strip.action_frame_start)

    @property
    def muted(self) -> bool:
        return bool(self.track.mute or self.strip.mute)

    @property
    def is_plain(self) -> bool:
        """Whether `sample` gives what Blender does with it."""
        strip = self.strip
        return bool(
            len(self.track.strips) == 1
            and strip.blend_type == ("REPLACE" if self.key == BASE else "ADD")
            and strip.extrapolation == "HOLD"
            and abs(strip.scale - 1) + abs(strip.repeat - 1) < 1e-6
            and not (strip.use_reverse or strip.use_animated_time or len(strip.modifiers))
            and not (strip.blend_in or strip.blend_out)
        )

    def find(self, path: str, index: int) -> FCurve | None:
        curves = self.curves
        return curves.find(path, index=index) if len(curves) else None

    def ensure(self, path: str, index: int) -> FCurve:
        return self.find(path, index) or self.curves.new(path, index=index)

    def write(self, path: str, index: int, frames: Floats, values: Floats) -> None:
        """Replace a curve's keys."""
        curve = self.ensure(path, index)
        curve.keyframe_points.clear()
        set_keys(curve, frames - self.shift, values)

    def sample(self, path: str, index: int, frames: Floats) -> Floats:
        """Return what it adds to a property."""
        curve, strip = self.find(path, index), self.strip
        if self.muted or curve is None or not plays(curve):
            return np.zeros(len(frames))
        local = np.clip(frames - self.shift, strip.action_frame_start, strip.action_frame_end)
        return self.strength(frames) * sample_curve(curve, local)

    def strength(self, frames: Floats) -> Floats:
        strip = self.strip
        if not strip.use_animated_influence:
            return np.ones(len(frames))
        curve = strip.fcurves.find("influence")
        if curve is None or not plays(curve):
            return np.full(len(frames), strip.influence)
        return np.clip(
            sample_curve(curve, np.clip(frames, strip.frame_start, strip.frame_end)), 0, 1
        )

    def set_strength(self, strength: float) -> None:
        self.strip.use_animated_influence = True
        self.strip.influence = strength
        curve = self.strip.fcurves.find("influence")
        curve.keyframe_points.clear()
        set_keys(curve, np.array([self.strip.frame_start]), np.array([strength]))

    def fit(self, shift: float | None = None) -> None:
        """Make the strip span its keys, perhaps at another shift, and have Blender show them."""
        strip, shift = self.strip, self.shift if shift is None else shift
        if self.key != BASE:
            self._complete_quaternions()
        ends = [end for curve in self.curves if len(curve.keyframe_points) for end in curve.range()]
        first = math.floor(min(ends, default=0))
        last = max(math.ceil(max(ends, default=0)), first + 1)
        strip.action_frame_end = max(last, strip.action_frame_end)
        strip.action_frame_start, strip.action_frame_end = first, last
        strip.frame_start_ui = first + shift
        self.show()

    def show(self) -> None:
        """Have Blender play the track again at its next update."""
        self.strip.action.update_tag()
        self.owner.update_tag()

    def own_action(self) -> None:
        """Stop sharing the action with a copy of the face."""
        action = self.strip.action
        if action.library or action.users - action.use_fake_user > 1:
            identifier = self.strip.action_slot.identifier if HAS_SLOTS else ""
            self.strip.action = action.copy()
            if HAS_SLOTS:
                self.strip.action_slot = self.strip.action.slots[identifier]

    def move_to_top(self) -> None:
        """Blender has no call for this, so the track is made again."""
        tracks, old = self.owner.animation_data.nla_tracks, self.track
        new = tracks.new()
        for strip in old.strips:
            copy = new.strips.new(
                strip.name, math.ceil(max(s.frame_end for s in old.strips)) + 1, strip.action
            )
            for field in _STRIP_FIELDS:
                setattr(copy, field, getattr(strip, field))
            for curve in strip.fcurves:
                if made := copy.fcurves.find(curve.data_path):
                    made.keyframe_points.clear()
                    copy_keys(curve, made)
        settings = old.name, old.mute, old.lock
        tracks.remove(old)
        new.name, new.mute, new.lock = settings
        self.track, self.strip = new, new.strips[0]

    def remove(self) -> None:
        action = self.strip.action
        self.owner.animation_data.nla_tracks.remove(self.track)
        if not action.users:
            bpy.data.actions.remove(action)
        self.owner.update_tag()

    def _complete_quaternions(self) -> None:
        """Blender adds all four components, and takes a missing first one as 1."""
        turns = {c.data_path: c for c in self.curves if c.data_path.endswith("_quaternion")}
        for path, curve in turns.items():
            if self.find(path, 0) is None:
                set_keys(self.ensure(path, 0), np.array(curve.range()[:1]), np.zeros(1))
            elif not any(self.find(path, index) for index in (1, 2, 3)):
                self.curves.remove(curve)


def tracks_of(owner: Any) -> list[Track]:
    """Return our tracks, from the bottom up."""
    animation = owner.animation_data
    found = [Track(owner, t) for t in animation.nla_tracks if _is_ours(t)] if animation else []
    for track in found:
        check_version(track.notes, VERSION, track.strip.action)
    return found


def layer_tracks(owner: Any) -> list[Track]:
    return [track for track in tracks_of(owner) if track.key not in (BASE, LIMITS)]


def find_track(owner: Any, key: str) -> Track | None:
    return next((track for track in tracks_of(owner) if track.key == key), None)


def others_properties(owner: Any) -> set[tuple[str, int]]:
    """Return the data paths and indices that the user's own tracks animate."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    playing = (track for track in tracks if not track.mute and not _is_ours(track))
    strips = (strip for track in playing for strip in _action_strips(track.strips))
    return {(c.data_path, c.array_index) for strip in strips for c in strip_curves(strip)}


def unlayered_value(owner: Any, path: str, index: int, present: float) -> float:
    """Return the value of a property that the take does not key, as it is without layers."""
    base = find_track(owner, BASE)
    curve = base.find(path, index) if base else None
    return curve.evaluate(0) if curve else present


def strip_curves(strip: Any) -> Any:
    return slot_curves(strip.action, strip.action_slot if HAS_SLOTS else None)


def plays(curve: FCurve) -> bool:
    empty = not len(curve.keyframe_points) and not len(curve.modifiers)
    return not (empty or curve.mute or (curve.group and curve.group.mute))


def _is_ours(track: Any) -> bool:
    return bool(len(track.strips) and track.strips[0].action and TAG in track.strips[0].action)


def _action_strips(strips: Any) -> Iterator[Any]:
    for strip in strips:
        if strip.action:
            yield strip
        yield from _action_strips(strip.strips)


def _known_as(owner: Any) -> str:
    return str(owner.user.name if isinstance(owner, bpy.types.Key) else owner.name)
