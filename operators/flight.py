"""Fit a ball's physics to recorded flights, compare the paths, and bridge a prop's gaps."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import BoolProperty, CollectionProperty, StringProperty
from bpy.types import Context, Object, OperatorFileListElement

from ..core.errors import FacewrightError
from ..core.motion.flight_physics import BallPhysics
from ..core.progress import Steps
from ..facial_addon import flight_properties
from ..facial_addon.flight_properties import fitted_physics, store_physics
from ..facial_addon.scene import flight_paths
from ..facial_addon.scene.face_parts import scene_in, scene_unit
from .base import BrowsingOperator, FacewrightOperator, LongOperator

if TYPE_CHECKING:
    from ..core.motion.position_track import PositionTrack


def _need_physics(context: Context) -> BallPhysics:
    if physics := fitted_physics(context.scene):
        return physics
    raise FacewrightError("There are no ball physics yet. Fit flights first.")


def _need_prop(context: Context) -> Object:
    prop = context.view_layer.objects.active
    if prop and prop.animation_data and prop.animation_data.action:
        return prop
    raise FacewrightError("Select an object whose location is keyed from a ball's track.")


def _fit_and_show(
    operator: FacewrightOperator,
    context: Context,
    tracks: "list[PositionTrack]",
    physics: BallPhysics | None,
) -> Steps[str]:
    from ..core.motion.flight_fit import fit_flights_steps

    fit = yield from fit_flights_steps(tracks, physics)
    paths = [flight.positions for flight in fit.flights]
    flight_paths.show_flights(scene_in(context), tracks, paths, fit.physics.radius)
    store_physics(context.scene, fit.physics, fit.summary())
    operator.warn(fit.warnings)
    return fit.summary()


class FACEWRIGHT_OT_fit_flights(BrowsingOperator):
    """Fit drag, spin lift, bounce and friction to tables of time, x, y, z, and show the paths"""

    bl_idname = "facewright.fit_flights"
    bl_label = "Fit Flights"

    directory: StringProperty(subtype="DIR_PATH", options={"HIDDEN", "SKIP_SAVE"})
    files: CollectionProperty(type=OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"})
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})
    keep_physics: BoolProperty(
        name="Keep Physics",
        description="Fit only each flight's launch and spin, to test the physics on new flights",
        options={"SKIP_SAVE"},
    )

    def has_input(self, context: Context) -> bool:
        return bool(self.filepath or self.directory)

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.flight_fit import flights_in_meters
        from ..formats.position_table import position_tables, read_position_table

        if not self.has_input(context):
            raise FacewrightError("No flights were chosen. Give files, or a folder.")
        physics = _need_physics(context) if self.keep_physics else None
        folder = Path(bpy.path.abspath(self.directory))
        chosen = [folder / each.name for each in self.files if each.name]
        files = position_tables(chosen or [Path(bpy.path.abspath(self.filepath or self.directory))])
        tracks, _, _, notes = flights_in_meters([read_position_table(file) for file in files])
        self.warn(notes)
        return (yield from _fit_and_show(self, context, tracks, physics))


class FACEWRIGHT_OT_compare_flights(LongOperator):
    """Simulate the flights on show again, with the physics as they now are"""

    bl_idname = "facewright.compare_flights"
    bl_label = "Compare Again"
    needs = (_need_physics,)

    def steps(self, context: Context) -> Steps[str]:
        if not (tracks := flight_paths.shown_flights(scene_in(context))):
            raise FacewrightError("No recorded flights are in the scene. Fit flights first.")
        return (yield from _fit_and_show(self, context, tracks, _need_physics(context)))


class FACEWRIGHT_OT_bridge_flight(FacewrightOperator):
    """Fill the gaps between the active object's location keys with flight, in a new action"""

    bl_idname = "facewright.bridge_flight"
    bl_label = "Bridge Gaps"
    needs = (_need_prop,)

    def run(self, context: Context) -> str:
        from ..core.motion.flight_gaps import bridge_gaps, with_skipped_samples

        scene, prop = scene_in(context), _need_prop(context)
        track = with_skipped_samples(flight_paths.keyed_track(scene, prop))
        unit = scene_unit(scene)
        filled = bridge_gaps(track.times, track.positions * unit, fitted_physics(scene)) / unit
        missing, left = (int(np.isnan(each[:, 0]).sum()) for each in (track.positions, filled))
        if missing == left:
            raise FacewrightError(
                f"'{prop.name}' has no gap of up to a second that a flight explains. It needs a "
                "key on each frame where the ball was seen, and none where it was not."
            )
        flight_paths.key_track(scene, prop, replace(track, positions=filled))
        return f"Bridged {missing - left:,} of {missing:,} missing samples"


CLASSES = (
    *flight_properties.CLASSES,
    FACEWRIGHT_OT_fit_flights,
    FACEWRIGHT_OT_compare_flights,
    FACEWRIGHT_OT_bridge_flight,
)
POINTERS = flight_properties.POINTERS
