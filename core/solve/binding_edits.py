"""Changes that a user makes to a binding. Each returns a new one."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.closest import closest_point
from ..geometry.rigid import fit_similarity
from ..geometry.surface_points import SurfacePoints
from ..rig.face_rig import FaceRig
from ..rig.skin import Skin, find_skin
from .binding import MarkerBinding, Role

A = TypeVar("A", bound=NDArray[Any])
_LARGEST_RESHAPE = 0.1  # of the face's size: a resculpt passes, a reordered mesh does not


def onto_rig(binding: MarkerBinding, rig: FaceRig) -> MarkerBinding:
    """Return the binding in the rig's present axes and size, if it was made for this mesh."""
    vertex_count = len(rig.neutral.positions)
    if binding.vertex_count != vertex_count:
        raise FacewrightError(
            f"The binding was made for a mesh of {binding.vertex_count} vertices, but "
            f"'{rig.name}' has {vertex_count}. Bind the markers again."
        )
    anchors = binding.points.sample(rig.neutral.positions)
    known = np.isfinite(binding.neutral[:, 0])
    moved = fit_similarity(binding.anchors[known], anchors[known])
    misfit = np.linalg.norm(moved.apply(binding.anchors[known]) - anchors[known])
    if not misfit <= _LARGEST_RESHAPE * np.linalg.norm(
        anchors[known] - anchors[known].mean(axis=0)
    ):
        raise FacewrightError(
            f"The binding was made for another face than '{rig.name}'. Bind the markers again."
        )
    neutral = moved.apply(binding.neutral)
    return replace(binding, anchors=anchors, neutral=neutral, scale=binding.scale * moved.scale)


def move_marker(binding: MarkerBinding, rig: FaceRig, name: str, position: Floats) -> MarkerBinding:
    """Bind the marker to the skin nearest a position (3,) on the rig's neutral."""
    binding = set_role(onto_rig(binding, rig), name, Role.FACE)
    return placed_exactly(binding, rig, find_skin(rig), binding.index(name), position)


def placed_exactly(
    binding: MarkerBinding, rig: FaceRig, skin: Skin, marker: int, position: Floats
) -> MarkerBinding:
    """Put a marker on the skin's very nearest point, rather than on one of its samples."""
    position = np.asarray(position, float)
    nearby = skin.points.triangles[skin.tree.query(position, min(40, len(skin.points)))[1]]
    point = closest_point(rig.neutral.positions, nearby, position)
    points = SurfacePoints(
        _with(binding.points.triangles, marker, point.triangles[0]),
        _with(binding.points.weights, marker, point.weights[0]),
    )
    anchors = _with(binding.anchors, marker, point.sample(rig.neutral.positions)[0])
    return replace(
        binding, points=points, anchors=anchors, placed=_with(binding.placed, marker, True)
    )


def set_role(binding: MarkerBinding, name: str, role: Role) -> MarkerBinding:
    """Use the marker for the face, for the head alone, or not at all."""
    marker = binding.index(name)
    if role != Role.EXCLUDED and np.isnan(binding.neutral[marker, 0]):
        raise FacewrightError(
            f"'{name}' was hardly seen on the head in the bound take. Bind on a take that shows it."
        )
    return replace(binding, roles=_with(binding.roles, marker, role))


def set_confidence(binding: MarkerBinding, name: str, value: float) -> MarkerBinding:
    """Give the marker more or less say, from 0 to 1."""
    if not 0 <= value <= 1:
        raise FacewrightError(f"The confidence of '{name}' must be from 0 to 1, not {value}.")
    return replace(binding, confidences=_with(binding.confidences, binding.index(name), value))


def _with(values: A, index: int, value: object) -> A:
    changed = values.copy()
    changed[index] = value
    return changed
