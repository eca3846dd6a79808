"""An animated mesh in the scene as frames to pick scans from."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, Scene

from ...core.errors import FacewrightError
from ...core.solve.mesh_sequence import MOST_FRAMES, Frames, MeshSequence
from .posed_mesh import DEFORMERS, evaluated_positions, only_modifiers
from .scans import local_to_rig, read_head
from .timing import frame_kept

# These usually keep the vertices too: caches, simulations, and our own deformer.
_KEPT = DEFORMERS | {"MESH_CACHE", "MESH_SEQUENCE_CACHE", "NODES", "CLOTH", "SOFT_BODY"}


def animated_frames(scene: Scene, source: Object, first: int, last: int) -> MeshSequence:
    """Return the object's own vertices in its rig space, without subdivision and the like."""
    if last < first:
        raise FacewrightError(f"The last frame, {last}, is before the first, {first}.")
    rest, scale = read_head(source), np.diag(local_to_rig(source))[:3]

    def read(frames: Sequence[int]) -> Frames:
        with frame_kept(scene), only_modifiers(source, _KEPT):
            for frame in frames:
                scene.frame_set(first + frame)
                yield evaluated_positions(source) * scale

    numbers = range(first, last + 1)
    names = [f"frame {number}" for number in numbers[:MOST_FRAMES]]
    return MeshSequence(rest, len(numbers), 1.0, read, source.name, names)
