"""The keys of layers that follow from other keys: take-overs, turns, limits and the base.

A take-over is keyed as its difference from the take, so that the take can stay the active action.
Its own curves are kept on its action, and it is keyed again when what lies beneath it changes.
"""

import io
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.key_reduction import reduce_keys
from .face_parts import value_path
from .fcurves import ensure_curve, replace_keys, set_keys, start_action
from .layer_stack import Playback, Stack, summed
from .layer_targets import Target
from .layer_tracks import BASE, LIMITS, Track

NOTHING = 1e-7  # an offset that single precision cannot show
_ORDER = ("REPLACE", "ADD", "EDIT")  # each goes over the take and those before it
_MAX_FRAMES = 200_000  # past this, stray keys do not get a key on every frame between them


class Source(NamedTuple):
    """A layer's own curves, joined by straight lines and held past their ends."""

    names: tuple[str, ...]
    frames: Floats  # (F,), local to the action
    values: Floats  # (F, C)
    amounts: Floats  # (F, C)

    def packed(self) -> bytes:
        packed = io.BytesIO()
        np.savez(packed, **self._asdict())
        return packed.getvalue()

    @classmethod
    def of(cls, track: Track) -> "Source":
        with np.load(io.BytesIO(track.notes["source"]), allow_pickle=False) as stored:
            arrays = [stored[field] for field in cls._fields]
        renamed = _renamed_keys(track)
        return cls(tuple(renamed.get(name, name) for name in arrays[0].tolist()), *arrays[1:])

    def store(self, track: Track) -> None:
        track.notes.pop("source", None)  # Blender garbles bytes that are assigned over others
        track.notes["source"] = self.packed()
        if track.owner.id_type == "KEY":
            track.notes["shape_keys"] = track.owner.key_blocks.keys()

    def sample(self, table: Floats, names: Sequence[str], frames: Floats) -> Floats:
        sampled = np.zeros((len(frames), len(names)))
        for column, name in enumerate(names):
            if name in self.names:
                sampled[:, column] = np.interp(
                    frames, self.frames, table[:, self.names.index(name)]
                )
        return sampled


def prepare(stack: Stack, targets: Iterable[Target]) -> None:
    """Set the targets' owners up for layers, without changing what they show."""
    for target in targets:
        playback = stack.playback[target.owner]
        base = start_base(playback)
        free = [
            p for p in target.properties if p not in playback.keyed and p not in playback.others
        ]
        for path, index in (each for each in free if not base.find(*each)):
            # The NLA starts from the default, so any other value needs a key to stay.
            column = target.indices.index(index)
            held, default = target.present()[column], target.default()[column]
            if abs(held - default) > NOTHING:
                if target.owner.animation_data.action is None:
                    start_action(target.owner, f"{target.owner.name}Action", ())
                curve = playback.keyed[path, index] = ensure_curve(target.owner, path, index)
                if not len(curve.keyframe_points):
                    set_keys(curve, playback.first_frame(), np.array([held]))
            base.own_action()
            base.write(path, index, np.zeros(1), np.array([default]))


def mask(playback: Playback, base: Track, properties: Iterable[tuple[str, int]]) -> None:
    """Hide the user's tracks where the active action did, now that it adds to them."""
    for path, index in properties:
        if (path, index) in playback.others and (path, index) in playback.keyed:
            default = _default(playback.owner, path, index)
            if default is not None:
                base.write(path, index, np.zeros(1), np.array([default]))
    base.fit()


def settle(
    stack: Stack, level: str = _ORDER[0], names: Collection[str] | None = None, renewed: str = ""
) -> None:
    """Key what depends on layers of mode `level`, or on the take, for these controls or all.

    `renewed` is the key of a layer that has a new source.
    """
    stack.look_again()
    targets = stack.targets if names is None else stack.targets_of(names)
    for owner, playback in stack.playback.items():
        own = [target for target in targets if target.owner == owner]
        if not playback.layers:
            _take_down(playback, [target for target in stack.targets if target.owner == owner])
            continue
        below: list[Track] = []
        for mode in _ORDER[:-1]:
            reached = _ORDER.index(mode) >= _ORDER.index(level)
            for track in (each for each in playback.layers if each.notes["mode"] == mode):
                whole = mode == "REPLACE" or track.key == renewed
                stale = [target for target in own if whole or not target.is_linear]
                if reached and stale:
                    _key_source(stack, track, below, stale)
                below.append(track)
        _key_limits(stack, playback, [target for target in own if target.channels])


def key_flattened(stack: Stack) -> None:
    """Give each owner a copy of its action that has the layers' result on what they change."""
    frames = {}
    for target in stack.layered():
        playback = stack.playback[target.owner]
        if target.owner.animation_data.action_influence != 1:
            raise FacewrightError(
                f"The take of '{stack.face.name}' plays at less than full influence, which would "
                "weaken the flattened layers too. Set it to 1 in the NLA editor."
            )
        playing = [track for track in playback.adding if not track.muted]
        if any(track.find(*each) for track in playing for each in target.properties):
            ends = [end for t in playing for end in (t.strip.frame_start, t.strip.frame_end)]
            keys = playback.key_frames(target, playing)
            frames[target] = dense_frames(np.append(keys, ends))
    played = stack.values(frames)
    for owner in dict.fromkeys(target.owner for target in frames):
        take = owner.animation_data.action
        start_action(owner, f"{take.name if take else owner.name} flattened", ())
    for target, values in played.items():
        values = np.clip(values, *target.limits()) if target.block else values
        for (path, index), column in zip(target.properties, values.T, strict=True):
            kept = reduce_keys(frames[target], column, 0.0)
            replace_keys(target.owner, path, index, frames[target][kept], column[kept])


def dense_frames(frames: Floats) -> Floats:
    """Return these frames and the whole ones among them, as Blender will store them."""
    if len(frames) and np.ptp(frames) < _MAX_FRAMES:
        frames = np.append(frames, np.arange(np.ceil(frames.min()), frames.max()))
    frames = np.unique(frames.astype(np.float32)).astype(float)
    # Blender merges keys that nearly coincide, and a whole frame is the one to keep.
    frames = np.unique(np.where(np.abs(frames - frames.round()) < 0.011, frames.round(), frames))
    return np.asarray(frames[np.diff(frames, prepend=-np.inf) > 0.011])


def _renamed_keys(track: Track) -> dict[str, str]:
    """Return shape keys' new names by their old ones. Blender renames our curves, but no more."""
    if track.owner.id_type != "KEY":
        return {}
    then, now = list(track.notes.get("shape_keys", ())), track.owner.key_blocks.keys()
    common = set(then) & set(now)
    gone, come = ([name for name in names if name not in common] for names in (then, now))
    if len(gone) != len(come):  # keys were also added or deleted
        gone, come = then, now
    return {
        old: new
        for old, new in zip(gone, come, strict=False)
        if common.isdisjoint((old, new)) and track.find(value_path(new), 0)
    }


def _key_source(stack: Stack, track: Track, below: list[Track], targets: list[Target]) -> None:
    source, replaces = Source.of(track), track.notes["mode"] == "REPLACE"
    playback, own, frames = stack.playback[track.owner], source.frames + track.shift, {}
    track.own_action()
    if _renamed_keys(track):
        source.store(track)
    for target in targets:
        amounts = source.sample(source.amounts, target.names, source.frames)
        if not amounts.any():
            _write(track, target, own, np.zeros((len(own), len(target.indices))))
        elif replaces or not target.is_linear:
            keys = playback.key_frames(target, below)
            first = -np.inf if amounts[0].any() else own[0]
            last = np.inf if amounts[-1].any() else own[-1]
            inside = keys[(keys > first) & (keys < last)]
            frames[target] = dense_frames(
                np.append(own if len(own) > 1 or not len(inside) else [], inside)
            )
        else:
            frames[target] = own
    for target, take in stack.takes(frames).items():
        at = frames[target]
        values, amounts = (
            source.sample(table, target.names, at - track.shift)
            for table in (source.values, source.amounts)
        )
        present = summed(below, target, at)
        controls = target.controls(take, present)
        controls += amounts * (values - controls if replaces else values)
        _write(track, target, at, target.offsets(take, present, controls) - present)
    track.fit()


def _key_limits(stack: Stack, playback: Playback, targets: list[Target]) -> None:
    """Take back what passes a channel's limits. Shape keys stop at theirs by themselves."""
    if not targets:
        return
    layered = [t for t in targets if any(k.find(*p) for k in playback.adding for p in t.properties)]
    frames = {t: dense_frames(playback.key_frames(t, playback.layers)) for t in layered}
    for target, take in stack.takes(frames).items():
        present = summed(playback.layers, target, frames[target])
        alone, controls = target.controls(take, 0 * present), target.controls(take, present)
        low, high = target.limits()
        allowed = np.clip(controls, np.minimum(low, alone), np.maximum(high, alone))
        passes = (np.abs(allowed - controls) > 10 * NOTHING).any(axis=1, keepdims=True)
        if playback.limits is None and passes.any():
            playback.limits = Track.new(playback.owner, "Layer Limits", {"key": LIMITS})
        if playback.limits:
            playback.limits.own_action()
            taken_back = passes * (target.offsets(take, present, allowed) - present)
            _write(playback.limits, target, frames[target], taken_back)
    if playback.limits and len(playback.limits.curves):
        playback.limits.fit()
    elif playback.limits:
        playback.limits.remove()
        playback.limits = None


def _write(track: Track, target: Target, frames: Floats, offsets: Floats) -> None:
    for (path, index), column in zip(target.properties, offsets.T, strict=True):
        if np.abs(column).max(initial=0) > NOTHING:
            steps = np.abs(np.diff(column)) > 0
            needed = np.append(steps, False) | np.append(False, steps)
            needed[0] |= not needed.any()
            track.write(path, index, frames[needed], column[needed])
        elif curve := track.find(path, index):
            track.curves.remove(curve)


def start_base(playback: Playback) -> Track:
    """Return the track that the owner's layers stand on, making it if there is none."""
    if playback.base:
        animation = playback.owner.animation_data
        if animation.action_blend_type == "REPLACE":  # as Push Down leaves it
            animation.action_blend_type = "COMBINE"
        return playback.base
    animation = playback.owner.animation_data or playback.owner.animation_data_create()
    blend = animation.action_blend_type
    base = playback.base = Track.new(playback.owner, "Layer Base", {"key": BASE, "blend": blend})
    base.track.lock = True
    if blend == "REPLACE":
        mask(playback, base, playback.keyed)
        animation.action_blend_type = "COMBINE"
    return base


def _take_down(playback: Playback, targets: Sequence[Target]) -> None:
    """Leave an owner that has no layers any more as it was before it had any."""
    if playback.limits:
        playback.limits.remove()
    if playback.base:
        for target in targets:
            if any(p not in playback.keyed and playback.base.find(*p) for p in target.properties):
                target.assign(playback.take(target, np.zeros(1))[0])
        playback.owner.animation_data.action_blend_type = playback.base.notes["blend"]
        playback.base.remove()


def _default(owner: Any, path: str, index: int) -> float | None:
    """Return the value that the NLA starts a property from, or None if it is gone."""
    try:
        if path.endswith('"]'):
            start = path.rindex('["')
            holder = owner.path_resolve(path[:start]) if start else owner
            value = holder.id_properties_ui(path[start + 2 : -2]).as_dict()["default"]
        else:
            parent, _, field = path.rpartition(".")
            about = (owner.path_resolve(parent) if parent else owner).bl_rna.properties[field]
            if about.type == "ENUM":
                return float(about.enum_items[about.default].value)
            value = about.default_array[:] if about.is_array else about.default
    except (ValueError, KeyError):
        return None
    return float(value[index] if isinstance(value, list | tuple) else value)
