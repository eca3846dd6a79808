"""Registering raw scans onto a head. The scene changes after the last yield."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.deform.registration.landmarks import Landmarks
from ...core.deform.registration.settings import RegisterSettings
from ...core.deform.registration.template import prepare_template_steps
from ...core.deform.registration.workflow import Registration, register_steps
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.markers.take import MarkerTake
from ...core.progress import Progress, Steps, portion
from ...core.solve.binding import MarkerBinding, Role
from ...formats.mesh_file import meters_per_unit, read_mesh_file
from . import scans as stored
from .editable import child_collection
from .face_parts import rig_to_world, transformed, update_transforms
from .part_meshes import KeyShare, read_deltas, read_neutral
from .rig_builder import build_mesh
from .scan_landmarks import landmark_places
from .scan_preview import refresh_preview

_RAW = "Raw Scans"


@dataclass(frozen=True, eq=False)
class Registered:
    name: str
    source: Object | Mesh
    result: Registration


def register_sources_steps(
    scene: Scene,
    head: Object,
    sources: Sequence[Object | Path],
    settings: RegisterSettings,
    mask: str,
    markers: Landmarks | None = None,
) -> Steps[tuple[list[Registered], list[str]]]:
    """Add objects or files to the head as scans. Return those that worked, and warnings."""
    if mask and mask not in head.vertex_groups:
        raise FacewrightError(f"'{head.name}' has no vertex group '{mask}'. Choose another.")
    neutral = stored.read_head(head)
    unit = meters_per_unit(neutral)
    names = [each.stem if isinstance(each, Path) else each.name for each in sources]
    preparing = prepare_template_steps(
        replace(neutral, positions=neutral.positions * unit),
        stored.painted_mask(head, mask),
        _examples(head, names) * np.float32(unit),
    )
    share = 0.4 / (len(sources) + 0.4)
    template = yield from portion(preparing, 0, share)
    bounds = np.linspace(share, 1, len(sources) + 1)
    done, warnings = [], []
    for number, (name, source) in enumerate(zip(names, sources, strict=True)):
        yield Progress(bounds[number], f"Reading {name}")
        try:
            if isinstance(source, Path):
                mesh, marks = read_mesh_file(source), markers
            else:
                mesh, marks = _read_object(source), markers or _paired_empties(head, source)
            marks = marks and _in_meters(marks, unit)
            steps = register_steps(template, mesh, marks, settings)
            result = yield from portion(steps, bounds[number], bounds[number + 1])
        except FacewrightError as error:
            warnings.append(f"Cannot register '{name}': {error}")
            continue
        warnings += [f"'{name}': {warning}" for warning in result.warnings]
        done.append(Registered(name, mesh if isinstance(source, Path) else source, result))
    if not done:
        raise FacewrightError(" ".join(warnings[:3]))
    return [_keep(scene, head, each, unit) for each in done], warnings


def marker_landmarks(take: MarkerTake, binding: MarkerBinding, frame: int) -> Landmarks:
    """Return the bound markers as they stand in a frame, in the take's own space."""
    if not 0 <= frame < take.frame_count:
        raise FacewrightError(
            f"The take's frames run from 0 to {take.frame_count - 1}. Choose one."
        )
    columns = {name: column for column, name in enumerate(take.names)}
    rows = [
        row
        for row, name in enumerate(binding.names)
        if binding.roles[row] == Role.FACE and name in columns
        if np.isfinite([take.positions[frame, columns[name]], binding.neutral[row]]).all()
    ]
    if len(rows) < 4:
        raise FacewrightError(f"Frame {frame} shows fewer than 4 bound markers. Choose another.")
    names = tuple(binding.names[row] for row in rows)
    now = take.positions[frame, [columns[name] for name in names]].astype(float) * binding.scale
    return Landmarks(binding.anchors[rows], now, names, rest=binding.neutral[rows])


def _in_meters(marks: Landmarks, unit: float) -> Landmarks:
    if marks.rest is None:
        return replace(marks, on_template=marks.on_template * unit)
    return Landmarks(marks.on_template * unit, marks.on_scan * unit, marks.names, marks.rest * unit)


def _examples(head: Object, replaced: Sequence[str]) -> Floats:
    """Return the deltas of the head's shape keys and of its other scans."""
    keys = head.data.shape_keys
    blocks = list(keys.key_blocks)[1:] if keys and keys.use_relative else []
    shapes = [[KeyShare(0, block, 1.0)] for block in blocks]
    others = [name for name in stored.scan_names(head) if name not in replaced]
    deltas = read_deltas([head], [stored.local_to_rig(head)], shapes)
    return np.concatenate([deltas, stored.read_scan_set(head, others).deltas])


def _read_object(source: Object) -> Mesh:
    """Return the mesh with its object's scale applied, which may be uneven or a mirror."""
    if source.mode == "EDIT":
        source.update_from_editmode()
    update_transforms(source)
    return read_neutral([source], [_own_scale(source)])


def _own_scale(source: Object) -> Floats:
    return np.diag(np.append(np.array(source.matrix_world.decompose()[2]), 1.0))


def _paired_empties(head: Object, source: Object) -> Landmarks | None:
    on_head, on_scan = landmark_places(head), landmark_places(source)
    if not (names := tuple(sorted(on_head.keys() & on_scan.keys()))):
        return None
    return Landmarks(
        transformed(stored.local_to_rig(head), np.array([on_head[name] for name in names])),
        transformed(_own_scale(source), np.array([on_scan[name] for name in names])),
        names,
    )


def _keep(scene: Scene, head: Object, done: Registered, unit: float) -> Registered:
    """Store the scan, and lay the raw one on the head, hidden, for baking wrinkles."""
    result, source = done.result, done.source
    to_world = rig_to_world(head) @ np.diag([1 / unit] * 3 + [1.0])
    placement = np.eye(4)
    placement[:3, :3] = result.placement.scale * result.placement.rotation
    placement[:3, 3] = result.placement.translation
    if isinstance(source, Mesh):
        source = _add_hidden(scene, done.name, source)
    else:
        placement = placement @ _own_scale(source)
        _hide(source)
    source.matrix_world = Matrix((to_world @ placement).tolist())
    if result.detailed:
        detailed = _add_hidden(scene, f"{done.name} detailed", result.detailed)
        detailed.matrix_world = Matrix(to_world.tolist())
        source = source if len(source.data.polygons) else detailed
    stored.add_scan(head, done.name, result.positions / unit, source)
    refresh_preview(head)
    return done


def _add_hidden(scene: Scene, name: str, mesh: Mesh) -> Object:
    collection = child_collection(scene, _RAW)
    data = build_mesh(mesh, name)
    data.validate()  # scanners write polygons that use a vertex twice
    made = bpy.data.objects.new(name, data)
    collection.objects.link(made)
    _hide(made)
    return made


def _hide(source: Object) -> None:
    source.hide_render = True
    layer = bpy.context.view_layer
    layer.update()
    for each in (source, *(child for child in source.children if child.type == "EMPTY")):
        if each.name in layer.objects:
            each.select_set(False)
            each.hide_set(True)
