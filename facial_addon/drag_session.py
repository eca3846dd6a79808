"""One drag, from the press to the release, without any event handling."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object

from ..core.arrays import Bools, Floats
from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.names import REGIONS
from ..core.rig.regions import control_regions
from ..core.solve.drag.footprints import footprints_of
from ..core.solve.drag.limits import free_controls
from ..core.solve.drag.mirror import find_mirror
from ..core.solve.drag.natural import pose_covariance
from ..core.solve.drag.polish import polish
from ..core.solve.drag.settings import DragSettings
from ..core.solve.drag.solver import Drag, DragStep
from ..core.solve.drag.trail import Trail
from . import drag_properties
from .scene import layers, live_pose, pins
from .scene.face_parts import meters_per_unit, scene_of
from .scene.linked import is_linked
from .scene.rig_cache import cached_rig, derived
from .scene.surface_tracking import Tracker, visible_locations

TOLERANCE = 1e-4  # meters; a miss below this is a hit
_MOVED = 1e-5  # of a slider
_NOTICEABLE = 0.005
_SAME_PLACE = 1e-5  # meters
_CORRECTIONS = 8
_HAIR = 0.2  # millimeters of an adult's face


class Outcome(NamedTuple):
    """What a drag did. The misses are measured on Blender's own mesh, in meters."""

    moved: list[str]
    miss: float
    pin_miss: float
    layered: bool

    def summary(self) -> str:
        sliders = f"{len(self.moved)} slider{'s' * (len(self.moved) != 1)}"
        where = " on the edit layer" if self.layered else ""
        short = f", {1000 * self.miss:.1f} mm short" if self.miss > TOLERANCE else ""
        return f"Moved {sliders}{where}{short}"

    def shortfalls(self) -> list[str]:
        """Return a warning for a target that was out of reach, and one for pins that gave way."""
        found = {
            f"Out of reach: the point fell {1000 * self.miss:.1f} mm short.": self.miss,
            f"A pin gave way by {1000 * self.pin_miss:.1f} mm.": self.pin_miss,
        }
        return [warning for warning, miss in found.items() if miss > TOLERANCE]


class _Look(NamedTuple):
    """A pose as Blender shows it, at the grabbed point and then at each pin."""

    values: Floats
    error: Floats  # of the rig's prediction, in rig space
    left: Floats  # to go, in rig space
    misses: Floats


class DragSession:
    """Reads the face once. Then call `move` for each mouse move, and `finish` or `cancel`."""

    def __init__(
        self,
        face: Object,
        point: SurfacePoints,
        settings: DragSettings,
        regions: Collection[str] = REGIONS,
    ) -> None:
        if is_linked(face):
            raise FacewrightError(
                f"'{face.name}' is linked from another file. Press Override Linked Character first."
            )
        self.face, self._uid, self._meters = face, face.session_uid, meters_per_unit(face)
        self._rig = cached_rig(face)
        self._names = self._rig.control_names
        self._start = self._values = live_pose.read_pose(face, self._names)
        self.pins = pins.place_pins(face)
        self.warnings = [pins.lost_message(self.pins.problems)] if self.pins.problems else []

        self._drawn = _joined(point, self.pins.points)
        self._tracker = Tracker(face, self._rig, self._with_holding_pins(point))
        self._origins = self._tracker.locations()
        self.origin: Floats = self._origins[0]
        self.to_world: Floats = self._tracker.to_world[0]
        self._to_rig = np.linalg.pinv(self._tracker.to_world)
        self._covariance = self._learn() if settings.natural else None
        self._settings = replace(settings, natural=self._covariance is not None)
        self._free = self._free_controls(self._tracker.stencils[:1], regions)
        self._drag = self._new_drag(0)
        self._goal: tuple[Floats, Floats | None] = (np.zeros(3), None)
        self._preview = live_pose.Preview(face, self._names)

    def move(self, translation: Floats, depth_axis: Floats | None = None) -> DragStep:
        """Show the pose that moves the point by this much in the world, `depth_axis` aside."""
        to_rig = self._to_rig[0]
        axes = None if depth_axis is None else _across(to_rig @ depth_axis)
        self._goal = (to_rig @ translation, axes)
        step = self._drag.step(*self._goal)
        self._show(step.controls)
        drag_properties.moving[self._uid] = self._moved
        return step

    def locations(self, graph: Depsgraph) -> Floats:
        """Return where Blender shows the grabbed point and then every pin, in the world."""
        return visible_locations(self.face, graph, self._drawn)

    def most_moved(self, count: int) -> dict[str, float]:
        """Return the values of the controls that have changed most, in the rig's order."""
        change = np.abs(self._values - self._start)
        chosen = np.sort(np.argsort(-change)[:count])
        return {self._names[n]: float(self._values[n]) for n in chosen if change[n] > _NOTICEABLE}

    def finish(self) -> Outcome:
        """Keep the pose: on the edit layer if the face has a take, or else on its sliders."""
        try:
            trail = derived(self.face, ("trail", self._settings), Trail)
            look = self._retraced(trail) or self._polished(self._corrected())
            self._values, misses = look.values, look.misses
            trail.add(self._start, self._values, self._goal[0])
            moved = self._moved()
            layered = bool(moved) and layers.takes_layers(self.face)
        finally:
            self.cancel()
        scene, chosen = scene_of(self.face), [self._names.index(name) for name in moved]
        if layered:
            # Against the take, not the start: a slider set by hand would otherwise snap back.
            frame = scene.frame_current_final
            played = layers.read_layered(self.face, self._names, np.array([frame]))[0]
            offsets = self._values - np.clip(played, *self._rig.limits)
            edited = np.flatnonzero(np.abs(offsets) > _MOVED)
            layers.add_edit(self.face, {self._names[n]: float(offsets[n]) for n in edited}, frame)
        elif moved:
            live_pose.set_pose(self.face, moved, self._values[chosen])
            if scene.tool_settings.use_keyframe_insert_auto:
                live_pose.key_pose(self.face, moved)
        drag_properties.set_moved(self.face, moved)
        return Outcome(moved, float(misses[0]), float(misses[1:].max(initial=0)), layered)

    def cancel(self) -> None:
        drag_properties.moving.pop(self._uid, None)
        self._preview.cancel()

    def _show(self, values: Floats) -> None:
        self._values = values
        self._preview.show(values)

    def _moved(self) -> list[str]:
        return [self._names[n] for n in np.flatnonzero(np.abs(self._values - self._start) > _MOVED)]

    def _new_drag(self, grabbed: int) -> Drag:
        """Start from the present pose, with all of the other points as pins."""
        rig, stencils, symmetry = self._rig, self._tracker.stencils, self._settings.symmetry
        chosen = np.arange(len(stencils)) == grabbed
        return Drag(
            rig,
            self._values,
            stencils[chosen],
            stencils[~chosen],
            self._settings,
            free=self._free,
            covariance=self._covariance,
            mirror=derived(self.face, "mirror", lambda: find_mirror(rig)) if symmetry else None,
        )

    def _look(self) -> _Look:
        (goal, axes), stencils = self._goal, self._tracker.stencils
        seen = np.einsum("nij,nj->ni", self._to_rig, self._tracker.locations() - self._origins)
        start, posed = self._rig.pose_points(stencils, np.array([self._start, self._values]))
        left = -seen
        left[0] = goal - seen[0] if axes is None else axes.T @ axes @ (goal - seen[0])
        in_world = np.einsum("nij,nj->ni", self._tracker.to_world, left)
        misses = self._meters * np.linalg.norm(in_world, axis=1)
        return _Look(self._values, seen - (posed - start), left, misses)

    def _retraced(self, trail: Trail) -> _Look | None:
        """Return the pose that earlier drags began at, if this one has led back to it."""
        (goal, axes), solved = self._goal, self._values
        size = float(np.linalg.norm(goal))
        for pose, back in trail.ways_back(self._start):
            is_free = np.abs(pose - self._start)[~self._free].max(initial=0) < _MOVED
            apart = goal - back if axes is None else axes @ (goal - back)
            if is_free and np.linalg.norm(apart) < min(TOLERANCE, 0.01 * size):
                self._show(np.where(self._free, pose, self._start))
                look = self._look()
                # A soft drag lags on the way back as it did on the way out.
                if look.misses.max() < (TOLERANCE if self._settings.exact else size / 2):
                    return look
                self._show(solved)
                break
        return None

    def _polished(self, look: _Look) -> _Look:
        """The solver's tolerances grow with the head, and ours does not."""
        hair = _HAIR * footprints_of(self._rig).millimeter
        if not (self._settings.exact and TOLERANCE < look.misses.max() < hair):
            return look
        axes, stencils = self._goal[1], self._tracker.stencils
        held = np.eye(3) if axes is None else axes.T @ axes
        moved = np.abs(look.values - self._start) > _MOVED
        for free in [moved] if self._settings.symmetry else [moved, self._free]:
            self._show(polish(self._rig, look.values, stencils, look.left, held, free))
            if (polished := self._look()).misses.max() < TOLERANCE:
                return polished
        return look

    def _corrected(self) -> _Look:
        """Make up for where Blender differs from the rig, as a sampled one does."""
        (goal, axes), looks, aimed_off = self._goal, [self._look()], np.zeros(3)
        for _ in range(_CORRECTIONS):
            if np.abs(looks[-1].error[0] - aimed_off).max() < TOLERANCE / 20:
                break
            aimed_off = looks[-1].error[0]
            self._show(self._drag.step(goal - aimed_off, axes).controls)
            looks.append(self._look())
        best = min(looks, key=lambda look: float(look.misses @ look.misses))
        # Then drag each point that Blender shows astray back to its place, the worst first.
        astray = np.linalg.norm(best.error[1:], axis=1).max(initial=0) > TOLERANCE / 10
        for _ in range(_CORRECTIONS * len(best.misses) if astray and self._settings.exact else 0):
            worst = int(
                best.misses.argmax() if best.misses[0] < TOLERANCE else best.misses[1:].argmax() + 1
            )
            if best.misses[worst] < TOLERANCE / 2:
                break
            self._values = best.values
            self._show(
                self._new_drag(worst).step(best.left[worst], None if worst else axes).controls
            )
            look = self._look()
            if look.misses[worst] > 0.8 * best.misses[worst]:
                break
            best = look
        return best

    def _with_holding_pins(self, point: SurfacePoints) -> SurfacePoints:
        """Return the point, then the pins that hold, but for one that is itself being dragged."""
        neutral, placed = self._rig.neutral.positions, self.pins.points
        apart = np.linalg.norm(placed.sample(neutral) - point.sample(neutral), axis=1)
        itself = (apart < _SAME_PLACE) & np.isin(placed.triangles, point.triangles).any(axis=1)
        held = placed[np.array([pin.holds for pin in self.pins.pins], bool) & ~itself]
        return _joined(point, held)

    def _free_controls(self, point: SurfacePoints, regions: Collection[str]) -> Bools:
        rig = self._rig
        shapes = np.flatnonzero(np.abs(point.sample(rig.deltas)).max(axis=(1, 2)) > 1e-7)
        movers = [ramp.control for shape in shapes for ramp in rig.rules[shape].ramps]
        if not movers:
            raise FacewrightError(
                f"No slider of '{self.face.name}' moves this point. Drag one that its shapes move."
            )
        limited = set(regions) != set(REGIONS)
        known = derived(self.face, "regions", lambda: control_regions(rig)) if limited else None
        free = free_controls(rig, drag_properties.locked_controls(self.face), regions, known)
        if not free[movers].any():
            raise FacewrightError(
                "Every slider that moves this point is locked or outside the chosen regions. "
                "Unlock one, or choose more regions."
            )
        return free

    def _learn(self) -> Floats | None:
        if takes := layers.solved_takes(self.face):
            return pose_covariance(self._rig, takes)
        self.warnings.append(f"Natural has no effect until '{self.face.name}' has a solved take.")
        return None


def _joined(first: SurfacePoints, rest: SurfacePoints) -> SurfacePoints:
    return SurfacePoints(
        np.vstack([first.triangles, rest.triangles]), np.vstack([first.weights, rest.weights])
    )


def _across(direction: Floats) -> Floats:
    """Return two orthonormal axes (2, 3) at right angles to the direction."""
    axes: Floats = np.linalg.svd(direction[None])[2][1:]
    return axes
