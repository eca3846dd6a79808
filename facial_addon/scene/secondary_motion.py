"""Bake skin that swings behind the face's and the head's motion."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from bpy.types import Modifier, Object

from ...core.arrays import Floats
from ...core.deform.residual import Compressor, OffsetLayer, most_shapes
from ...core.deform.secondary import Spring, soft_tissue
from ...core.errors import FacewrightError
from ...core.geometry.sampling import connected_pieces
from ...core.progress import Progress, Steps
from ...core.rig.anatomy import find_anatomy
from ...core.rig.skin import find_skin
from .bulk import group_weights
from .export_sampling import Sampler
from .face_parts import scene_of
from .overlay_keys import RESIDUAL, SECONDARY, muted, overlay_keys
from .overlay_skinning import Skinning, carried_back, part_starts
from .posed_mesh import DEFORMERS
from .rig_reader import read_rough_rig
from .timing import Timing

_LEAST_RATE = 60.0  # samples a second
_SAMPLES_A_SWING = 8
_TOLERANCE = 8e-6  # meters
_LONGEST_TAIL = 3.0  # seconds
_BLOCK = 32


def secondary_mask(parts: Sequence[Object], group: str) -> Floats:
    """Return how soft each vertex (V,) is: by a vertex group, or else by the face's anatomy."""
    if group:
        mask = np.concatenate([_group_weights(part, group) for part in parts])
    else:
        try:
            rig = read_rough_rig(parts[0])
            skin = find_skin(rig)
            mask = soft_tissue(find_anatomy(skin).to_face.apply(rig.neutral.positions))
        except FacewrightError as error:
            raise FacewrightError(
                f"The cheeks of '{parts[0].name}' were not found. Give a vertex group as the mask."
            ) from error
        # Teeth and eyeballs are pieces of their own, with little of the outer skin.
        pieces = connected_pieces(rig.neutral)
        outer = np.bincount(pieces[skin.points.triangles[:, 0]], minlength=pieces.max() + 1)
        mask *= (outer > 0.15 * outer.max())[pieces]
    if not mask.any():
        raise FacewrightError(
            "The mask is zero everywhere. Paint a vertex group where skin is soft."
        )
    return mask


def secondary_steps(
    parts: Sequence[Object], mask: Floats, frequency: float, damping: float, limit: float
) -> Steps[tuple[OffsetLayer, Floats]]:
    """Return the layer for the scene's frames and the time to settle after them, and its frames."""
    scene, vertices = scene_of(parts[0]), np.flatnonzero(mask)
    timing = Timing.of(scene)
    substeps = math.ceil(max(_LEAST_RATE, _SAMPLES_A_SWING * frequency) / timing.fps - 0.01)
    rate, played = substeps * timing.fps, substeps * (scene.frame_end - scene.frame_start) + 1
    spring = Spring(frequency, damping, rate, limit)
    tail = math.ceil(min(spring.settling_time, _LONGEST_TAIL) * rate)
    times = np.arange(played + tail) / rate
    fades = np.minimum(np.arange(len(times))[::-1] / tail, 1.0)  # so that it ends at rest
    compressor = Compressor(len(vertices), _TOLERANCE, most_shapes(len(times), len(mask)))
    skinning, block = Skinning(parts, vertices), []
    # A spring would magnify the capture's jitter, which the residual layer holds.
    layers = [*overlay_keys(parts, RESIDUAL), *overlay_keys(parts, SECONDARY)]
    with muted(layers), ExitStack() as cleanup:
        sampler = Sampler(cleanup, scene, parts, timing, _moves_the_cage)
        to_meters = np.diag([*[sampler.meters] * 3, 1.0])
        for sample, time in enumerate(times):
            yield Progress(0.9 * sample / len(times), "Swinging the skin")
            sampler.go_to(time)
            for part in parts:
                if len(sampler.evaluated(part).data.vertices) != len(part.data.vertices):
                    raise FacewrightError(
                        f"Geometry Nodes change the vertices of '{part.name}'. Turn that modifier "
                        "off while baking."
                    )
            positions, matrices = skinning.read(sampler.evaluated, to_meters)
            offsets = fades[sample] * mask[vertices, None] * spring.follow(positions)
            block.append(carried_back(matrices, offsets))
            if len(block) == _BLOCK or sample == len(times) - 1:
                compressor.add(np.array(block, np.float32))
                block = []
    yield Progress(0.9, "Compressing")
    own = compressor.finish()
    shapes = np.zeros((len(own.shapes), part_starts(parts)[-1], 3), np.float32)
    shapes[:, vertices] = own.shapes
    return OffsetLayer(shapes, own.weights, own.error), timing.frames(times)


def _moves_the_cage(modifier: Modifier) -> bool:
    return modifier.type in DEFORMERS or modifier.type in ("NODES", "MESH_CACHE")


def _group_weights(part: Object, name: str) -> Floats:
    return group_weights(part, [name]).get(name, np.zeros(len(part.data.vertices)))
