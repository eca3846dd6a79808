"""Giving a head scans from files, objects or a sequence. The scene changes after the last yield."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.deform.examples import pick_examples
from ...core.deform.scan_checks import Topology, describe_duplicates, find_duplicates
from ...core.deform.scan_set import ScanSet
from ...core.deform.stabilize import moved_scans, skull_motions_steps
from ...core.deform.stabilize_fits import Motions
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.geometry.rigid import Similarity, fit_rigid_frames, fit_similarity, move_frames
from ...core.progress import Progress, Steps, portion
from ...core.solve.mesh_sequence import MeshSequence
from ...formats import scan_folder
from ...formats.mesh_file import meters_per_unit
from . import scans as stored
from .editable import child_collection
from .face_parts import rig_to_world, scene_unit, transformed
from .names import suffixed
from .posed_mesh import posed_positions
from .rig_builder import build_mesh
from .scan_preview import refresh_preview

_SAME_SHAPE = 0.01  # mean distance between two neutrals, as a share of their size
_PROBES, _MOST_FRAMES = 1000, 10_000  # vertices and frames by which examples are picked


@dataclass(frozen=True, eq=False)
class Loaded:
    head: Object
    names: tuple[str, ...]
    warnings: tuple[str, ...]
    raw: tuple[Object, ...] = ()  # scans in other topologies, as objects to register


@dataclass(frozen=True)
class FolderChoice:
    folder: Path
    neutral: Path | None
    to_z_up: Floats  # (3, 3)
    unit: float | None


def load_folder_steps(
    scene: Scene, head: Object | None, choice: FolderChoice, mask: str
) -> Steps[Loaded]:
    """Add the folder's scans to the head, or to a new one if the folder's neutral is another."""
    present = stored.read_head(head) if head and len(head.data.polygons) else None
    if head and present and not choice.neutral and not scan_folder.has_neutral(choice.folder):
        unit = meters_per_unit(present)
        life_size = replace(present, positions=present.positions * unit)
        reading = scan_folder.read_files_steps(
            scan_folder.scan_files(choice.folder), life_size, None
        )
        files = yield from portion(reading, 0, 0.7)
        if not files.scans.names and not stored.scan_names(head):
            raise FacewrightError(
                f"'{choice.folder.name}' has no neutral, and none of its scans has the vertices of "
                f"'{head.name}'. Press Register Files to fit it to them, or name the face at rest "
                "neutral.obj or neutral.ply."
            )
        # The head's own axes are either Blender's or, as Blender's importers leave it, the file's.
        placements = [
            Similarity(turn, np.zeros(3), 1 / unit) for turn in (choice.to_z_up, np.eye(3))
        ]
        placement = min(
            placements, key=lambda each: _misfit(each, files.scans.positions[:1], present)
        )
    else:
        reading = scan_folder.read_scans_steps(choice.folder, choice.neutral, choice.unit)
        files = yield from portion(reading, 0, 0.7)
        found = _placement(files.scans.neutral, present) if present else None
        placement = found or Similarity(choice.to_z_up, np.zeros(3))
        head, mask = (head, mask) if found else (None, "")

    neutral = replace(files.scans.neutral, positions=placement.apply(files.scans.neutral.positions))
    positions = moved_scans(files.scans.positions, _repeated(placement, len(files.scans.names)))
    new = ScanSet(present if head and present else neutral, files.scans.names, positions)
    new, warnings = yield from portion(_prepared_steps(head, new, mask), 0.7, 1)
    if head is None:
        head = _add_object(scene, choice.folder.resolve().name or "Neutral", neutral)
    _keep(head, new)
    raw = _add_raw_scans(scene, head, files.others, choice.to_z_up)
    return Loaded(head, new.names, (*files.warnings, *warnings), raw)


def load_objects_steps(head: Object, objects: Sequence[Object], mask: str) -> Steps[Loaded]:
    """Add each object as it is posed now, without the modifiers that add vertices."""
    neutral = stored.read_head(head)
    topology, scans, warnings = Topology(neutral), {}, []
    for number, each in enumerate(objects):
        yield Progress(0.5 * number / len(objects), f"Reading {each.name}")
        mesh = stored.read_head(each) if len(each.data.vertices) else None
        if mesh is None:
            warnings.append(f"'{each.name}' has no vertices.")
            continue
        mesh = replace(
            mesh, positions=transformed(stored.local_to_rig(each), posed_positions(each))
        )
        if mismatch := topology.mismatch(each.name, mesh):
            warnings.append(mismatch)
        else:
            scans[each.name] = mesh.positions * topology.unit_ratio(each.name, mesh.positions)
    if not scans:
        raise FacewrightError(" ".join(warnings[:3]))
    new = ScanSet(neutral, tuple(scans), np.array(list(scans.values()), np.float32))
    return (yield from portion(_added_steps(head, new, mask, warnings), 0.5, 1))


def load_examples_steps(
    head: Object, sequence: MeshSequence, count: int, mask: str
) -> Steps[Loaded]:
    """Add the sequence's most useful frames."""
    neutral = stored.read_head(head)
    topology = Topology(neutral)
    if mismatch := topology.mismatch(sequence.name, sequence.first):
        raise FacewrightError(mismatch)
    ratio = topology.unit_ratio(sequence.name, sequence.first.positions)
    unit, step = meters_per_unit(neutral), len(neutral.positions) // _PROBES + 1
    rest = neutral.positions[::step] * unit
    frames = range(0, sequence.frame_count, -(-sequence.frame_count // _MOST_FRAMES))
    probes = np.empty((len(frames), len(rest), 3), np.float32)
    with closing(sequence.positions(frames)) as source:
        for number, positions in enumerate(source):
            # Plain Procrustes is enough to tell poses apart.
            probe = positions[None, ::step].astype(np.float64) * (ratio * unit)
            probes[number] = move_frames(
                probe, *fit_rigid_frames(probe, rest, np.ones((1, len(rest))))
            )
            yield Progress(0.7 * number / len(frames), f"Reading {sequence.name}")
    picked = [frames[index] for index in sorted(pick_examples(probes, rest, count))]
    poses = []
    with closing(sequence.positions(picked)) as source:
        for positions in source:
            poses.append((positions * ratio).astype(np.float32))
            yield Progress(0.7 + 0.1 * len(poses) / len(picked), "Reading the examples")
    names = (sequence.frame_names[n] if sequence.frame_names else f"frame {n}" for n in picked)
    new = ScanSet(neutral, tuple(names), np.array(poses))
    return (yield from portion(_added_steps(head, new, mask, []), 0.8, 1))


def stabilize_again_steps(head: Object, mask: str) -> Steps[Floats]:
    """Stabilize the head's scans anew, and return how far each moved, on average."""
    scans = stored.read_scan_set(head)
    motions = yield from _motions_steps(scans, stored.painted_mask(head, mask))
    moved = replace(scans, positions=moved_scans(scans.positions, motions))
    _keep(head, moved)
    to_world = rig_to_world(head)
    for name, rotation, translation in zip(scans.names, *motions, strict=True):
        if source := stored.source_object(head, name):
            motion = np.vstack([np.column_stack([rotation, translation]), [0, 0, 0, 1]])
            in_world = Matrix((to_world @ motion @ np.linalg.inv(to_world)).tolist())
            source.matrix_world = in_world @ source.matrix_world
    distances: Floats = np.linalg.norm(moved.positions - scans.positions, axis=2).mean(axis=1)
    return distances * meters_per_unit(scans.neutral)


def _added_steps(head: Object, new: ScanSet, mask: str, warnings: Iterable[str]) -> Steps[Loaded]:
    new, more = yield from _prepared_steps(head, new, mask)
    _keep(head, new)
    return Loaded(head, new.names, (*warnings, *more))


def _prepared_steps(
    head: Object | None, new: ScanSet, mask: str
) -> Steps[tuple[ScanSet, list[str]]]:
    """Drop duplicates, number any name that is taken, and stabilize with the head's other scans."""
    old = stored.read_scan_set(head) if head else _chosen(new, [])
    names, warnings = list(old.names), []
    for name in new.names:
        names.append(suffixed(name, names))
    both = ScanSet(new.neutral, tuple(names), np.concatenate([old.positions, new.positions]))
    first, given = len(old.names), dict(zip(names[len(old.names) :], new.names, strict=True))
    duplicates = {
        name: of for name, of in find_duplicates(_life_size(both)[0]).items() if name in given
    }
    if repeats := {given[name]: of for name, of in duplicates.items() if given[name] != of}:
        warnings.append(f"{describe_duplicates(repeats)} Duplicates are left out.")
    warnings += [
        f"There already is another scan '{name}', so this one is named '{numbered}'."
        for numbered, name in given.items()
        if numbered != name and numbered not in duplicates
    ]
    both = _chosen(both, [row for row, name in enumerate(names) if name not in duplicates])
    rotations, translations = yield from _motions_steps(
        both, stored.painted_mask(head, mask) if head else None
    )
    positions = moved_scans(both.positions[first:], (rotations[first:], translations[first:]))
    return ScanSet(new.neutral, both.names[first:], positions), warnings


def _motions_steps(scans: ScanSet, skull: Floats | None) -> Steps[Motions]:
    life_size, unit = _life_size(scans)
    rotations, translations = yield from skull_motions_steps(life_size, skull)
    return rotations, translations / unit


def _life_size(scans: ScanSet) -> tuple[ScanSet, float]:
    """A head that was imported in millimeters is hundreds of meters tall in the scene."""
    if (unit := meters_per_unit(scans.neutral)) == 1:
        return scans, unit
    neutral = replace(scans.neutral, positions=scans.neutral.positions * unit)
    return ScanSet(neutral, scans.names, scans.positions * np.float32(unit)), unit


def _chosen(scans: ScanSet, rows: list[int]) -> ScanSet:
    return ScanSet(scans.neutral, tuple(scans.names[row] for row in rows), scans.positions[rows])


def _keep(head: Object, scans: ScanSet) -> None:
    stored.add_scans(head, scans)
    refresh_preview(head)


def _repeated(placement: Similarity, count: int) -> Motions:
    matrix = placement.scale * placement.rotation
    return np.tile(matrix, (count, 1, 1)), np.tile(placement.translation, (count, 1))


def _placement(neutral: Mesh, head: Mesh) -> Similarity | None:
    """Return what takes a file's neutral onto the head, if they are the same mesh."""
    if len(neutral.positions) != len(head.positions) or not np.ptp(head.positions, axis=0).any():
        return None
    placement = fit_similarity(neutral.positions, head.positions)
    size = np.ptp(head.positions, axis=0).max()
    return (
        placement if _misfit(placement, neutral.positions, head) < _SAME_SHAPE * size / 2 else None
    )


def _misfit(placement: Similarity, positions: Floats, head: Mesh) -> float:
    distances = np.linalg.norm(placement.apply(positions) - head.positions, axis=-1)
    return float(distances.mean()) if distances.size else 0.0


def _add_object(
    scene: Scene, name: str, mesh: Mesh, collection: bpy.types.Collection | None = None
) -> Object:
    meters = scene_unit(scene)
    data = build_mesh(replace(mesh, positions=mesh.positions / meters), name)
    data.validate()  # scanners write polygons that use a vertex twice, on which Blender can crash
    made = bpy.data.objects.new(name, data)
    (collection or scene.collection).objects.link(made)
    return made


def _add_raw_scans(
    scene: Scene, head: Object, meshes: dict[str, Mesh], turn: Floats
) -> tuple[Object, ...]:
    """Stand the meshes in a row beside the head, but for those that an earlier load added."""
    key, made = stored.RAW_SCAN, []
    known = {each[key] for each in scene.objects if each.get(key)}
    corners = transformed(np.array(head.matrix_world), np.array(head.bound_box))
    for name, mesh in meshes.items():
        identity = f"{name}:{len(mesh.positions)}:{np.abs(mesh.positions).sum():.9g}"
        if identity in known:
            continue
        collection = child_collection(scene, "Raw Scans")
        raw = _add_object(scene, name, replace(mesh, positions=mesh.positions @ turn.T), collection)
        raw[key] = identity
        known.add(identity)
        bounds = np.array(raw.bound_box)
        step = 1.2 * max(np.ptp(corners[:, 0]), np.ptp(bounds[:, 0]))
        raw.location = corners.mean(axis=0) - bounds.mean(axis=0) + [step * len(known), 0, 0]
        made.append(raw)
    return tuple(made)
