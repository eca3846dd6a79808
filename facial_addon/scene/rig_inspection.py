"""Read a face's objects, shape keys and drivers as a `FaceRig`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, ShapeKey

from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.rig.face_rig import Control, FaceRig
from ...core.rig.rig_sampling import Match, Shapes, measure_match, sample_shapes
from ...core.rig.rule_fitting import Term, fit_rule
from ...core.rig.rules import Ramp, ShapeRule
from .channel_search import bones_following_keys
from .channels import Channel, check_address
from .controls import face_channels
from .driver_expression import UnreadableDriverError
from .face_parts import (
    check_face,
    control_keys,
    face_parts,
    has_shapes,
    key_of,
    update_transforms,
)
from .key_weights import KeyWeight, KeyWeights
from .overlay_keys import muted, overlay_keys, rig_keys
from .part_meshes import KeyShare, read_deltas, read_neutral
from .placement import placements
from .posing import Poser, at_rest
from .realtime_record import compressed_names, load_map
from .rig_notes import sampling_notes, unpicked_notes


class Reading(NamedTuple):
    """A face's rig, what the user should know of it, and how well it matches if it was sampled."""

    rig: FaceRig
    warnings: tuple[str, ...]
    match: Match | None = None


class _Keys(NamedTuple):
    """What the shape keys and their drivers say, without posing anything."""

    controls: tuple[Control, ...]
    shapes: dict[tuple[str, ShapeRule], list[KeyShare]]  # the keys behind each name and rule
    left_out: list[str]  # a warning for each key that is not among the shapes
    tangled: list[list[int]]  # the controls of each key that follows them by no rule


def inspect_rig(face: Object, combinations: bool = True) -> Reading:
    """Read the face. If bones or properties move it, sample it, leaving the scene as it was."""
    if face.type == "MESH" and face.mode == "EDIT":
        face.update_from_editmode()
    update_transforms(face)
    check_face(face)
    if abs(face.matrix_world.determinant()) < 1e-30:
        raise FacewrightError(f"'{face.name}' is scaled to nothing. Give it a scale above zero.")
    parts, channels = face_parts(face), face_channels(face)
    for part in parts[1:]:
        if part.mode == "EDIT":
            part.update_from_editmode()
    warnings = [
        f"'{part.name}' shows only its active shape key. Unpin it to see the animation."
        for part in parts
        if part.show_only_shape_key
    ]
    if channels or bones_following_keys(parts):
        rig, match = _sample(parts, channels, combinations)
        return Reading(rig, (*warnings, *sampling_notes(parts, channels, rig, match)), match)
    keys = _read_keys(parts, ())
    if not keys.shapes:
        raise FacewrightError(
            f"Every shape key of '{face.name}' is muted, or driven by something other than shape "
            "keys, so it has no sliders to solve. Unmute the keys, or pick what drives them as "
            "controls."
        )
    neutral, (names, rules, deltas) = _read_shapes(parts, keys)
    rig = FaceRig(
        neutral, _unique(names), np.asarray(deltas), keys.controls, tuple(rules), face.name
    )
    return Reading(rig, (*warnings, *unpicked_notes(face), *keys.left_out))


def _sample(
    parts: Sequence[Object], channels: Sequence[Channel], combinations: bool
) -> tuple[FaceRig, Match]:
    """Start from what the keys and drivers say, and learn the rest from Blender's own result."""
    face = parts[0]
    for channel in channels:
        check_address(channel.address)
    keys = _read_keys(parts, channels)
    names = [control.name for control in keys.controls]
    with at_rest(parts, channels), muted(overlay_keys(parts)):
        mesh, known = _read_shapes(parts, keys)
        pose = Poser(parts, channels, names)
        neutral, sampled = sample_shapes(pose, keys.controls, known, keys.tangled, combinations)
        if not any(delta.any() for delta in (*sampled.deltas, *known.deltas)):
            raise FacewrightError(
                f"None of the controls moves '{face.name}'. Pick those that do, and check that "
                "its Armature modifier is on in the viewport."
            )
        rig = FaceRig(
            Mesh(neutral, mesh.polygon_sizes, mesh.corner_vertices, mesh.corner_uvs),
            _unique([*known.names, *sampled.names]),
            np.stack([*known.deltas, *sampled.deltas]),
            keys.controls,
            (*known.rules, *sampled.rules),
            face.name,
        )
        favored = [names.index(channel.name) for channel in channels] or range(len(names))
        return rig, measure_match(rig, pose, favored)


def _read_shapes(parts: Sequence[Object], keys: _Keys) -> tuple[Mesh, Shapes]:
    to_rig = placements(parts[0], parts)
    deltas = read_deltas(parts, to_rig, list(keys.shapes.values()))
    names, rules = [name for name, _ in keys.shapes], [rule for _, rule in keys.shapes]
    if stored := load_map(parts[0]):  # a compressed face: the original shapes, as it plays them
        blocks = [{b.name: b for b in rig_keys(part) if not b.mute} for part in parts]
        shares = [
            [KeyShare(index, own[name], 1.0) for index, own in enumerate(blocks) if name in own]
            for name in stored.map.names
        ]
        played = stored.map.expanded(read_deltas(parts, to_rig, shares))
        deltas, names = np.concatenate([deltas, played]), [*names, *stored.shape_names]
        rules += stored.rules_on([control.name for control in keys.controls], parts[0])

    # Empty keys that only feed drivers, or pass values between them, are not shapes.
    moves = deltas.any(axis=(1, 2))
    feeding = {r.control for rule, on in zip(rules, moves, strict=True) if on for r in rule.ramps}
    kept = [
        index
        for index, rule in enumerate(rules)
        if moves[index] or (rule.is_plain and rule.ramps[0].control not in feeding)
    ]
    moving: Any = deltas if len(kept) == len(deltas) else deltas[kept]
    shapes = Shapes([names[index] for index in kept], [rules[index] for index in kept], moving)
    return read_neutral(parts, to_rig), shapes


def _read_keys(parts: Sequence[Object], channels: Sequence[Channel]) -> _Keys:
    reader = KeyWeights([key_of(part) for part in parts if has_shapes(part)], channels)
    left_out: list[str] = []

    def leave_out(part: int, block: ShapeKey, error: UnreadableDriverError) -> None:
        left_out.append(
            f"Shape key '{block.name}' of '{parts[part].name}' is left out of the solve: "
            f"its driver {error}."
        )

    weights: list[tuple[int, ShapeKey, KeyWeight]] = []
    compressed = compressed_names(parts[0])
    for index, part in enumerate(parts):
        for block in rig_keys(part)[1:]:
            try:
                if not block.mute and block.name not in compressed:
                    weights.append((index, block, reader.weight(block)))
            except UnreadableDriverError as error:
                leave_out(index, block, error)

    used = frozenset().union(*(weight.controls for _, _, weight in weights))
    by_name = {
        name: Control(name, round(min(key.slider_min, 0.0), 6), round(max(key.slider_max, 0.0), 6))
        for name, key in control_keys(parts).items()
        if name in used
    }
    by_name |= {each.name: Control(each.name, *each.control_limits) for each in channels}
    controls, numbers = tuple(by_name.values()), {name: n for n, name in enumerate(by_name)}
    keys = _Keys(controls, {}, left_out, [])
    for index, block, weight in weights:
        inputs = sorted(numbers[name] for name in weight.controls)
        try:
            if not reader.is_driven(block) and _spans(block, controls[inputs[0]]):
                terms: Sequence[Term] = [Term(1.0, ShapeRule((Ramp(inputs[0]),)))]
            else:
                terms = _fit(weight, inputs, controls)
        except UnreadableDriverError as error:
            leave_out(index, block, error)
            keys.tangled.append(inputs)
            continue
        for gain, rule in terms:
            keys.shapes.setdefault((block.name, rule), []).append(KeyShare(index, block, gain))
    return keys


def _spans(block: ShapeKey, control: Control) -> bool:
    return (
        round(block.slider_min, 6) <= control.minimum
        and round(block.slider_max, 6) >= control.maximum
    )


def _fit(weight: KeyWeight, inputs: list[int], controls: Sequence[Control]) -> Sequence[Term]:
    chosen = [controls[number] for number in inputs]
    terms = fit_rule(
        lambda values: weight.compute({c.name: values[:, i] for i, c in enumerate(chosen)}),
        inputs,
        np.array([control.minimum for control in chosen]),
        np.array([control.maximum for control in chosen]),
    )
    if terms is None:
        raise UnreadableDriverError(
            "is not an in-between, or a product, minimum, maximum or sum of sliders"
        )
    return terms


def _unique(names: Sequence[str]) -> tuple[str, ...]:
    """Number the repeats: a key that follows a sum becomes one shape for each term."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in taken:
            number += 1
            candidate = f"{name} ({number})"
        taken[candidate] = None
    return tuple(taken)
