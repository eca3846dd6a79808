"""Eyelids that roll over the eyeball as it looks up and down, and still close in a blink."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ....core.arrays import Floats
from ....core.errors import FacewrightError
from ....core.rig.eye_controls import find_eye_controls
from ....core.rig.finishing.eyes import SIDES, Lids, find_lids
from ....core.rig.name_matching import NameMap
from ..face_parts import control_keys, value_path
from .gaze import TURN, Eye, find_eyes, read_gaze
from .head import Head, bone_weights, editing, surveyed
from .installed import ensure_setting, install, setting_path
from .nodes import Frame, Graph, Value

_KIND = "LID_FOLLOW"
_FOLLOW = (0.9, 0.4)  # the share of the eye's pitch that the upper and the lower lid take in all
_FARTHEST = np.radians(40)  # of pitch that lids follow
_PROBE = np.radians(20)
_LEAST_WEIGHT = 0.01


def add_lid_follow(face: Object) -> str:
    with surveyed(face) as head:
        eyes, controls = find_eyes(head), find_eye_controls(head.survey.rig)
        lids = [_measure(head, *pair, controls) for pair in zip(eyes, SIDES, strict=True)]
        skin = head.holder(np.concatenate([each.margins for each in lids]), "eyelids")
        skull = head.skull(skin)
        weights = (lids[0].weights + lids[1].weights).max(axis=1)
        # The skin reads the eyeballs, so what is in their objects cannot read the skin.
        apart = {eye.holder for eye in eyes} - {skin}
        riders = [each for each in head.holders(weights > _LEAST_WEIGHT) if each != skin]
        stranded = [each for each in riders if each in apart]
        riders = [each for each in riders if each not in apart and not _clings(each)]
        for holder in filter(_clings, apart):
            raise FacewrightError(
                f"'{holder.name}' follows another mesh's surface, so the lids cannot follow it in "
                "turn. Parent it to the head or to a bone."
            )
    with editing(head):
        ensure_setting(face, _KIND)
        graphs = {part: Graph(f"{part.name} Lid Follow") for part in {skin, *apart, *riders}}
        graph, keys = graphs[skin], control_keys(head.meshes)
        frame = Frame(graph, skull, head.span(skin).start)
        for side, (eye, lid) in enumerate(zip(eyes, lids, strict=True)):
            gaze = read_gaze(graphs[eye.holder], head, eye.holder, eye)[1]
            if eye.holder != skin:
                graphs[eye.holder].publish(f"facewright_gaze_{side}", gaze)
                gaze = graph.receive(f"facewright_gaze_{side}", eye.holder)
            captured = gaze - graph.receive(
                TURN.format(side), None if eye.holder == skin else eye.holder
            )
            strength = graph.setting(face, setting_path(_KIND))
            for name, value in controls[f"eyeBlink{SIDES[side]}"].items():
                if block := keys.get(name):
                    blink = graph.setting(block.id_data, value_path(name))
                    limit = min(block.slider_max, 1) if value > 0 else max(block.slider_min, -1)
                    strength = strength * (1 - (blink / limit).ramp(0.0, 1.0))
            center = frame.place(eye.ball.center)
            margins = [graph.vertex(v - head.span(skin).start) - center for v in lid.margins]
            turns = _turns(frame, eye, lid, margins, gaze, captured, strength)
            axis = frame.direction(np.array([-1.0, 0, 0]))
            _roll(graph, side, lid.weights[head.span(skin)], center, axis, turns)
            if riders:
                _lead(head, graphs, skin, riders, side, lid, [center, axis, *turns])
        install(face, _KIND, graphs)
    own = np.clip(np.mean([lid.built_in[0] for lid in lids]) / _FOLLOW[0], 0, 1)
    message = "The lids now follow the gaze."
    if own > 0.1:
        message += f" The rig already gave {own:.0%} of that, which is not added twice."
    for part in stranded:
        message += f" Lashes in '{part.name}' stay behind: separate them from its eyeballs."
    return message


def _measure(head: Head, eye: Eye, side: str, controls: NameMap) -> Lids:
    survey = head.survey

    def posed(shape: str) -> Floats:
        ((name, value),) = controls[shape].items()
        along = survey.strokes[:, survey.rig.control_names.index(name)]
        return survey.posed(survey.strokes[(along * value).argmax()])

    if f"eyeBlink{side}" not in controls:
        raise FacewrightError(
            f"No control of '{head.face.name}' closes its {side.lower()} eye, and the blink is "
            "what shows where the lids are. Give it a blink, or pick the lid's bone as a control."
        )
    shapes = [each for each in (f"eyeLookUp{side}", f"eyeLookDown{side}") if each in controls]
    looks = [*map(posed, shapes)] or [*_bone_looks(head, eye)]
    return find_lids(survey, eye.ball, posed(f"eyeBlink{side}"), looks)


def _bone_looks(head: Head, eye: Eye) -> Iterator[Floats]:
    """Yield the vertices with the eye's bone turned up and down, to see if the lids come along."""
    holder = eye.holder
    skeleton, weights = bone_weights(holder, eye.ball.probes[0] - head.span(holder).start)
    if holder.parent and holder.parent_type == "BONE":
        skeleton, weights = holder.parent, {holder.parent_bone: 1.0}
    if skeleton is None or not weights:
        return
    bone = skeleton.pose.bones[max(weights, key=weights.__getitem__)]
    pivot = skeleton.matrix_world @ bone.matrix
    center, beside = head.in_world(eye.ball.center + np.outer([0, eye.ball.radius], [1, 0, 0]))
    if (pivot.translation - Vector(center)).length > np.linalg.norm(beside - center):
        return  # it is the head's bone
    axis = pivot.to_3x3().inverted_safe() @ Vector(beside - center)
    for angle in (_PROBE, -_PROBE):
        bone.matrix_basis = Matrix.Rotation(angle, 4, axis)
        posed = head.survey.posed(np.zeros(len(head.survey.rig.controls)))
        bone.matrix_basis = Matrix()
        yield posed


def _clings(part: Object) -> bool:
    """Whether it takes its place from another mesh's vertices."""
    wrapped = any(each.type in ("SURFACE_DEFORM", "SHRINKWRAP") for each in part.modifiers)
    return wrapped or (part.parent is not None and part.parent_type.startswith("VERTEX"))


def _turns(
    frame: Frame,
    eye: Eye,
    lid: Lids,
    margins: list[Value],
    gaze: Value,
    captured: Value,
    strength: Value,
) -> list[Value]:
    """Return the angles by which the upper and the lower lid must still rise."""
    graph = gaze.graph
    up, ahead = (frame.direction(axis) for axis in np.eye(3)[1:])

    def rise(direction: Value) -> Value:
        return graph.math("ARCTAN2", direction.dot(up), direction.dot(ahead))

    def pitch(direction: Value) -> Value:
        """Unlike the rise, this stays calm in a look far to the side."""
        level = frame.direction(np.cross(eye.neutral, [1, 0, 0]))
        return graph.math("ARCSINE", direction.dot(level)).at_least(-_FARTHEST).at_most(_FARTHEST)

    def followed(angle: Value, shares: Any) -> Value:
        return angle.at_least(0.0) * shares[0] + angle.at_most(0.0) * shares[1]

    gap = (rise(margins[0]) - rise(margins[1]) - lid.shut_gap).at_least(0.0)
    strength = strength * (gap / (lid.open_gap - lid.shut_gap)).ramp(0.03, 0.5)
    now, before = pitch(gaze), pitch(captured)
    upper, lower = (
        (followed(now, np.maximum(own, share)) - followed(before, own)) * strength
        for own, share in zip(lid.built_in, _FOLLOW, strict=True)
    )
    return [upper.at_least(lower - gap * 0.8), lower]  # the lids never cross


def _roll(
    graph: Graph, side: int, weights: Floats, center: Value, axis: Value, turns: list[Value]
) -> None:
    values = np.column_stack([weights, weights.sum(axis=1)])
    upper, lower, where = graph.attribute(f"facewright_lids_{side}", values).split()
    spoke = graph.position - center
    graph.move(where, spoke.turned(axis, turns[0] * upper + turns[1] * lower) - spoke)


def _lead(
    head: Head,
    graphs: dict[Object, Graph],
    skin: Object,
    riders: list[Object],
    side: int,
    lid: Lids,
    motion: list[Value],
) -> None:
    """Pass the lids' motion to lashes that are objects of their own."""
    center, axis, upper, lower = motion
    names = [f"facewright_lid_{word}_{side}" for word in ("center", "axis", "turns")]
    turns = graphs[skin].node("ShaderNodeCombineXYZ", upper, lower)[0]
    for name, value in zip(names, (center, axis, turns), strict=True):
        graphs[skin].publish(name, value)
    for part in riders:
        graph = graphs[part]
        center, axis, turns = (graph.receive(name, skin) for name in names)
        center = center + graph.to_world(graph.other(skin, "Location"))
        _roll(graph, side, lid.weights[head.span(part)], center, axis, turns.split())
