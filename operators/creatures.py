"""Pair an actor's poses with a creature's, and map a take through the pairs."""

from dataclasses import replace

import bpy
import numpy as np
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.rig.curves import ControlCurves
from ..core.settings import did_you_mean
from ..facial_addon.creature_properties import FACEWRIGHT_PG_creature_options, creature_options
from ..facial_addon.scene import creatures
from ..facial_addon.scene.creature_channels import Slot, creature_slots, key_creature
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.names import numbered
from ..facial_addon.scene.timing import Timing
from ..formats.captured import read_capture
from ..formats.creature_pairs import read_pairs, write_pairs
from .base import FacewrightOperator, FileOperator, SaveOperator


def _need_creature(context: Context) -> Object:
    creature: Object | None = creature_options(context).creature
    if creature is None or creature.name not in scene_in(context).objects:
        raise FacewrightError("There is no creature. Choose its armature or mesh.")
    return creature


def _need_actor(context: Context) -> None:
    options = creature_options(context)
    if options.curves_path:
        return
    if options.actor is None or options.actor.name not in scene_in(context).objects:
        raise FacewrightError("There is no actor. Choose a face with a take, or a curves file.")
    if options.actor == options.creature:
        raise FacewrightError("The actor and the creature are the same. Choose another for one.")


def _need_pairs(context: Context) -> None:
    if not creatures.stored_pairs(_need_creature(context)).pairs:
        raise FacewrightError("The creature has no pairs. Pose it at a frame and press Add Pair.")


def _slots(context: Context) -> dict[str, list[Slot]]:
    options = creature_options(context)
    actor = [options.actor] if options.actor and not options.curves_path else []
    slots = creature_slots(options.creature, without=actor)
    if not slots:
        raise FacewrightError(
            f"'{options.creature.name}' has no bones, shape keys or properties to pose. "
            "Choose the creature's rig."
        )
    return slots


def _take(context: Context, frame: float | None = None) -> ControlCurves:
    """Return the actor at one frame, or at each whole frame of the take."""
    options, timing = creature_options(context), Timing.of(scene_in(context))
    if not options.curves_path:
        frames = creatures.keyed_frames(options.actor) if frame is None else np.array([frame])
        return creatures.played_take(options.actor, frames)
    curves = read_capture(bpy.path.abspath(options.curves_path)).curves
    times = np.arange(np.ceil(curves.times[-1] * timing.fps - 1e-6) + 1) / timing.fps
    if frame is not None:
        if not -1e-6 <= timing.seconds(frame) <= times[-1] + 1e-6:
            first, last = timing.frames(times[[0, -1]])
            raise FacewrightError(
                f"The curves run from frame {first:.0f} to {last:.0f}. Go to a frame in between."
            )
        times = np.array([timing.seconds(frame)])
    return ControlCurves(curves.names, times, curves.resampled(curves.names, times))


def _actor_pose(context: Context) -> dict[str, float]:
    take = _take(context, scene_in(context).frame_current_final)
    return dict(zip(take.names, take.values[0].tolist(), strict=True))


class FACEWRIGHT_OT_add_creature_pair(FacewrightOperator):
    """Pair the actor at this frame with the creature as it is posed now"""

    bl_idname = "facewright.add_creature_pair"
    bl_label = "Add Pair"
    needs = (_need_creature, _need_actor)

    name: StringProperty(
        name="Name", description="A pair of this name is replaced", options={"SKIP_SAVE"}
    )

    def run(self, context: Context) -> str:
        from ..core.transfer.creatures import CreatureMap

        creature, actor = _need_creature(context), _actor_pose(context)
        pairs = creatures.stored_pairs(creature)
        name = self.name
        if not name.isprintable():
            raise FacewrightError("A pair's name must be plain text on one line.")
        if not name:
            leader = max(actor, key=lambda each: abs(actor[each] - pairs.rest.actor.get(each, 0)))
            name = numbered(leader, {pair.name for pair in pairs.pairs})
        pairs = creatures.with_pair(pairs, name, actor, _slots(context))
        CreatureMap(pairs)  # refuses a contradiction while its cause is plain
        creatures.store_pairs(creature, pairs)
        moved = len(next(pair for pair in pairs.pairs if pair.name == name).creature)
        if not moved:
            self.warn([f"The creature is at rest in '{name}', so it will ignore this expression."])
        return f"Paired '{name}' with {moved} of the creature's channels"


class FACEWRIGHT_OT_set_creature_rest(FacewrightOperator):
    """Take the actor at this frame, and the creature as it is posed now, as both at rest"""

    bl_idname = "facewright.set_creature_rest"
    bl_label = "Set Rest"
    needs = (_need_creature, _need_actor)

    def run(self, context: Context) -> str:
        from ..core.transfer.creatures import CreatureMap

        creature = _need_creature(context)
        pairs = creatures.stored_pairs(creature)
        pairs = creatures.with_rest(pairs, _actor_pose(context), _slots(context))
        if pairs.pairs:
            CreatureMap(pairs)
        creatures.store_pairs(creature, pairs)
        return "Set the rest of the actor and the creature"


class FACEWRIGHT_OT_remove_creature_pair(FacewrightOperator):
    """Remove this pair"""

    bl_idname = "facewright.remove_creature_pair"
    bl_label = "Remove Pair"
    needs = (_need_pairs,)

    name: StringProperty(name="Name")

    def run(self, context: Context) -> str:
        creature = _need_creature(context)
        pairs = creatures.stored_pairs(creature)
        kept = tuple(pair for pair in pairs.pairs if pair.name != self.name)
        if len(kept) == len(pairs.pairs):
            hint = did_you_mean(self.name, [pair.name for pair in kept])
            raise FacewrightError(f"'{creature.name}' has no pair '{self.name}'.{hint}")
        creatures.store_pairs(creature, replace(pairs, pairs=kept))
        return f"Removed '{self.name}'"


class FACEWRIGHT_OT_map_creature_take(FacewrightOperator):
    """Key the creature from the actor's whole take, in a new action"""

    bl_idname = "facewright.map_creature_take"
    bl_label = "Map Take"
    needs = (_need_pairs, _need_actor)

    def run(self, context: Context) -> str:
        from ..core.transfer.creatures import CreatureMap

        creature, scene, take = _need_creature(context), scene_in(context), _take(context)
        mapping = CreatureMap(creatures.stored_pairs(creature))
        actor, warnings = mapping.actor_values(take)
        curves = ControlCurves(mapping.creature_names, take.times, mapping(actor))
        frames = Timing.of(scene).frames(take.times)
        self.warn([*warnings, *key_creature(_slots(context), curves, frames, "Mapped")[1]])
        return f"Mapped {len(frames):,} frames onto '{creature.name}'"


class FACEWRIGHT_OT_export_creature_pairs(SaveOperator):
    """Save the pairs as JSON, for the command line or another file"""

    bl_idname = "facewright.export_creature_pairs"
    bl_label = "Export Pairs"
    needs = (_need_pairs,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(_need_creature(context).name)}_pairs.json"

    def run(self, context: Context) -> str:
        path = bpy.path.ensure_ext(self.path(), ".json")
        write_pairs(path, creatures.stored_pairs(_need_creature(context)))
        return f"Wrote {path}"


class FACEWRIGHT_OT_import_creature_pairs(FileOperator):
    """Replace the creature's pairs with those of a file"""

    bl_idname = "facewright.import_creature_pairs"
    bl_label = "Import Pairs"
    needs = (_need_creature,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        pairs = read_pairs(self.path())
        creatures.store_pairs(_need_creature(context), pairs)
        return f"Read {len(pairs.pairs)} pairs"


CLASSES = (
    FACEWRIGHT_PG_creature_options,
    FACEWRIGHT_OT_add_creature_pair,
    FACEWRIGHT_OT_set_creature_rest,
    FACEWRIGHT_OT_remove_creature_pair,
    FACEWRIGHT_OT_map_creature_take,
    FACEWRIGHT_OT_export_creature_pairs,
    FACEWRIGHT_OT_import_creature_pairs,
)
POINTERS = ((bpy.types.Scene, "facewright_creature", FACEWRIGHT_PG_creature_options),)
