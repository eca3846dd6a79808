"""Lips that stay sealed as the mouth starts to open, then peel from the middle to the corners."""

import numpy as np
from bpy.types import Object

from ....core.rig.finishing.lips import find_seam
from ..node_building import Frame, Graph
from .head import editing, surveyed
from .installed import ensure_setting, install, setting_path

_KIND = "STICKY_LIPS"
# The mouth's opening in millimeters at which the lips have let go, at an amount of one.
_MIDDLE_RELEASE, _CORNER_RELEASE = 9.0, 30.0
_SEALED = 0.35  # the share of that opening up to which they hold entirely


def add_sticky_lips(face: Object) -> str:
    with surveyed(face) as head:
        seam = find_seam(head.survey)
        part = head.holder(seam.edges.ravel(), "lips")
        skull, span = head.skull(part), head.span(part)
    with editing(head):
        ensure_setting(face, _KIND)
        graph = Graph(f"{part.name} Sticky Lips")
        frame, amount = Frame(graph, skull, span.start), graph.setting(face, setting_path(_KIND))

        # These are fields over one point for each cut through the mouth.
        lips = []
        for lip in (0, 1):
            rows = np.column_stack([seam.edges[:, lip] - span.start, seam.shares[:, lip]])
            first, second, share = graph.table(rows).split()
            start = graph.vertex(first)
            lips.append(start + (graph.vertex(second) - start) * share)
        gap = lips[1] - lips[0] - frame.directions(seam.gaps) * frame.millimeter
        parting = gap.dot(frame.direction(seam.direction))
        cuts = graph.node("GeometryNodePoints", len(seam.across))[0]
        middle = graph.sample(cuts, parting, int(seam.across.argmin())).split()[0]
        releases = _MIDDLE_RELEASE + (_CORNER_RELEASE - _MIDDLE_RELEASE) * seam.across**2
        release = graph.table(releases).split()[0] * frame.millimeter * amount
        holding = 1 - (parting.at_least(middle) / release).ramp(_SEALED, 1.0, smooth=True)
        # Lips that press together or slide along each other are left alone.
        closing = gap * (holding * (parting / gap.length()).ramp(0.0, 0.5) * amount.above(0.0))

        values = np.column_stack([seam.places, seam.pulls, np.abs(seam.pulls)])[span]
        place, pull, where = graph.attribute("facewright_lips", values).split()
        cut = graph.math("FLOOR", place)
        before, after = (graph.sample(cuts, closing, index) for index in (cut, cut + 1))
        graph.move(where, (before + (after - before) * (place - cut)) * pull)
        install(face, _KIND, {part: graph})
    return f"The lips of '{part.name}' now stick."
