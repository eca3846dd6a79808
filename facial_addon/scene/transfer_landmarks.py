"""Landmarks for a transfer: named empties that stick to the skin of the source and of the target.

Each remembers its place on the neutral, so a pose does not shift it. One that the user has moved
is read from the skin as it is posed.
"""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.nearest import NearestSurface
from ...core.geometry.rigid import fit_similarity
from ...core.geometry.surface_points import SurfacePoints
from ...core.rig.sides import swap_sides
from ...core.rig.symmetry import find_symmetry
from .face_parts import scene_of, transformed, update_transforms
from .part_meshes import read_neutral
from .posed_mesh import posed_positions
from .transfer_marks import LANDMARK, LANDMARK_VERSION, landmarks_of, was_moved

_SIZE = 0.012  # of the landmarks' spread
_COLLECTION = "Transfer Landmarks"


class HeadSurface:
    """Finds places on one mesh, in its own space, at rest and as it is posed."""

    def __init__(self, head: Object) -> None:
        update_transforms(head)
        self.head, self.mesh = head, read_neutral([head], [np.eye(4)])
        self.posed = posed_positions(head)
        self._at_rest = NearestSurface(self.mesh.positions, self.mesh.triangles)

    def near_rest(self, place: Floats) -> SurfacePoints:
        return self._at_rest.query(place)[0]

    def rest_of(self, in_world: Floats) -> tuple[Floats, float]:
        """Return the neutral's place under a point of the world, and how far that is from it."""
        world = transformed(np.array(self.head.matrix_world), self.posed)
        point, distance = NearestSurface(world, self.mesh.triangles).query(in_world)
        return point.sample(self.mesh.positions)[0], float(distance[0])

    def posed_of(self, place: Floats) -> Floats:
        moved: Floats = place + self.near_rest(place).sample(self.posed - self.mesh.positions)[0]
        return moved


def read_landmarks(head: Object, symmetric: bool = False) -> dict[str, Floats]:
    """Return the head's landmarks on its neutral, in its own space.

    With `symmetric`, one that was moved takes its unmoved twin on the other side along.
    """
    empties = landmarks_of(head)
    places = {name: np.array(empty[LANDMARK]["rest"]) for name, empty in empties.items()}
    if not (moved := [name for name, empty in empties.items() if was_moved(empty)]):
        return places
    surface = HeadSurface(head)
    for name in moved:
        places[name] = surface.rest_of(np.array(empties[name].matrix_world.translation))[0]
    led = [n for n in moved if symmetric and swap_sides(n) in places and swap_sides(n) not in moved]
    if led:
        images = find_symmetry(surface.mesh, head.name).counterparts.sample(surface.mesh.positions)
        for name in led:
            places[swap_sides(name)] = surface.near_rest(places[name]).sample(images)[0]
    return places


def write_landmarks(head: Object, places: Mapping[str, Floats], by_user: bool) -> None:
    """Add or move landmarks to these places on the neutral, in the head's own space."""
    if not places:
        return
    surface, empties = HeadSurface(head), landmarks_of(head)
    spread = [*places.values(), *(each[LANDMARK]["rest"][:] for each in empties.values())]
    size = np.ptp(spread if len(spread) > 3 else surface.mesh.positions, axis=0).max()
    for name, place in places.items():
        empty = empties.get(name) or _new_empty(head, name, _SIZE * float(size))
        empty.location = surface.posed_of(place).tolist()
        empty[LANDMARK] = {
            "version": LANDMARK_VERSION,
            "name": name,
            "rest": place.tolist(),
            "location": list(empty.location),
            "by_user": by_user,
        }


def settle_landmarks(head: Object, symmetric: bool) -> int:
    """Note where the moved landmarks now are, and return how many changed."""
    empties = landmarks_of(head)
    changed = {
        name: place
        for name, place in read_landmarks(head, symmetric).items()
        if was_moved(empties[name]) or (place != np.array(empties[name][LANDMARK]["rest"])).any()
    }
    write_landmarks(head, changed, by_user=True)
    return len(changed)


def add_pair(source: Object, face: Object, name: str, in_world: Floats) -> tuple[str, Object]:
    """Put a landmark on the head that is nearer to the point, and a guess on the other.

    Return its name and that head. An existing name is moved on that head alone.
    """
    surfaces = [HeadSurface(source), HeadSurface(face)]
    found = [each.rest_of(in_world) for each in surfaces]
    near = int(found[1][1] <= found[0][1])
    here, there = surfaces[near], surfaces[1 - near]
    ours, theirs = read_landmarks(here.head), read_landmarks(there.head)
    numbered = (f"Landmark {number}" for number in range(1, len(ours) + len(theirs) + 2))
    name = name or next(each for each in numbered if each not in ours | theirs)
    write_landmarks(here.head, {name: found[near][0]}, by_user=True)
    if name not in theirs:
        guess = _carried(found[near][0], ours, theirs, here, there)
        write_landmarks(there.head, {name: guess}, by_user=True)
    return name, here.head


def rough_places(points: Floats, around: Floats, head: Object) -> Floats:
    """Return places on the head that lie in its bounds as `points` do in those of `around`."""
    surface = HeadSurface(head)
    own = surface.mesh.positions
    shares = (points - around.min(axis=0)) / np.maximum(np.ptp(around, axis=0), 1e-12)
    return surface.near_rest(own.min(axis=0) + shares * np.ptp(own, axis=0)).sample(own)


def remove_landmarks(head: Object) -> None:
    for empty in landmarks_of(head).values():
        homes = list(empty.users_collection)
        bpy.data.objects.remove(empty)
        for home in homes:
            if home.get(LANDMARK) and not home.all_objects and not home.children:
                bpy.data.collections.remove(home)


def _carried(
    place: Floats,
    ours: Mapping[str, Floats],
    theirs: Mapping[str, Floats],
    here: HeadSurface,
    there: HeadSurface,
) -> Floats:
    if len(shared := sorted(ours.keys() & theirs.keys())) < 3:
        rough: Floats = rough_places(place[None], here.mesh.positions, there.head)[0]
        return rough
    starts, ends = (np.array([each[name] for name in shared]) for each in (ours, theirs))
    fit = fit_similarity(starts, ends)
    pulls = 1 / (np.square(starts - place).sum(axis=1) ** 2 + 1e-30)
    guess = fit.apply(place) + pulls @ (ends - fit.apply(starts)) / pulls.sum()
    found: Floats = there.near_rest(guess).sample(there.mesh.positions)[0]
    return found


def _new_empty(head: Object, name: str, size: float) -> Object:
    if head.library:
        raise FacewrightError(f"'{head.name}' is linked from another file. Make it local.")
    empty = bpy.data.objects.new(f"{name} ({head.name})", None)
    empty.parent, empty.hide_render = head, True
    empty.empty_display_type, empty.empty_display_size = "SPHERE", size
    snap: Any = empty.constraints.new("SHRINKWRAP")
    snap.target, snap.shrinkwrap_type = head, "NEAREST_SURFACE"
    root = scene_of(head).collection
    if (home := next((each for each in root.children if each.get(LANDMARK)), None)) is None:
        home = bpy.data.collections.new(_COLLECTION)
        home[LANDMARK] = True
        root.children.link(home)
    home.objects.link(empty)
    return empty
