"""The bare head that a rig is transferred to: its objects, as one mesh in rig space."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from .editable import check_local
from .face_parts import has_shapes, keyed_parts, meshes_beside, transformed, update_transforms
from .key_shapes import positions_of
from .part_meshes import read_neutral
from .placement import placements
from .transfer_marks import transfer_mark

PERFORMANCE = "facewright_performance"  # marks the copy of a head that plays a point cache
_HEAD_SIZED = 0.7  # of the head; a rigged mesh this large is a head of its own
_SEAM = 1e-3  # of the part's size
_LEAST_VERTICES = 100
_HEAD_NAME = re.compile(r"head|face", re.IGNORECASE)
_OTHER_NAME = re.compile(r"hair|eye|teeth|tongue|brow|lash|wear|band|phone|surface", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Target:
    """The mesh has each part's vertices in turn, and then any that Mirror modifiers add."""

    parts: Sequence[Object]  # the head first
    to_rig: Sequence[Floats]  # (4, 4) for each part
    mesh: Mesh
    mirrored: Sequence[Object]

    @property
    def face(self) -> Object:
        return self.parts[0]

    def spans(self) -> Iterator[tuple[Object, slice, Floats]]:
        """Yield each part, its vertices in the mesh, and the matrix (3, 3) from it to rig space."""
        start = 0
        for part, matrix in zip(self.parts, self.to_rig, strict=True):
            span = slice(start, start + len(part.data.vertices))
            yield part, span, matrix[:3, :3]
            start = span.stop

    def close_seams(self, deltas: Floats) -> None:
        """Keep vertices on a Mirror modifier's plane there, in deltas (S, V, 3), lest it tear."""
        for part, span, to_rig in self.spans():
            if (mirror := _mirror(part)) is not None:
                own = positions_of(part.data.vertices)
                gaps = np.linalg.norm(transformed(mirror, own) - own, axis=1)
                seam = span.start + np.flatnonzero(gaps < _SEAM * np.ptp(own, axis=0).max())
                flip = to_rig @ mirror[:3, :3] @ np.linalg.inv(to_rig)
                deltas[:, seam] = (deltas[:, seam] + deltas[:, seam] @ flip.T) / 2


def head_parts(
    face: Object, others: Collection[Object] = (), chosen: Sequence[Object] = ()
) -> list[Object]:
    """Return the head and its chosen parts, or else the meshes beside it but the `others`."""
    update_transforms(face)
    foreign = {*others, *(child for other in others for child in other.children)}
    limit = _HEAD_SIZED * face.dimensions.length
    beside = [
        each
        for each in meshes_beside(face, [face])
        if each not in foreign and not each.get(PERFORMANCE)
        if not (has_shapes(each) and each.dimensions.length > limit)
    ]
    return list(dict.fromkeys([*transferred_parts(face), *(chosen or beside)]))


def transferred_parts(face: Object) -> list[Object]:
    """Return the head and those of its parts that an earlier transfer gave shapes."""
    return [part for part in keyed_parts(face) if part == face or transfer_mark(part) is not None]


def read_target(parts: Sequence[Object]) -> Target:
    """Read the parts' neutral, refusing any that cannot take shape keys."""
    update_transforms(parts[0])
    for part in parts:
        _check(part)
    to_rig = placements(parts[0], parts)
    images = [
        (part, matrix @ mirror)
        for part, matrix in zip(parts, to_rig, strict=True)
        if (mirror := _mirror(part)) is not None
    ]
    mirrored = [part for part, _ in images]
    mesh = read_neutral([*parts, *mirrored], [*to_rig, *(matrix for _, matrix in images)])
    return Target(parts, to_rig, mesh, mirrored)


def find_bare_head(scene: Scene, source: str) -> Object:
    """Return the mesh that is named like a head, or else the largest that has some detail."""
    meshes = [each for each in scene.objects if each.type == "MESH" and len(each.data.polygons)]
    if not meshes:
        raise FacewrightError(f"'{source}' has no mesh. Choose a file with a head in it.")

    def likeness(mesh: Object) -> tuple[bool, bool, bool, float]:
        named = bool(_HEAD_NAME.search(mesh.name)) and not _OTHER_NAME.search(mesh.name)
        detailed = len(mesh.data.vertices) >= _LEAST_VERTICES
        return detailed, not mesh.hide_render, named, mesh.dimensions.length

    update_transforms(meshes[0])
    return max(meshes, key=likeness)


def _check(part: Object) -> None:
    if part.type != "MESH" or not len(part.data.polygons):
        raise FacewrightError(f"'{part.name}' is not a mesh with faces. Choose the head's mesh.")
    check_local(part)
    if part.data.shape_keys and not part.data.shape_keys.use_relative:
        raise FacewrightError(f"'{part.name}' has absolute shape keys. Turn on Relative.")
    if np.linalg.matrix_rank(np.array(part.matrix_world)[:3, :3]) < 3:
        raise FacewrightError(f"'{part.name}' is scaled to nothing. Give it a scale above zero.")


def _mirror(part: Any) -> Floats | None:
    """Return the matrix (4, 4) by which a Mirror modifier copies the part, in its own space."""
    for modifier in part.modifiers:
        if modifier.type == "MIRROR" and modifier.show_render and any(modifier.use_axis):
            flip = np.eye(4)
            axis = list(modifier.use_axis).index(True)
            flip[axis, axis] = -1
            owner = modifier.mirror_object or part
            frame = np.linalg.inv(np.array(part.matrix_world)) @ np.array(owner.matrix_world)
            mirror: Floats = frame @ flip @ np.linalg.pinv(frame)
            return mirror
    return None
