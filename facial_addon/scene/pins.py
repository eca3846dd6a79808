"""Named points on a face, saved with it. A pin either holds still or is only a handle."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.geometry.surface_points import SurfacePoints
from ...core.settings import did_you_mean
from .bulk import read_ints
from .record import record_section, stored_record
from .surface_parts import part_spans, part_vertex

VERSION = 1


@dataclass(frozen=True)
class Pin:
    """A point on one part, with enough of that part's topology to notice when it changes."""

    name: str
    holds: bool
    part: str  # empty for the face itself
    vertices: list[int]
    weights: list[float]
    counts: list[int]  # of the part's vertices and face corners
    corners: list[int]  # a face corner that uses each vertex, or -1


@dataclass(frozen=True, eq=False)
class Placed:
    """The pins that still fit the face, their points on its rig, and what is wrong with others."""

    pins: list[Pin]
    points: SurfacePoints
    problems: dict[str, str]


def load_pins(face: Object) -> list[Pin]:
    record = record_section(face, "pins", VERSION)
    if record is None:
        return []
    return [Pin(**row) for row in json.loads(record["json"])]


def store_pins(face: Object, pins: Sequence[Pin]) -> None:
    load_pins(face)  # refuses to replace a newer version's
    rows = json.dumps([asdict(pin) for pin in pins])
    stored_record(face)["pins"] = {"version": VERSION, "json": rows}


def find_pin(face: Object, name: str) -> Pin:
    pins = {pin.name: pin for pin in load_pins(face)}
    if name not in pins:
        hint = did_you_mean(name, pins) or " The Pins panel lists them."
        raise FacewrightError(f"'{face.name}' has no pin '{name}'.{hint}")
    return pins[name]


def put_pins(face: Object, added: Sequence[Pin]) -> None:
    """Add pins. Each replaces one of the same name."""
    store_pins(face, list({pin.name: pin for pin in (*load_pins(face), *added)}.values()))


def remove_pin(face: Object, name: str) -> None:
    removed = find_pin(face, name)
    store_pins(face, [pin for pin in load_pins(face) if pin != removed])


def new_pin(face: Object, point: SurfacePoints, name: str = "", holds: bool = True) -> Pin:
    """Return a pin at one point of the face's rig, numbered if it has no name."""
    if not name:
        taken = {pin.name for pin in load_pins(face)}
        name = next(free for number in count(1) if (free := f"Pin {number}") not in taken)
    part, first = part_vertex(face, int(point.triangles[0, 0]))
    vertices = (point.triangles[0] - point.triangles[0, 0] + first).tolist()
    used = read_ints(part.data.loops, "vertex_index")
    corners = [int(next(iter(np.flatnonzero(used == vertex)), -1)) for vertex in vertices]
    label = "" if part == face else part.name
    return Pin(name, holds, label, vertices, point.weights[0].tolist(), _counts(part), corners)


def place_pins(face: Object) -> Placed:
    """Find the pins on the face as it is now. This only reads, so drawing code may call it."""
    stored = load_pins(face)
    starts = {part: start for part, start, _ in part_spans(face)} if stored else {}
    pins, triangles, problems = [], [], {}
    for pin in stored:
        named = [each for each in starts if each.name == pin.part] if pin.part else [face]
        # With no part of that name, it may have been renamed, or copied with the character.
        fitting = [each for each in named or list(starts)[1:] if _fits(pin, each)]
        if len(fitting) == 1:
            pins.append(pin)
            triangles.append(np.add(pin.vertices, starts[fitting[0]]))
        elif named:
            problems[pin.name] = f"the topology of '{named[0].name}' has changed"
        else:
            problems[pin.name] = f"'{pin.part}' is no longer part of the face"
    weights = np.array([pin.weights for pin in pins], float).reshape(-1, 3)
    return Placed(pins, SurfacePoints(np.array(triangles, int).reshape(-1, 3), weights), problems)


def lost_message(problems: dict[str, str]) -> str:
    (name, cause), others = next(iter(problems.items())), len(problems) - 1
    subject = f"Pin '{name}' and {others} more are" if others else f"Pin '{name}' is"
    return f"{subject} ignored: {cause}. Remove and place again."


def _counts(part: Any) -> list[int]:
    return [len(part.data.vertices), len(part.data.loops)]


def _fits(pin: Pin, part: Any) -> bool:
    return _counts(part) == pin.counts and all(
        corner < 0 or part.data.loops[corner].vertex_index == vertex
        for corner, vertex in zip(pin.corners, pin.vertices, strict=True)
    )
