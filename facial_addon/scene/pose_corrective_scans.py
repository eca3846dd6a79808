"""Pose correctives from scans: fit the sliders to each, and keep what they leave."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.pose_correctives import MOST_EXAMPLES
from ...core.deform.pose_correctives_fit import fit_controls
from ...core.errors import FacewrightError
from ...core.geometry.rigid import fit_similarity
from ...core.progress import Progress, Steps
from .controls import face_channels
from .face_parts import rig_to_world, transformed
from .head_motion import skeleton_motion
from .overlay_hubs import changeable_parts, ensure_basis, whole_pose_kept
from .overlay_keys import muted, overlay_keys
from .pose_corrective_inputs import (
    Example,
    PoseSet,
    evident_inputs,
    load_pose_set,
    present_pose,
    rest_features,
)
from .pose_correctives import commit, corrections, free_name, twin_of, write_shape
from .posing import Poser, at_rest
from .rig_builder import add_key
from .rig_cache import cached_rig
from .scans import read_head, read_scan_set, scan_names

_APART = 0.1  # scaled distance; later scans may widen the scales


class Trained(NamedTuple):
    scans: int
    largest: float  # meters: the most that a corrective moves a vertex
    warnings: tuple[str, ...]


def scan_target(face: Object, head: Object, name: str) -> dict[Object, Floats]:
    """Return a scan as the vertices that it asks of the face, with the head turned as it is."""
    scan = _scans_on(face, head, [name])[0]
    to_local = np.array(face.matrix_world.inverted_safe()) @ skeleton_motion(face)
    return {face: transformed(to_local @ rig_to_world(face), scan)}


def train_from_scans_steps(face: Object, head: Object) -> Steps[Trained]:
    """Give each of the head's scans an example. Those of an earlier training are replaced."""
    yield Progress(0.0, "Reading the head")
    parts, names, rig = changeable_parts(face), scan_names(head), cached_rig(face)
    poses = load_pose_set(face, parts)
    old = [each for each in poses.examples if each.scan]
    poses.examples = [each for each in poses.examples if not each.scan]
    if not 0 < len(names) <= MOST_EXAMPLES - len(poses.examples):
        raise FacewrightError(
            f"'{head.name}' has {len(names)} scans. Load from 1 to "
            f"{MOST_EXAMPLES - len(poses.examples)}."
        )
    scans, stale = _scans_on(face, head, names), {each.slider for each in old}
    poses.inputs = [key for key in poses.inputs if key[1:] not in stale]
    yield Progress(0.05, "Fitting the sliders to the scans")
    values = fit_controls(rig, scans)

    channels, found, miss = face_channels(face), [], 0.0
    with at_rest(parts, channels), muted(overlay_keys(parts)):
        pose = Poser(parts, channels, rig.control_names)
        to_rig = np.linalg.inv(rig_to_world(face))
        for number, (name, scan) in enumerate(zip(names, scans, strict=True)):
            yield Progress(0.1 + 0.8 * number / len(names), "Measuring what is left")
            pose(values[number])
            example = present_pose(face, parts, poses)
            example.scan = name
            poses.inputs = [
                *dict.fromkeys(poses.inputs + evident_inputs(face, parts, poses, example))
            ]
            placed = to_rig @ np.array(face.matrix_world)
            deltas, left = corrections({face: transformed(np.linalg.inv(placed), scan)})
            found.append((example, {part: d.astype(np.float32) for part, d in deltas.items()}))
            miss = max(miss, left)
    rest = rest_features(parts, poses)
    with whole_pose_kept(parts):
        for example in old:
            for name in (example.shape, example.slider):
                write_shape(parts, name, {})
        for example, deltas in found:
            _join(parts, poses, rest, example)
            example.shape = example.name if deltas else ""
            write_shape(parts, example.shape, deltas)
        warnings = [*commit(face, parts, poses), *_notes([each for each, _ in found], miss)]
    sizes: Any = (np.linalg.norm(d[face] @ placed[:3, :3].T, axis=1).max() for _, d in found if d)
    return Trained(len(names), float(max(sizes, default=0.0)), tuple(warnings))


def _join(
    parts: Sequence[Object], poses: PoseSet, rest: dict[str, list[float]], example: Example
) -> None:
    """Add the example, with a slider of its own if the rig cannot tell it from another pose."""
    example.name = free_name(parts, poses, f"{example.scan} fix")
    if twin_of(poses, rest, example, _APART) is not None:
        ensure_basis(parts[0])
        example.slider = add_key(parts[0], free_name(parts, poses, example.scan), 0.0, 1.0).name
        key = f"/{example.slider}"
        poses.inputs.append(key)
        rest[key], example.pose[key] = [0.0], [1.0]
    poses.examples.append(example)


def _notes(examples: Sequence[Example], miss: float) -> list[str]:
    notes = []
    if sliders := [f"'{each.slider}'" for each in examples if each.slider]:
        notes.append(
            "The sliders cannot tell some scans from rest or from one another, so these were "
            f"added for them: {', '.join(sliders)}."
        )
    if miss > 1e-5:
        notes.append(f"A modifier holds the face up to {1000 * miss:.2f} mm from the scans.")
    return notes


def _scans_on(face: Object, head: Object, names: Sequence[str]) -> Floats:
    """Return the scans (S, V, 3) in the face's rig space."""
    if len(head.data.vertices) != len(face.data.vertices):
        raise FacewrightError(
            f"The scans of '{head.name}' have {len(head.data.vertices):,} vertices and "
            f"'{face.name}' has {len(face.data.vertices):,}. Load scans of the face's own mesh."
        )
    scans = read_scan_set(head, names)
    if head == face:
        return scans.positions
    # Another object may have other axes, so its neutral is laid on the face's.
    return fit_similarity(scans.neutral.positions, read_head(face).positions).apply(scans.positions)
