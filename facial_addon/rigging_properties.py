"""The rig table as it is edited, in `face.facewright_table`. Compiling puts it into effect."""

from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup

from ..core.errors import FacewrightError
from ..core.rig.face_rig import Control
from ..core.rig.table import Combination, InBetween, Input, RigTable
from .properties import current_face
from .scene.face_parts import has_shapes, key_of, keyed_parts

_VERSION = 1
# Files store these numbers.
KINDS = [
    ("SLIDER", "Slider", "A control that is animated or solved", "SHAPEKEY_DATA", 0),
    ("IN_BETWEEN", "In-between", "A correction at one value of a slider", "IPO_LINEAR", 1),
    ("COMBINATION", "Combination", "A correction for sliders that are on together", "LINKED", 2),
]
COMBINERS = [
    ("PRODUCT", "Product", "Multiply the inputs, as MetaHuman does", 0),
    ("MINIMUM", "Minimum", "Take the smallest input, as Source does", 1),
]


def search_shapes(_: Any, context: Context, __: str) -> list[str]:
    face = current_face(context)
    parts = keyed_parts(face) if face and has_shapes(face) else []
    return list(dict.fromkeys(n for part in parts for n in key_of(part).key_blocks.keys()[1:]))


class FACEWRIGHT_PG_rig_input(PropertyGroup):
    name: StringProperty(name="Input", description="A slider or in-between", search=search_shapes)
    use_at: BoolProperty(name="Peak", description="Be full at one value of this slider")
    at: FloatProperty(
        name="At",
        description="The slider's value at which this input is full",
        default=0.5,
        min=-10,
        max=10,
        step=5,
        precision=3,
    )


class FACEWRIGHT_PG_rig_row(PropertyGroup):
    name: StringProperty(
        name="Shape", description="The name of the shape key or slider", search=search_shapes
    )
    kind: EnumProperty(name="Kind", items=KINDS)
    minimum: FloatProperty(
        name="Minimum", description="The slider's lowest value", default=0, min=-10, max=0
    )
    maximum: FloatProperty(
        name="Maximum", description="The slider's highest value", default=1, min=0, max=10
    )
    slider: StringProperty(
        name="Slider", description="The slider that the in-between lies on", search=search_shapes
    )
    at: FloatProperty(
        name="At",
        description="The slider's value at which the in-between is full",
        default=0.5,
        min=-10,
        max=10,
        step=5,
        precision=3,
    )
    inputs: CollectionProperty(type=FACEWRIGHT_PG_rig_input)
    combine: EnumProperty(name="Combine", items=COMBINERS)


class FACEWRIGHT_PG_rig_table(PropertyGroup):
    version: IntProperty()
    rows: CollectionProperty(type=FACEWRIGHT_PG_rig_row)
    row_index: IntProperty(name="Row", description="Click a row to edit it")


def table_group(face: Object) -> Any:
    group = face.facewright_table  # type: ignore[attr-defined]
    if group.version > _VERSION:
        raise FacewrightError(
            f"The table of '{face.name}' was saved by a newer Facewright. Update the add-on."
        )
    return group


def editable_rows(face: Object) -> Any:
    group = table_group(face)
    if face.library:
        raise FacewrightError(f"'{face.name}' is linked from another file. Make it local first.")
    group.version = _VERSION
    return group.rows


def active_row(face: Object) -> Any:
    group = table_group(face)
    return group.rows[group.row_index] if 0 <= group.row_index < len(group.rows) else None


def edited_table(face: Object) -> RigTable:
    """Return the table as the panel shows it."""

    def rows(kind: str) -> list[Any]:
        return [row for row in table_group(face).rows if row.kind == kind]

    def inputs(row: Any) -> tuple[Input, ...]:
        return tuple(Input(i.name, round(i.at, 6) if i.use_at else None) for i in row.inputs)

    return RigTable(
        tuple(Control(r.name, round(r.minimum, 6), round(r.maximum, 6)) for r in rows("SLIDER")),
        tuple(InBetween(r.name, r.slider, round(r.at, 6)) for r in rows("IN_BETWEEN")),
        tuple(Combination(r.name, inputs(r), r.combine.lower()) for r in rows("COMBINATION")),
    )


def show_table(face: Object, table: RigTable) -> None:
    """Replace the panel's table."""
    rows = editable_rows(face)
    rows.clear()
    for entries in (table.sliders, table.in_betweens, table.combinations):
        for entry in entries:
            _fill(rows.add(), entry)
    table_group(face).row_index = 0


def show_row(face: Object, entry: Control | InBetween | Combination) -> None:
    """Put a new shape's row in the panel's table, if the face has one."""
    if table_group(face).rows:
        rows = editable_rows(face)
        name = entry.name if isinstance(entry, Control) else entry.shape
        _fill(rows.get(name) or rows.add(), entry)
        table_group(face).row_index = rows.find(name)


def _fill(row: Any, entry: Control | InBetween | Combination) -> None:
    if isinstance(entry, Control):
        row.kind, row.name = "SLIDER", entry.name
        row.minimum, row.maximum = entry.minimum, entry.maximum
    elif isinstance(entry, InBetween):
        row.kind, row.name, row.slider, row.at = "IN_BETWEEN", entry.shape, entry.slider, entry.at
    else:
        row.kind, row.name, row.combine = "COMBINATION", entry.shape, entry.combine.upper()
        row.inputs.clear()
        for each in entry.inputs:
            added = row.inputs.add()
            added.name, added.use_at = each.name, each.at is not None
            if each.at is not None:
                added.at = each.at
