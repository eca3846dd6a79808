"""A face's layers as they now stand, and the values that Blender makes of them."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .face_parts import scene_of
from .fcurves import action_curves, key_frames, sample_curve
from .layer_targets import Target, face_targets, first_targets
from .layer_tracks import BASE, LIMITS, Track, others_properties, plays, tracks_of
from .timing import frame_kept, go_to_frame


class Playback:
    """What animates one owner. Make a new one after adding or removing tracks."""

    def __init__(self, owner: Any) -> None:
        self.owner, tracks = owner, tracks_of(owner)
        self.base = next((track for track in tracks if track.key == BASE), None)
        self.limits = next((track for track in tracks if track.key == LIMITS), None)
        self.layers = [track for track in tracks if track.key not in (BASE, LIMITS)]
        self.adding = [track for track in tracks if track.key != BASE]
        self.keyed = {(c.data_path, c.array_index): c for c in action_curves(owner) if plays(c)}

    @cached_property
    def others(self) -> set[tuple[str, int]]:
        return others_properties(self.owner)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is set up as we leave it, so that its curves alone give its values."""
        animation = self.owner.animation_data
        if animation is None:
            return True
        return bool(
            animation.action_blend_type == ("COMBINE" if self.base or self.adding else "REPLACE")
            and (animation.action_influence, animation.action_extrapolation) == (1, "HOLD")
            and animation.use_nla
            and not animation.use_tweak_mode
            and not any(track.is_solo for track in animation.nla_tracks)
            and all(track.is_plain for track in self.adding)
            and not (self.base and self.base.muted)
            and not self.has_others_above()
        )

    def is_predictable(self, target: Target) -> bool:
        shared = [each for each in target.properties if each in self.others]
        if self.base or self.adding:
            return self.is_plain and all(self.base and self.base.find(*each) for each in shared)
        return self.is_plain and all(each in self.keyed for each in shared)

    def take(self, target: Target, frames: Floats) -> Floats:
        """Return the active action's values (F, K)."""
        columns = []
        for column, each in enumerate(target.properties):
            curve = self.keyed.get(each) or (self.base.find(*each) if self.base else None)
            if curve:
                columns.append(sample_curve(curve, frames))
            else:
                columns.append(np.full(len(frames), target.present()[column]))
        return np.column_stack(columns)

    def key_frames(self, target: Target, tracks: Iterable[Track]) -> Floats:
        """Return the frames at which the take or these tracks have keys."""
        found = [key_frames(self.keyed[each]) for each in target.properties if each in self.keyed]
        for track in tracks:
            curves = filter(None, (track.find(*each) for each in target.properties))
            found += [key_frames(curve) + track.shift for curve in curves]
        return np.unique(np.concatenate([np.empty(0), *found]))

    def first_frame(self) -> Floats:
        """Return the frame (1,) at which the active action starts."""
        return np.array([self.owner.animation_data.action.frame_range[0]])

    def has_others_above(self) -> bool:
        if not (self.base and self.others):
            return False
        tracks, ours = self.owner.animation_data.nla_tracks[:], [t.track for t in self.adding]
        return any(
            not t.mute and t not in ours for t in tracks[tracks.index(self.base.track) + 1 :]
        )


class Stack:
    """A face's targets, with the playback of each owner."""

    def __init__(self, face: Object) -> None:
        self.face, self.targets = face, face_targets(face)
        self.first = first_targets(self.targets)
        self.owners = list(dict.fromkeys(target.owner for target in self.targets))
        self.look_again()

    def look_again(self) -> None:
        self.playback = {owner: Playback(owner) for owner in self.owners}

    def check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.first:
                raise FacewrightError(
                    f"'{self.face.name}' has no slider '{name}'.{did_you_mean(name, [*self.first])}"
                )

    def targets_of(self, names: Collection[str]) -> list[Target]:
        return [each for each in self.targets if any(name in names for name in each.names)]

    def shown(self, names: Sequence[str], frames: Floats) -> Floats:
        """Return the controls (F, C) as Blender plays them."""
        self.check_names(names)
        played = self.values({self.first[name]: frames for name in names})
        columns = {
            t: np.clip(t.controls(rows, 0 * rows), *t.limits()) for t, rows in played.items()
        }
        shown = np.empty((len(frames), len(names)))
        for column, name in enumerate(names):
            shown[:, column] = columns[self.first[name]][:, self.first[name].names.index(name)]
        return shown

    def values(self, frames: dict[Target, Floats]) -> dict[Target, Floats]:
        """Return each target's values (F, K) at its frames, with all layers."""
        found = self._played({t: at for t, at in frames.items() if not self._is_predictable(t)})
        for target, at in frames.items():
            if target not in found:
                playback = self.playback[target.owner]
                offsets = summed(playback.adding, target, at)
                found[target] = target.combined(playback.take(target, at), offsets)
        return found

    def takes(self, frames: dict[Target, Floats]) -> dict[Target, Floats]:
        """Return each target's values (F, K) at its frames, as they would be without layers."""
        mixed = {
            t: at for t, at in frames.items() if not self._is_predictable(t) and self._is_mixed(t)
        }
        with ExitStack() as undo:
            for owner in dict.fromkeys(target.owner for target in mixed):
                for track in (each.track for each in self.playback[owner].adding):
                    undo.callback(setattr, track, "mute", track.mute)
                    track.mute = True
            played = self._played(mixed)
        return {
            target: played[target]
            if target in played
            else self.playback[target.owner].take(target, at)
            for target, at in frames.items()
        }

    def layered(self) -> list[Target]:
        """Return the targets that some layer has a curve for."""
        return [
            target
            for target in self.targets
            if any(
                k.find(*p) for k in self.playback[target.owner].layers for p in target.properties
            )
        ]

    def _is_predictable(self, target: Target) -> bool:
        return self.playback[target.owner].is_predictable(target)

    def _is_mixed(self, target: Target) -> bool:
        faded = target.owner.animation_data.action_influence != 1
        return faded or not self.playback[target.owner].others.isdisjoint(target.properties)

    def _played(self, frames: dict[Target, Floats]) -> dict[Target, Floats]:
        """Step through the frames, for what the user's own NLA set-up has a say in."""
        if not frames:
            return {}
        scene, every = scene_of(self.face), np.unique(np.concatenate([*frames.values()]))
        tables = {target: np.empty((len(every), len(target.indices))) for target in frames}
        with frame_kept(scene):
            for row, frame in enumerate(every.tolist()):
                go_to_frame(scene, frame)
                graph = scene.view_layers[0].depsgraph
                for target, table in tables.items():
                    table[row] = target.present(target.owner.evaluated_get(graph))
        return {target: tables[target][np.searchsorted(every, at)] for target, at in frames.items()}


def summed(tracks: Iterable[Track], target: Target, frames: Floats) -> Floats:
    """Return what the tracks add (F, K)."""
    total = np.zeros((len(frames), len(target.indices)))
    for track in tracks:
        for column, (path, index) in enumerate(target.properties):
            total[:, column] += track.sample(path, index, frames)
    return total
