"""A target that takes over the eyes, turning them on from wherever the animation has them."""

import numpy as np
from bpy.types import Object

from ....core.geometry.rigid import fit_similarity
from ..face_parts import transformed
from ..node_building import Graph
from ..posed_mesh import posed_positions
from .gaze import INFLUENCE, TURN, find_eyes, read_gaze
from .head import editing, surveyed
from .installed import control_object, ensure_object, ensure_setting, install, setting_path

_KIND = "LOOK_AT"
_DISTANCE, _SIZE = 400.0, 15.0  # millimeters on a head of human size


def add_look_at(face: Object) -> str:
    with surveyed(face) as head:
        eyes = find_eyes(head)
        parts = head.holders(eyes[0].ball.members | eyes[1].ball.members)
        skin = next(each for each in head.meshes if head.survey.on_skin[head.span(each)].any())
        skull = head.skull(skin).vertices
    with editing(head):
        ensure_setting(face, _KIND)
        target = control_object(face, _KIND, "target")
        if target is None:
            posed = posed_positions(skin)[skull - head.span(skin).start]
            posed = transformed(np.array(skin.matrix_world), posed)
            to_world = fit_similarity(head.survey.rest[skull], posed)
            between = (eyes[0].ball.center + eyes[1].ball.center) / 2
            target = ensure_object(face, _KIND, "target", "Look-At")
            target.location = to_world.apply(between + _DISTANCE * head.survey.axes[2]).tolist()
            target.empty_display_type, target.empty_display_size = "SPHERE", _SIZE * to_world.scale

        graphs = {part: Graph(f"{part.name} Look-At") for part in parts}
        for part, graph in graphs.items():
            influence = graph.setting(face, setting_path(_KIND)) * graph.exists(target)
            graph.publish(INFLUENCE, influence)
            goal = graph.to_world(graph.other(target, "Location"))
            for side, eye in enumerate(eyes):
                members = eye.ball.members[head.span(part)]
                if not members.any():
                    continue
                center, gaze = read_gaze(graph, head, part, eye)
                wanted = goal - center
                axis = gaze.cross(wanted)
                angle = graph.math("ARCTAN2", axis.length(), gaze.dot(wanted)) * influence
                spoke = graph.position - center
                where = graph.attribute(f"facewright_eye_{side}", np.outer(members, np.ones(3)))
                graph.move(where.split()[0], spoke.turned(axis.unit(), angle) - spoke)
                graph.publish(TURN.format(side), gaze.turned(axis.unit(), angle) - gaze)
        install(face, _KIND, graphs)
    return f"The eyes now look at '{target.name}'."
