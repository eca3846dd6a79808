"""Fill, edit, compile and save the face's table of sliders, in-betweens and combinations."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.rig.table import MAX_INPUTS, RigTable
from ..core.rig.table_proposal import propose_table
from ..facial_addon import rigging_properties as rigging
from ..facial_addon.scene.face_parts import check_face, keyed_parts
from .base import DialogOperator, FacewrightOperator, FileOperator, SaveOperator, need_face


def _need_rows(context: Context) -> None:
    if not rigging.table_group(need_face(context)).rows:
        raise FacewrightError("The table is empty. Fill it from names, drivers or a file first.")


def _need_row(context: Context) -> Any:
    if row := rigging.active_row(need_face(context)):
        return row
    raise FacewrightError("No row of the table is selected. Select one.")


class FACEWRIGHT_OT_propose_rig_table(FacewrightOperator):
    """Fill the table from the shapes' names, for you to check. Nothing moves until you compile"""

    bl_idname = "facewright.propose_rig_table"
    bl_label = "Table from Names"
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_face,)

    combine: EnumProperty(name="Combine", items=rigging.COMBINERS)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.table_drivers import shape_names, slider_keys, slider_of

        face = need_face(context)
        check_face(face)
        parts = keyed_parts(face)
        named, keys = propose_table(shape_names(parts), self.combine.lower()), slider_keys(parts)
        # A name that says nothing is no reason to undo a driver or a slider's range.
        sliders = tuple(slider_of(keys[s.name]) for s in named.sliders if s.name in keys)
        table = RigTable(sliders, named.in_betweens, named.combinations)
        rigging.show_table(face, table)
        return f"Proposed {table.summary()}. Check them, then compile."


class FACEWRIGHT_OT_read_rig_table(FacewrightOperator):
    """Fill the table from the face's present drivers"""

    bl_idname = "facewright.read_rig_table"
    bl_label = "Table from Drivers"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.table_drivers import read_table

        face = need_face(context)
        table, left_out = read_table(face)
        rigging.show_table(face, table)
        if left_out:
            self.warn([f"No row can describe these drivers, which stay: {', '.join(left_out)}."])
        return f"Read {table.summary()}."


class FACEWRIGHT_OT_compile_rig_table(DialogOperator):
    """Give all the face's objects the table's slider ranges and drivers"""

    bl_idname = "facewright.compile_rig_table"
    bl_label = "Compile to Drivers"
    needs = (_need_rows,)
    confirm_text = "Compile"

    overwrite: BoolProperty(
        name="Replace Drivers",
        description="Also replace drivers that Facewright did not make",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.table_drivers import compile_table

        face = need_face(context)
        table = rigging.edited_table(face)
        compile_table(face, table, self.overwrite)
        return f"Compiled {table.summary()}."


class FACEWRIGHT_OT_save_rig_table(SaveOperator):
    """Save the table as JSON"""

    bl_idname = "facewright.save_rig_table"
    bl_label = "Save Rig Table"
    needs = (_need_rows,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}_table.json"

    def run(self, context: Context) -> str:
        from ..formats.rig_table import write_rig_table

        table = rigging.edited_table(need_face(context))
        write_rig_table(self.path(), table)
        return f"Saved {table.summary()}."


class FACEWRIGHT_OT_load_rig_table(FileOperator):
    """Fill the table from a JSON file. Nothing moves until you compile"""

    bl_idname = "facewright.load_rig_table"
    bl_label = "Load Rig Table"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..facial_addon.scene.rig_builder import check_limits
        from ..formats.rig_table import read_rig_table

        table = read_rig_table(self.path())
        check_limits(table.sliders, {})  # the panel's fields would clamp them without a word
        rigging.show_table(need_face(context), table)
        return f"Loaded {table.summary()}. Check them, then compile."


class FACEWRIGHT_OT_add_rig_row(FacewrightOperator):
    """Add a row to the table"""

    bl_idname = "facewright.add_rig_row"
    bl_label = "Add Row"
    needs = (need_face,)

    def run(self, context: Context) -> str:
        face = need_face(context)
        rows = rigging.editable_rows(face)
        rows.add()
        rigging.table_group(face).row_index = len(rows) - 1
        return "Added a row. Choose its shape."


class FACEWRIGHT_OT_remove_rig_row(FacewrightOperator):
    """Remove the selected row. Its shape key and any driver stay"""

    bl_idname = "facewright.remove_rig_row"
    bl_label = "Remove Row"
    needs = (_need_row,)

    def run(self, context: Context) -> str:
        face = need_face(context)
        group = rigging.table_group(face)
        rigging.editable_rows(face).remove(group.row_index)
        group.row_index = max(min(group.row_index, len(group.rows) - 1), 0)
        return "Removed the row."


class FACEWRIGHT_OT_add_rig_input(FacewrightOperator):
    """Add an input to the selected combination"""

    bl_idname = "facewright.add_rig_input"
    bl_label = "Add Input"
    needs = (_need_row,)

    def run(self, context: Context) -> str:
        inputs = _need_row(context).inputs
        if len(inputs) >= MAX_INPUTS:
            raise FacewrightError(f"A combination has at most {MAX_INPUTS} inputs. Remove one.")
        inputs.add()
        return "Added an input. Choose its slider or in-between."


class FACEWRIGHT_OT_remove_rig_input(FacewrightOperator):
    """Remove this input from the combination"""

    bl_idname = "facewright.remove_rig_input"
    bl_label = "Remove Input"
    needs = (_need_row,)

    index: IntProperty(min=0, options={"HIDDEN"})

    def run(self, context: Context) -> str:
        row = _need_row(context)
        if self.index >= len(row.inputs):
            raise FacewrightError(f"'{row.name}' has no input {self.index}. They count from 0.")
        row.inputs.remove(self.index)
        return "Removed the input."


CLASSES = (
    rigging.FACEWRIGHT_PG_rig_input,
    rigging.FACEWRIGHT_PG_rig_row,
    rigging.FACEWRIGHT_PG_rig_table,
    FACEWRIGHT_OT_propose_rig_table,
    FACEWRIGHT_OT_read_rig_table,
    FACEWRIGHT_OT_compile_rig_table,
    FACEWRIGHT_OT_save_rig_table,
    FACEWRIGHT_OT_load_rig_table,
    FACEWRIGHT_OT_add_rig_row,
    FACEWRIGHT_OT_remove_rig_row,
    FACEWRIGHT_OT_add_rig_input,
    FACEWRIGHT_OT_remove_rig_input,
)
POINTERS = ((bpy.types.Object, "facewright_table", rigging.FACEWRIGHT_PG_rig_table),)
