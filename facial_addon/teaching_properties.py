"""The list of examples, in `window_manager.facewright_teaching`. The examples are on the face."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import CollectionProperty, FloatProperty, IntProperty
from bpy.types import Context, PropertyGroup

from ..core.solve.examples import REACHES, Example
from .properties import current_face, current_solve, current_take
from .scene import storage

REACH = (
    "How unlike the example a pose may be and still get its correction. 1 is automatic. "
    "Solve again to see it"
)


def example_list(context: Context) -> Any:
    return context.window_manager.facewright_teaching


def current_examples(context: Context) -> tuple[Example, ...]:
    face = current_face(context)
    return storage.load_examples(face) if face else ()


def example_frame(context: Context, example: Example) -> float | None:
    """Return the example's scene frame, if it is of the take that is solved now."""
    take, solve = current_take(context), current_solve(context)
    if take is None or solve is None or take.name != example.take:
        return None
    return round(solve.timing.start_frame + example.time * solve.timing.fps, 3)


def _get_reach(_: Any) -> float:
    rows, examples = example_list(bpy.context), current_examples(bpy.context)
    return examples[rows.index].reach if 0 <= rows.index < len(examples) else 1.0


def _set_reach(_: Any, value: float) -> None:
    rows = example_list(bpy.context)
    face, examples = current_face(bpy.context), list(current_examples(bpy.context))
    if face and 0 <= rows.index < len(examples):
        examples[rows.index] = replace(examples[rows.index], reach=round(value, 3))
        storage.store_examples(face, examples)


class FACEWRIGHT_PG_example(PropertyGroup):
    """A row of the list; it has only a name."""


class FACEWRIGHT_PG_teaching(PropertyGroup):
    rows: CollectionProperty(type=FACEWRIGHT_PG_example)  # a list widget needs a collection
    index: IntProperty(
        name="Example", description="Click an example to see its sliders and its reach"
    )


class FACEWRIGHT_PG_selected_example(PropertyGroup):
    """On the scene, since only changes there make an undo step."""

    reach: FloatProperty(
        name="Reach",
        description=REACH,
        default=1,
        min=REACHES[0],
        max=REACHES[1],
        get=_get_reach,
        set=_set_reach,
        options=set(),
    )
