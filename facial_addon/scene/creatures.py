"""A creature's paired poses, kept in the .blend, and the actor's take that they map."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.curves import ControlCurves
from ...core.transfer.creatures_pairs import CreaturePairs, Pair
from ...formats.creature_pairs import pairs_text, parse_pairs
from ...formats.json_fields import LARGEST
from .animation import read_played_curves
from .controls import control_names
from .creature_channels import Slot
from .face_parts import check_face, scene_of
from .fcurves import action_curves
from .layer_targets import face_owners
from .record import stored_record
from .timing import Timing

_RECORD = "creature_pairs"  # the text of a pairs file, which has its own version
_STILL = 1e-6


def stored_pairs(creature: Object) -> CreaturePairs:
    text = stored_record(creature, create=False).get(_RECORD)
    return parse_pairs(text, creature.name) if text else CreaturePairs()


def store_pairs(creature: Object, pairs: CreaturePairs) -> None:
    stored_record(creature)[_RECORD] = pairs_text(pairs)


def with_pair(
    pairs: CreaturePairs, name: str, actor: Mapping[str, float], slots: dict[str, list[Slot]]
) -> CreaturePairs:
    """Pair the actor's pose with the creature's present one, replacing a pair of that name."""
    rest, limits, pose = dict(pairs.rest.creature), dict(pairs.limits), {}
    for channel, group in slots.items():
        still = rest.get(channel, group[0].rest)
        if still is None:
            continue
        slot = max(group, key=lambda each: abs(each.value - still))
        if abs(slot.value - still) > _STILL:
            pose[channel], rest[channel] = float(np.clip(slot.value, *slot.limits)), still
            if slot.limits != (-LARGEST, LARGEST):
                limits[channel] = slot.limits
    by_name = {pair.name: pair for pair in pairs.pairs} | {name: Pair(name, dict(actor), pose)}
    return CreaturePairs(tuple(by_name.values()), replace(pairs.rest, creature=rest), limits)


def with_rest(
    pairs: CreaturePairs, actor: Mapping[str, float], slots: dict[str, list[Slot]]
) -> CreaturePairs:
    """Make the actor's pose and the creature's present one the rest."""
    rest = dict(pairs.rest.creature)
    for channel, (slot, *_) in slots.items():
        if channel in rest or slot.rest is None or abs(slot.value - slot.rest) > _STILL:
            rest[channel] = slot.value
    return replace(pairs, rest=Pair(pairs.rest.name, dict(actor), rest))


def played_take(actor: Object, frames: Floats) -> ControlCurves:
    """Return the face's controls at these frames, with its layers."""
    check_face(actor)
    timing = Timing.of(scene_of(actor))
    times = (frames - timing.start_frame) / timing.fps
    return read_played_curves(actor, control_names(actor), times, timing)


def keyed_frames(actor: Object) -> Floats:
    """Return the whole frames from the face's first key to its last."""
    check_face(actor)
    owners = list(face_owners(actor))
    ends = [end for o in owners for c in action_curves(o) for end in c.range()[:]]
    tracks = [t for o in owners if o.animation_data for t in o.animation_data.nla_tracks]
    if not ends and tracks:
        ends = [scene_of(actor).frame_start, scene_of(actor).frame_end]
    if not ends:
        raise FacewrightError(f"'{actor.name}' has no animation. Solve or import a take onto it.")
    return np.arange(np.floor(min(ends)), np.ceil(max(ends)) + 1)
