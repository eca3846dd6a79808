"""Add, edit and remove the examples of a face's pose correctives."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.pose_correctives import SAME_POSE, same_pose
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .controls import control_names
from .correctives import (
    copy_positions,
    discard_sculpt,
    open_copies,
    sculpt_copies,
    sculpt_warnings,
    target_of,
    to_meters,
)
from .face_parts import has_shapes, key_drivers, key_of, update_transforms
from .key_shapes import write_delta
from .live_pose import set_pose
from .names import clipped, suffixed
from .overlay_hubs import (
    changeable_parts,
    delete_key,
    ensure_basis,
    parts_with,
    remove_hub,
    tidy,
    whole_pose_kept,
)
from .overlay_keys import POSES, muted, outdate_layers, overlay_drivers, overlay_keys
from .pose_corrective_drivers import install_drivers, pose_space, scaled_inputs
from .pose_corrective_inputs import (
    Example,
    PoseSet,
    evident_inputs,
    feature_rows,
    find_input,
    input_name,
    is_slider,
    load_pose_set,
    pose_bones,
    present_pose,
    rest_features,
    sliders_of,
)
from .posed_mesh import DEFORMERS, mixed_positions, posed_positions, unposed
from .rig_builder import check_key_name

_ON = 1e-4
_UNCHANGED = 1e-6  # meters
_WEIGHTS = (-10.0, 10.0)  # so that nothing clamps an example's own key
_MAX_NAME_BYTES = 56  # leaves room for a number


class Added(NamedTuple):
    name: str
    inputs: tuple[str, ...]  # those that are not at rest in it
    replaced: bool
    warnings: tuple[str, ...]


def start_pose_sculpt(face: Object) -> Object:
    """Hide the face behind copies of it as posed. Return the face's copy."""
    parts = changeable_parts(face)
    _place_example(face, parts, load_pose_set(face, parts), "")  # refuse before any work is done
    return open_copies(face, parts, "the same sliders and bones")


def sculpted_targets(face: Object, sculpt: Object | None = None) -> dict[Object, Floats]:
    """Return the vertices that an object, or else the open sculpt, asks of the face's parts."""
    parts, copies = changeable_parts(face), sculpt_copies(face)
    if sculpt is not None and sculpt not in copies.values():
        return dict([target_of([p for p in parts if p != sculpt or p == face], sculpt)])
    if not copies:
        raise FacewrightError("There is no sculpt. Start one, or choose a scan or an object.")
    return {part: copy_positions(part, copies[part]) for part in parts if part in copies}


def add_example(face: Object, targets: Mapping[Object, Floats], name: str = "") -> Added:
    """Make the present pose an example in which parts have these vertices, in their own space.

    A part that is not given stays as it shows. An example that has this pose already is replaced.
    """
    parts = changeable_parts(face)
    poses = load_pose_set(face, parts)
    example, replaced = _place_example(face, parts, poses, name)
    shown = {part: posed_positions(part) for part in parts if overlay_drivers(part, POSES)}
    silent = [block for block in overlay_keys(parts, POSES) if block.name not in example.keys]
    with whole_pose_kept(parts):
        with muted(silent):
            deltas, miss = corrections({**shown, **targets})
        if deltas and not example.shape:
            example.shape = free_name(parts, poses, example.name, example)
        write_shape(parts, example.shape, deltas)
        warnings = commit(face, parts, poses)
        discard_sculpt(face)
    return _added(poses, example, replaced, (*sculpt_warnings(list(deltas), miss), *warnings))


def add_key_example(face: Object, values: Mapping[str, float], name: str = "") -> Added:
    """Make the present pose an example in which existing shape keys have these values."""
    parts = changeable_parts(face)
    poses = load_pose_set(face, parts)
    for key, value in values.items():
        _borrow(parts, poses, key, value)
    example, replaced = _place_example(face, parts, poses, name, {f"/{key}" for key in values})
    example.keys |= values
    with whole_pose_kept(parts):
        warnings = commit(face, parts, poses)
    return _added(poses, example, replaced, warnings)


def go_to_example(face: Object, name: str) -> None:
    """Put the face's controls and the example's bones in its pose, until the frame changes."""
    poses = load_pose_set(face, changeable_parts(face))
    example, names = poses.example(name), control_names(face)
    values = {input_name(k): v[0] for k, v in example.pose.items() if is_slider(k)}
    set_pose(face, names, [(values | example.controls).get(each, 0.0) for each in names])
    pose_bones(poses, example)
    update_transforms(face)


def remove_examples(
    face: Object, names: Collection[str] | None = None, with_input: str = ""
) -> tuple[str, ...]:
    """Remove these examples, or all of them with the inputs. Return warnings."""
    changeable_parts(face)
    parts = parts_with(face, POSES)
    poses = load_pose_set(face, parts)
    gone = list(poses.examples) if names is None else [poses.example(name) for name in names]
    poses.examples = [each for each in poses.examples if each not in gone]
    added = {with_input, *(f"/{each.slider}" for each in gone)}
    poses.inputs = [key for key in poses.inputs if key not in added]
    if names is None or not (poses.examples or poses.picked):
        poses.inputs = []
    pose_space(poses, rest_features(parts, poses))
    with whole_pose_kept(parts):
        for example in gone:
            for name in (example.shape, example.slider):
                write_shape(parts, name, {})
        return commit(face, parts, poses)


def change_inputs(face: Object, add: Sequence[str] = (), remove: str = "") -> tuple[str, ...]:
    """Pick sliders or bones as inputs, or drop one. Examples then add none by themselves."""
    parts = changeable_parts(face)
    poses = load_pose_set(face, parts)
    known = [input_name(key) for key in poses.inputs]
    if remove and remove not in known:
        raise FacewrightError(f"'{remove}' is not an input.{did_you_mean(remove, known)}")
    kept = [key for key in poses.inputs if input_name(key) != remove]
    sliders = sliders_of(parts)
    for key in set(poses.inputs) - set(kept):
        if not (key in sliders if is_slider(key) else poses.bone(key)):
            # It is gone, so the poses that had it on can never be reached again.
            lost = [e.name for e in poses.examples if np.abs(e.pose.get(key, 0.0)).max() > _ON]
            return remove_examples(face, lost, key)
    poses.inputs = list(dict.fromkeys([*kept, *(find_input(face, parts, poses, n) for n in add)]))
    poses.picked = True
    with whole_pose_kept(parts):
        return commit(face, parts, poses)


def change_options(face: Object, **options: bool) -> tuple[str, ...]:
    """Set `normalize` or `auto_scale`."""
    parts = changeable_parts(face)
    poses = load_pose_set(face, parts)
    vars(poses).update(options)
    with whole_pose_kept(parts):
        return commit(face, parts, poses)


def corrections(targets: Mapping[Object, Floats]) -> tuple[dict[Object, Floats], float]:
    """Return the shapes that take the parts as they show to the targets, and the miss in meters."""
    deltas, miss = {}, 0.0
    for part, target in targets.items():
        meters = float(np.linalg.norm(to_meters(part), 2))
        delta = target - posed_positions(part)
        if np.abs(delta).max() * meters <= _UNCHANGED:
            continue
        if any(each.show_viewport and each.type in DEFORMERS for each in part.modifiers):
            ensure_basis(part)
            try:
                mix, left = unposed(part, target, _UNCHANGED / meters)
                delta = mix - mixed_positions(part)
            finally:
                tidy(part)
            miss = max(miss, float(np.linalg.norm(left @ to_meters(part).T, axis=1).max()))
        deltas[part] = delta
    return deltas, miss


def write_shape(parts: Sequence[Object], name: str, deltas: Mapping[Object, Floats]) -> None:
    """Give the parts these deltas under the name, and take that key from the others."""
    for part in parts if name else ():
        if part in deltas:
            ensure_basis(part)
            write_delta(part, name, deltas[part], _WEIGHTS)
        elif has_shapes(part) and (block := key_of(part).key_blocks.get(name)):
            delete_key(part, block)


def commit(face: Object, parts: Sequence[Object], poses: PoseSet) -> tuple[str, ...]:
    """Drive the keys as the examples now say, and give back those that none of them uses."""
    rest = rest_features(parts, poses)
    space = pose_space(poses, rest)
    for name in [n for n in poses.borrowed if all(n not in each.keys for each in poses.examples)]:
        value = poses.borrowed.pop(name)
        for block in [block for block in overlay_keys(parts, POSES) if block.name == name]:
            block.driver_remove("value")
            block.value = value
    if poses.examples or poses.inputs:
        install_drivers(face, parts, poses, rest, space)
    else:
        remove_hub(face, POSES)
    for part in parts:
        tidy(part)
    return outdate_layers(face)


def twin_of(
    poses: PoseSet, rest: dict[str, list[float]], example: Example, within: float = SAME_POSE
) -> int | None:
    """Return the number of the example that has the same inputs, -1 for rest, or None."""
    rows = feature_rows([*poses.examples, example], rest)
    rows = rows / scaled_inputs(poses, rest, rows)[0]
    return same_pose(rows[:-1], rows[-1], within)


def free_name(
    parts: Sequence[Object], poses: PoseSet, wanted: str, owner: Example | None = None
) -> str:
    """Return a name like this that no shape key and no other example has."""
    taken = {b.name for p in parts if p.data.shape_keys for b in key_of(p).key_blocks} | {"Basis"}
    others = (each for each in poses.examples if each is not owner)
    taken |= {name for each in others for name in (each.name, each.shape, each.slider)}
    return suffixed(clipped(wanted, _MAX_NAME_BYTES), taken)


def _place_example(
    face: Object, parts: Sequence[Object], poses: PoseSet, name: str, outputs: Collection[str] = ()
) -> tuple[Example, bool]:
    """Return the example of the present pose, adding it if need be, and whether it was there."""
    if name:
        check_key_name(name)
    example = present_pose(face, parts, poses)
    example.pose = {key: value for key, value in example.pose.items() if key not in outputs}
    evident = evident_inputs(face, parts, poses, example)
    if not poses.picked:
        poses.inputs = list(dict.fromkeys([*poses.inputs, *evident]))
    rest = rest_features(parts, poses)
    twin = twin_of(poses, rest, example)
    if twin == -1:
        raise FacewrightError(
            f"The inputs of '{face.name}' are at rest, where correctives are zero. Pose a slider "
            "or a bone first; if one is posed, add it as an input."
        )
    if twin is None:
        poses.examples.append(example)
        words = [input_name(key) for key in evident if key in poses.inputs][:3]
        name = name or " ".join([*words, "fix"])
    else:
        old = poses.examples[twin]
        old.pose, old.bases, old.controls = example.pose, example.bases, example.controls
        example = old
    if name and name != example.name:
        example.name = free_name(parts, poses, name, example)
    pose_space(poses, rest)
    return example, twin is not None


def _borrow(parts: Sequence[Object], poses: PoseSet, name: str, value: float) -> None:
    """Refuse a key that cannot be an output, and note the value to give back to one that can."""
    keyed = list(filter(has_shapes, parts))
    owners = [part for part in keyed if key_of(part).key_blocks.find(name) > 0]
    if not owners:
        hint = did_you_mean(name, [input_name(key) for key in sliders_of(parts)])
        raise FacewrightError(f"'{parts[0].name}' has no shape key '{name}'.{hint}")
    if f"/{name}" in poses.inputs:
        raise FacewrightError(
            f"'{name}' is an input, so it cannot follow them. Choose another key."
        )
    for part in owners:
        block = key_of(part).key_blocks[name]
        animation = key_of(part).animation_data
        driven = name in key_drivers(key_of(part)) or (
            animation and animation.drivers.find(block.path_from_id("value"))
        )
        if driven and name not in poses.borrowed:
            raise FacewrightError(f"'{name}' of '{part.name}' has a driver. Remove that first.")
        if not block.slider_min <= value <= block.slider_max:
            raise FacewrightError(
                f"'{name}' runs from {block.slider_min:g} to {block.slider_max:g}, so it cannot be "
                f"{value:g}. Widen its range."
            )
        poses.borrowed.setdefault(name, block.value)


def _added(poses: PoseSet, example: Example, replaced: bool, warnings: tuple[str, ...]) -> Added:
    on = [key for key in poses.inputs if np.abs(example.pose.get(key, 0.0)).max() > _ON]
    return Added(example.name, tuple(map(input_name, on)), replaced, warnings)
