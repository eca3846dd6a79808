"""Find a head's scans and their dense versions, and keep the maps that are baked from them."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.scan_set import ScanSet
from ...core.deform.wrinkles.baking import WrinkleMaps, bake_maps_steps
from ...core.deform.wrinkles.cage import Cage
from ...core.deform.wrinkles.detail import pose_distances
from ...core.deform.wrinkles.texels import triangle_uvs
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.progress import Progress, Steps, portion
from . import wrinkle_record as records
from .bulk import float_array
from .face_parts import transformed, update_transforms
from .posing import keep_evaluated
from .scans import scan_names, source_object
from .wrinkle_images import file_pattern, packed_image, tile_path, write_image
from .wrinkle_masks import control_poses, read_cage, relative_matrix, scan_poses, world_matrix
from .wrinkle_material import refresh_materials

_NEAR = 0.15  # of the cage's spacing: the most that a dense scan may stand off its pose
_OVERLAP = 0.05


def bake_wrinkles_steps(
    head: Object, size: int = 2048, selected: Sequence[Object] = ()
) -> Steps[tuple[str, list[str]]]:
    """Bake and pack the four maps, in place of any earlier ones. Return a summary and warnings."""
    records.check_editable(head)
    cage, rest = read_cage(head)
    triangle_uvs(rest)
    scans = scan_poses(head, rest)
    poses = _joined(scans, control_poses(head, rest) if selected or not scans else None)
    if poses is None:
        raise FacewrightError(f"'{head.name}' has no scans or shape keys to bake from. Add some.")
    warnings: list[str] = []
    dense = yield from portion(_match_dense(head, cage, poses, selected, warnings), 0.0, 0.2)
    used = len(set(dense) - {None})
    baking = bake_maps_steps(
        poses if used else scans or poses, cage, records.read_settings(head), size, dense
    )
    maps = yield from portion(baking, 0.2, 0.85)
    yield from portion(_store(head, maps), 0.85, 1.0)
    if maps.overlap > _OVERLAP:
        warnings.append(
            f"{maps.overlap:.0%} of the wrinkled skin has mirrored or overlapping UVs, so its "
            "wrinkles are averaged. Give each side its own UVs to keep them apart."
        )
    if not (used or scans):
        warnings.append("Shape keys only deepen their own folds. Creases need scans or sculpts.")
    own = f"the head's own {'scans' if scans else 'shape keys'}"
    source = f"{used} dense scan{'s' * (used > 1)}" if used else own
    return f"Baked from {source}. The maps give {maps.explained:.0%} of the detail", warnings


def _joined(scans: ScanSet | None, controls: ScanSet | None) -> ScanSet | None:
    if not scans or not controls:
        return scans or controls
    new = [n for n, name in enumerate(controls.names) if name not in scans.names]
    names = (*scans.names, *(controls.names[n] for n in new))
    return ScanSet(scans.neutral, names, np.concatenate([scans.positions, controls.positions[new]]))


def _match_dense(
    head: Object, cage: Cage, poses: ScanSet, selected: Sequence[Object], warnings: list[str]
) -> Steps[dict[str | None, Callable[[], Mesh]]]:
    """Pair each dense object with the pose that it is named for, or else that it lies on."""
    update_transforms(head)
    shapes: dict[str | None, Floats] = {None: poses.neutral.positions}
    shapes.update(zip(poses.names, poses.positions, strict=True))
    objects: dict[Object, str | None] = dict.fromkeys(selected)
    objects.update({found: n for n in scan_names(head) if (found := source_object(head, n))})
    activity = np.linalg.norm(poses.deltas, axis=2).max(axis=0) * cage.spread.weights.sum(axis=1)
    dense: dict[str | None, Callable[[], Mesh]] = {}
    for number, (other, known) in enumerate(objects.items()):
        yield Progress(number / len(objects), f"Placing '{other.name}'")
        mesh = _read_dense(other, np.eye(4))
        if not len(mesh.triangles) or not np.isfinite(mesh.positions).all():
            warnings.append(f"'{other.name}' was left out: it has no faces, or broken vertices.")
            continue
        names = [known] if known else _named_in(other.name, poses.names) or list(shapes)
        # It may be on the head, a copy that was sculpted and moved aside, or still at the
        # origin, which the head has left.
        scale = np.append(np.array(head.matrix_world.to_scale()), 1)
        behind = np.linalg.pinv(np.diag(scale)) @ world_matrix(other)
        for matrix in (relative_matrix(other, head), np.eye(4), behind):
            placed = replace(mesh, positions=transformed(matrix, mesh.positions))
            distances = pose_distances(placed, [shapes[name] for name in names], activity)
            if distances.min() < _NEAR * cage.spacing:
                name = names[int(distances.argmin())]
                if name in dense:
                    warnings.append(f"'{other.name}' replaces another {name or 'neutral'!r}.")
                dense[name] = partial(_read_dense, other, matrix)
                break
        else:
            warnings.append(f"'{other.name}' was left out: it lies on no scan or shape key.")
    if objects and not set(dense) - {None}:
        raise FacewrightError(
            "No dense object lies on a scan or shape key of the head. Move them onto the head, "
            "and name each after its expression; or select the head alone."
        )
    return dense


def _named_in(title: str, names: Sequence[str]) -> list[str | None]:
    """Return the longest name that the title holds; a short one could be there by chance."""
    held = [n for n in names if n == title or (len(n) > 3 and n.lower() in title.lower())]
    return [max(held, key=len)] if held else []


def _read_dense(other: Object, matrix: Floats) -> Mesh:
    with ExitStack() as undo:
        mesh: Any = other.data
        if len(other.modifiers) or mesh.shape_keys:
            keep_evaluated(undo, [other], other)
            mesh = other.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        positions = transformed(matrix, float_array(mesh.attributes["position"].data, "vector", 3))
        starts, corners = (np.empty(len(each), np.int32) for each in (mesh.polygons, mesh.loops))
        if len(corners):
            mesh.polygons.foreach_get("loop_start", starts)
            mesh.attributes[".corner_vert"].data.foreach_get("value", corners)
    return Mesh(positions, np.diff(starts, append=len(corners)), corners)


def _store(head: Object, maps: WrinkleMaps) -> Steps[None]:
    height_range = 2 * max(float(np.abs(tile[..., 2]).max()) for tile in maps.tiles.values()) or 1.0
    stem = bpy.path.clean_name(head.name)[:32]
    with TemporaryDirectory() as folder:
        patterns = {n: Path(folder, file_pattern(f"{stem}_{n}", maps.tiles)) for n in records.MAPS}
        for number, (name, pattern) in enumerate(patterns.items()):
            for tile, values in maps.tiles.items():
                yield Progress(number / len(patterns), "Packing the maps")
                detail = values[:, :, int(name.startswith("stretch"))]
                colors = _normals(detail) if "normal" in name else detail[..., 2:] / height_range
                write_image(tile_path(pattern, tile), colors + 0.5)
        images = {name: packed_image(pattern, maps.tiles) for name, pattern in patterns.items()}
    record = records.wrinkle_record(head)
    old = [record.get("maps", {}).get(name) for name in records.MAPS]
    uv_map = head.data.uv_layers.active.name
    record["maps"] = images | {"height_range": height_range, "uv_map": uv_map}
    refresh_materials(head)
    records.remove_unused(old)
    for name, image in images.items():
        image.name = f"{stem}_{name}"


def _normals(detail: Floats) -> Floats:
    """Return half of the unit normals that have these slopes."""
    normals = detail.copy()
    normals[..., 2] = 1
    normals *= 0.5 / np.sqrt(1 + normals[..., :1] ** 2 + normals[..., 1:2] ** 2)
    return normals
