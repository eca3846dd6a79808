"""The MESH of `facewright transfer`: a mesh file, or a head in a scene file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.rig.face_rig import FaceRig
from ..core.settings import did_you_mean
from ..core.transfer.fixes import FrameFixer
from ..core.transfer.matching.workflow import LandmarkPairs, MatchMethod
from ..core.transfer.settings import Method
from ..core.transfer.workflow import TransferResult, transfer_rig_steps
from ..formats.mesh_file import MESH_EXTENSIONS, TO_Z_UP, meters_per_unit, read_mesh_file
from ..formats.scene_extensions import SCENE_EXTENSIONS
from .blender_access import require_bpy
from .paths import either, extension
from .progress_line import finish_with_progress

if TYPE_CHECKING:
    from ..facial_addon.scene.transfer_target import Target


@dataclass(frozen=True, eq=False)
class BareHead:
    """Its own space is a mesh file's axes and unit, or the head object's coordinates."""

    path: Path
    mesh: Mesh  # in meters
    from_own: Floats  # (3, 3)
    target: "Target | None" = None  # in the open scene

    def in_own_space(self, offsets: Floats | float = 0.0) -> Floats:
        moved: Floats = (self.mesh.positions + offsets) @ np.linalg.inv(self.from_own).T
        return moved

    def from_own_space(self, points: Floats) -> Floats:
        return points @ self.from_own.T

    def receive(
        self,
        source: FaceRig,
        method: Method,
        match: MatchMethod,
        pairs: LandmarkPairs | None,
        overwrite: bool,
    ) -> TransferResult:
        """Transfer the rig. A head in a scene gets its keys, and keeps its landmarks and fixes."""
        if self.target is None:
            steps = transfer_rig_steps(source, self.mesh, method, landmarks=pairs, match=match)
            return finish_with_progress(steps)
        from ..facial_addon.scene.transfer import Job, Source
        from ..facial_addon.scene.transfer_keys import read_keys

        job = Job(Source(source), self.target, method, match, given_landmarks=pairs)
        result, _, warnings = finish_with_progress(job.rig_steps(overwrite))
        return replace(result, rig=read_keys(self.target), warnings=tuple(warnings))

    def fixer(self) -> Callable[[Floats], Floats]:
        """Return what adds the head's sculpted fixes to frames."""
        if self.target is None:
            return lambda frames: frames
        from ..facial_addon.scene.transfer_fixes import load_fixes, unfixed_rig

        return FrameFixer(unfixed_rig(self.target), load_fixes(self.target))


def check_head(path: Path, objects: Sequence[str]) -> None:
    if extension(path) in SCENE_EXTENSIONS:
        require_bpy(f"Reading '{path.name}'")
    elif extension(path) not in MESH_EXTENSIONS:
        kinds = either([*MESH_EXTENSIONS, *SCENE_EXTENSIONS])
        raise FacewrightError(f"'{path.name}' is not a head's mesh. Give a {kinds} file.")
    elif objects:
        raise FacewrightError(f"'{path.name}' is read as one mesh, so --object has no use.")


def open_head(path: Path, objects: Sequence[str]) -> BareHead:
    """Read the head. A scene file replaces the open one."""
    if extension(path) in MESH_EXTENSIONS:
        given = read_mesh_file(path)
        if not len(given.triangles):
            raise FacewrightError(f"'{path.name}' has no polygons. Export it with its faces.")
        from_own = meters_per_unit(given) * TO_Z_UP["Y"]
        return BareHead(path, replace(given, positions=given.positions @ from_own.T), from_own)
    from ..facial_addon.scene.files import open_scene
    from ..facial_addon.scene.transfer_target import find_bare_head, head_parts, read_target

    scene = open_scene(path)
    if missing := [name for name in objects if name not in scene.objects]:
        hint = did_you_mean(missing[0], scene.objects.keys())
        raise FacewrightError(f"'{path.name}' has no object '{missing[0]}'.{hint}")
    face, *chosen = [scene.objects[name] for name in objects] or [find_bare_head(scene, path.name)]
    _leave_edit_mode()
    target = read_target(head_parts(face, chosen=chosen) if face.type == "MESH" else [face])
    return BareHead(path, target.mesh, target.to_rig[0][:3, :3], target)


def _leave_edit_mode() -> None:
    """A file opens in the mode that it was saved in."""
    import bpy

    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
