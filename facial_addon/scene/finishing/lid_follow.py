"""Eyelids that roll over the eyeball as it looks up and down, and still close in a blink."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object
from mathutils import Matrix, Vector

from ....core.arrays import Floats
from ....core.errors import FacewrightError
from ....core.geometry.vectors import unit
from ....core.rig.eye_controls import find_eye_controls
from ....core.rig.finishing.eyes import SIDES, Lids, elevation, find_lids
from ....core.rig.name_matching import NameMap, recognize
from ..face_parts import control_keys, value_path
from ..node_building import Frame, Graph, Value
from .gaze import INFLUENCE, TURN, Eye, find_eyes, read_gaze
from .head import Head, bone_weights, editing, surveyed
from .installed import ensure_setting, install, setting_path

_KIND = "LID_FOLLOW"
# The share of a look up, and of a look down, that the upper and the lower lid take in all.
_FOLLOW = np.array([[0.6, 0.85], [0.25, 0.35]])
_FARTHEST = np.radians(40)  # of pitch that lids follow
_SHAPE_PITCH = (0.44, -0.61)  # that a full look up, and down, stands for in iPhone captures
_PROBE = np.radians(20)
_LEAST_WEIGHT = 0.01


class _LidShape(NamedTuple):
    """A look shape that moves the lids and not the eyeball."""

    name: str
    way: int  # 0 for up, 1 for down
    angles: Floats  # of the upper and the lower lid
    motion: Floats  # (V, 3)


def add_lid_follow(face: Object) -> str:
    with surveyed(face) as head:
        eyes, controls = find_eyes(head), find_eye_controls(head.survey.rig)
        lids = [_measure(head, *pair, controls) for pair in zip(eyes, SIDES, strict=True)]
        lid_shapes = [_lid_shapes(head, *each) for each in zip(eyes, SIDES, lids, strict=True)]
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
            source = None if eye.holder == skin else eye.holder
            captured = gaze - graph.receive(TURN.format(side), source)
            center = frame.place(eye.ball.center)
            margins = [graph.vertex(v - head.span(skin).start) - center for v in lid.margins]
            pitches = [_pitch(frame, eye, each) for each in (gaze, captured)]
            sliders = [(_slider(graph, keys[each.name]), each) for each in lid_shapes[side]]
            free = 1 - graph.receive(INFLUENCE, source).split()[0]
            wanted, given = _lid_angles(lid, pitches, sliders, free)
            ((name, value),) = controls[f"eyeBlink{SIDES[side]}"].items()
            blink = None
            if block := keys.get(name):
                limit = min(block.slider_max, 1) if value > 0 else max(block.slider_min, -1)
                blink = _slider(graph, block) / limit
            strength = graph.setting(face, setting_path(_KIND))
            turns, fade = _turns(lid, wanted, given, _gap(frame, lid, margins), blink, strength)
            axis = frame.direction(np.array([-1.0, 0, 0]))
            own_turns = turns
            for number, (slider, shape) in enumerate(sliders):
                # Such a shape moves the fold above the lid too, which no roll would take back.
                taken = slider * (1 - free) * strength.at_most(1.0) * fade
                rows = -shape.motion[head.span(skin)] @ skull.axes.T
                motion = graph.attribute(f"facewright_look_{side}_{number}", rows)
                graph.move(motion.length(), frame.along(motion) * (frame.millimeter * taken))
                own_turns = [t + taken * a for t, a in zip(own_turns, shape.angles, strict=True)]
            _roll(graph, side, lid.weights[head.span(skin)], center, axis, own_turns)
            if riders:
                _lead(head, graphs, skin, riders, side, lid, [center, axis, *turns])
        install(face, _KIND, graphs)
    message = "The lids now follow the gaze."
    if any(lid_shapes) or any(lid.built_in[0].max() > 0.1 for lid in lids):
        message += " What the rig already gives them is not added twice."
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


def _lid_shapes(head: Head, eye: Eye, side: str, lid: Lids) -> list[_LidShape]:
    survey, found = head.survey, []
    names, keys = survey.rig.control_names, control_keys(head.meshes)
    shapes = recognize(names).shapes
    for way, shape in enumerate((f"eyeLookUp{side}", f"eyeLookDown{side}")):
        for control in shapes.get(shape, ()):
            posed = survey.posed(np.eye(len(names))[control])
            moved = np.abs(posed - survey.rest)[eye.ball.probes].max()
            if names[control] in keys and moved < 0.05 * eye.ball.radius:
                before, after = (
                    elevation(each[lid.margins] - eye.ball.center) for each in (survey.rest, posed)
                )
                found.append(_LidShape(names[control], way, after - before, posed - survey.rest))
    return found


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


def _slider(graph: Graph, block: Any) -> Value:
    return graph.setting(block.id_data, value_path(block.name))


def _gap(frame: Frame, lid: Lids, margins: list[Value]) -> Value:
    """Return the angle by which the lids are farther apart than in a blink."""
    up, ahead = (frame.direction(axis) for axis in np.eye(3)[1:])
    upper, lower = (up.graph.math("ARCTAN2", each.dot(up), each.dot(ahead)) for each in margins)
    return upper - lower - lid.shut_gap


def _pitch(frame: Frame, eye: Eye, gaze: Value) -> Value:
    up = frame.direction(unit(np.cross(eye.neutral, [1, 0, 0])))
    return gaze.graph.math("ARCSINE", gaze.dot(up)).at_least(-_FARTHEST).at_most(_FARTHEST)


def _lid_angles(
    lid: Lids, pitches: list[Value], sliders: list[tuple[Value, _LidShape]], free: Value
) -> tuple[list[Value], list[Value]]:
    """Return how far the gaze should raise the upper and the lower lid, and how far the rig does.

    `pitches` are the eye's, with and without the look-at target, which leaves `free` of the gaze.
    """
    now, before = ([each.at_least(0.0), each.at_most(0.0)] for each in pitches)
    shares = np.maximum(lid.built_in, _FOLLOW)
    for slider, (_, way, angles, _) in sliders:  # the eyeball may have nothing to turn it
        meant = slider * free * _SHAPE_PITCH[way]
        now[way] = now[way].at_most(meant) if way else now[way].at_least(meant)
        shares[:, way] = np.maximum(shares[:, way], angles / _SHAPE_PITCH[way])
    given = [free.graph.mix(before, own) for own in lid.built_in]
    for slider, shape in sliders:
        given = [each + slider * angle for each, angle in zip(given, shape.angles, strict=True)]
    return [free.graph.mix(now, each) for each in shares], given


def _turns(
    lid: Lids,
    wanted: list[Value],
    given: list[Value],
    gap: Value,
    blink: Value | None,
    strength: Value,
) -> tuple[list[Value], Value]:
    """Return the angles to add to the upper and the lower lid, and their fade as the eye shuts."""
    # Where a slider tells of the blink, a look down need not be taken for the start of one.
    opening = gap if blink is None else gap - given[0] + given[1]
    fade = (opening / (lid.open_gap - lid.shut_gap)).ramp(0.03, 0.5)
    if blink is not None:
        fade = fade * (1 - blink.ramp(0.0, 1.0))
    upper, lower = (
        ((goal - own) * strength.at_most(1.0) + goal * (strength - 1).at_least(0.0)) * fade
        for goal, own in zip(wanted, given, strict=True)
    )
    return [upper.at_least(lower - gap.at_least(0.0) * 0.8), lower], fade  # the lids never cross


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
