"""A face and the meshes on it, held at rest to be measured."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from bpy.types import Object

from ....core.arrays import Bools, Floats, Ints
from ....core.errors import FacewrightError
from ....core.geometry.mesh import Mesh
from ....core.rig.finishing.survey import Survey, Triad
from ..controls import face_channels
from ..export_sampling import deforming_armature
from ..face_parts import face_parts, meshes_beside, rig_to_world, transformed
from ..part_meshes import read_neutral
from ..posed_mesh import pose_kept
from ..posing import Poser, at_rest
from ..rig_reader import read_rough_rig
from .installed import check_editable, check_stack, installed_kinds


class Head:
    """The survey of a face, with the objects that its vertices belong to."""

    def __init__(self, meshes: Sequence[Object], survey: Survey) -> None:
        self.face, self.meshes, self.survey = meshes[0], meshes, survey
        self._starts = np.cumsum([0, *(len(each.data.vertices) for each in meshes)])
        self._to_world = rig_to_world(self.face)

    def span(self, part: Object) -> slice:
        number = self.meshes.index(part)
        return slice(int(self._starts[number]), int(self._starts[number + 1]))

    def mask(self, part: Object) -> Bools:
        mask = np.zeros(self._starts[-1], bool)
        mask[self.span(part)] = True
        return mask

    def holders(self, vertices: Bools) -> list[Object]:
        """Return the objects that have any of these vertices; refuse those that we cannot edit."""
        parts = [part for part in self.meshes if vertices[self.span(part)].any()]
        check_editable(parts)
        for part in parts:
            check_stack(part)
        return parts

    def holder(self, vertices: Ints, what: str) -> Object:
        """Return the one object that has these vertices."""
        first, *others = self.holders(np.isin(np.arange(self._starts[-1]), vertices))
        if others:
            raise FacewrightError(
                f"The {what} are split between '{first.name}' and '{others[0].name}'. Join them."
            )
        return first

    def skull(self, part: Object) -> Triad:
        return self.survey.skull(self.mask(part))

    def in_world(self, points: Floats) -> Floats:
        """Return where points of the face's frame are with the skeleton at rest."""
        return transformed(self._to_world, self.survey.to_face.inverse().apply(points))


@contextmanager
def surveyed(face: Object) -> Iterator[Head]:
    """Hold the face at rest. The survey can pose it until this closes."""
    installed_kinds(face)  # refuses a newer version's record
    check_editable([face] if face.type == "MESH" else [])
    rig, channels = read_rough_rig(face), face_channels(face)
    meshes = face_parts(face)
    meshes += meshes_beside(face, meshes)
    with at_rest(meshes, channels):
        pose = Poser(meshes, channels, rig.control_names)
        shape = read_neutral(meshes, [np.eye(4)] * len(meshes))
        rest = pose(np.zeros(len(rig.controls))).astype(float)
        mesh = Mesh(rest, shape.polygon_sizes, shape.corner_vertices)
        yield Head(meshes, Survey(rig, mesh, pose))


@contextmanager
def editing(head: Head) -> Iterator[None]:
    """New drivers make animation play, which would lose sliders that were set by hand."""
    with pose_kept(head.meshes):
        yield


def bone_weights(part: Object, vertex: int) -> tuple[Object | None, dict[str, float]]:
    """Return the armature that deforms a mesh, and the weights of its bones at a vertex."""
    skeleton = deforming_armature(part)
    bones = {bone.name for bone in skeleton.data.bones if bone.use_deform} if skeleton else set()
    names = part.vertex_groups.keys()
    groups = [each for each in part.data.vertices[vertex].groups if each.group < len(names)]
    return skeleton, {names[g.group]: g.weight for g in groups if names[g.group] in bones}
