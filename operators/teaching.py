"""Teach the solver: mark corrected frames as examples, and look after the examples."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.solve.examples import REACHES, Example, joined_examples
from ..facial_addon.properties import options_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.timing import go_to_frame
from ..facial_addon.teaching_properties import (
    REACH,
    FACEWRIGHT_PG_example,
    FACEWRIGHT_PG_selected_example,
    FACEWRIGHT_PG_teaching,
    current_examples,
    example_frame,
    example_list,
)
from ..formats.examples_file import read_examples, write_examples
from .base import (
    FacewrightOperator,
    FileOperator,
    SaveOperator,
    loaded_take,
    need_binding,
    need_face,
    need_solve,
    need_take,
)

if TYPE_CHECKING:
    from ..core.solve.result import SolveResult
    from ..facial_addon.scene.corrections import Corrections


def need_examples(context: Context) -> tuple[Example, ...]:
    if examples := current_examples(context):
        return examples
    raise FacewrightError("There are no examples. Correct a frame and mark it first.")


def _add(context: Context, new: Sequence[Example]) -> None:
    examples = joined_examples(current_examples(context), new)
    storage.store_examples(need_face(context), examples)
    last = new[-1]
    example_list(context).index = [e.is_at(last.take, last.time) for e in examples].index(True)


def _corrections(context: Context) -> "Corrections":
    from ..facial_addon.scene.corrections import Corrections
    from ..facial_addon.scene.rig_cache import cached_rig
    from ..facial_addon.solve_setup import controls_in_mode

    face = need_face(context)
    rig, result = cached_rig(face), storage.load_result(face)
    if result is None:
        result = _solved_afresh(context)
    timing, tolerance = need_solve(context).timing, options_of(context).key_tolerance
    kept = controls_in_mode(context, rig, "KEEP")
    return Corrections(face, rig, result, timing, tolerance, kept)


def _solved_afresh(context: Context) -> "SolveResult":
    """An earlier release did not keep its solve's curves, so find them again without keying."""
    from ..core.solve.workflow import SolveInputs, solve_take
    from ..facial_addon.scene.rig_cache import cached_rig
    from ..facial_addon.solve_setup import read_guide, read_settings

    face = need_face(context)
    rig, training = cached_rig(face), tuple(storage.load_takes(scene_in(context), "TRAINING"))
    inputs = SolveInputs(need_binding(context), read_guide(context, face), None, training)
    return solve_take(rig, loaded_take(context), read_settings(context, rig), inputs)


class FACEWRIGHT_OT_mark_example(FacewrightOperator):
    """Teach this frame's correction: later solves of this actor repeat it in similar poses"""

    bl_idname = "facewright.mark_example"
    bl_label = "Mark This Frame"
    needs = (need_face, need_take, need_solve)

    def run(self, context: Context) -> str:
        frame = scene_in(context).frame_current_final
        found = _corrections(context).examples([frame], current_examples(context))
        if not found:
            raise FacewrightError(
                f"Frame {frame:g} is as the solver left it. Drag the face or move a slider first."
            )
        _add(context, found)
        return f"Marked frame {frame:g}. Solve again to correct similar poses"


class FACEWRIGHT_OT_mark_edited_examples(FacewrightOperator):
    """Mark every frame that you dragged, and the strongest frame of every other edit"""

    bl_idname = "facewright.mark_edited_examples"
    bl_label = "Mark All Edited Frames"
    needs = (need_face, need_take, need_solve)

    def run(self, context: Context) -> str:
        corrections, old = _corrections(context), current_examples(context)
        frames = corrections.edited_frames()
        found = corrections.examples(frames, old) if frames else []
        muted = [each for each in old if each.muted]
        found = [new for new in found if not any(e.is_at(new.take, new.time) for e in muted)]
        if not found:
            raise FacewrightError("The take has no edits to mark. Correct a frame first.")
        _add(context, found)
        return f"Marked {len(found)} frames. Solve again to correct similar poses"


class _OnExamples(FacewrightOperator):
    needs = (need_face, need_examples)

    index: IntProperty(
        name="Example",
        description="Its place in the list, from 0; -1 for the selected one",
        default=-1,
        min=-1,
        options={"SKIP_SAVE", "HIDDEN"},
    )

    def chosen(self, context: Context) -> int:
        index = example_list(context).index if self.index < 0 else self.index
        if not 0 <= index < (count := len(need_examples(context))):
            raise FacewrightError(f"There is no example {index}. Choose from 0 to {count - 1}.")
        return int(index)


class FACEWRIGHT_OT_jump_to_example(_OnExamples):
    """Go to the example's frame"""

    bl_idname = "facewright.jump_to_example"
    bl_label = "Jump to Example"

    def run(self, context: Context) -> str:
        index = self.chosen(context)
        example = need_examples(context)[index]
        if (frame := example_frame(context, example)) is None:
            raise FacewrightError(f"The example is of '{example.take}'. Import and solve it first.")
        go_to_frame(scene_in(context), frame)
        example_list(context).index = index
        return f"Frame {frame:g}"


class FACEWRIGHT_OT_set_example(_OnExamples):
    """Mute or unmute an example, or give it a reach. Solve again to see it"""

    bl_idname = "facewright.set_example"
    bl_label = "Set Example"

    mute: BoolProperty(name="Mute", options={"SKIP_SAVE"})
    reach: FloatProperty(
        name="Reach",
        description=REACH,
        default=1,
        min=REACHES[0],
        max=REACHES[1],
        options={"SKIP_SAVE"},
    )
    all: BoolProperty(name="All Examples", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        examples, given = list(need_examples(context)), self.properties.is_property_set
        chosen = range(len(examples)) if self.all else [self.chosen(context)]
        for index in chosen:
            if given("mute"):
                examples[index] = replace(examples[index], muted=self.mute)
            if given("reach"):
                examples[index] = replace(examples[index], reach=round(self.reach, 3))
        storage.store_examples(need_face(context), examples)
        return "Solve again to see the change"


class FACEWRIGHT_OT_remove_example(_OnExamples):
    """Forget the example. The animation stays as it is until you solve again"""

    bl_idname = "facewright.remove_example"
    bl_label = "Remove Example"

    all: BoolProperty(name="All Examples", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        examples = list(need_examples(context))
        if self.all:
            examples.clear()
        else:
            del examples[self.chosen(context)]
        storage.store_examples(need_face(context), examples)
        rows = example_list(context)
        rows.index = max(min(rows.index, len(examples) - 1), 0)
        return f"{len(examples)} examples are left"


class FACEWRIGHT_OT_export_examples(SaveOperator):
    """Write the examples to a file, for other scenes and the command line"""

    bl_idname = "facewright.export_examples"
    bl_label = "Export Examples"
    needs = (need_face, need_examples)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}_examples.json"

    def run(self, context: Context) -> str:
        write_examples(self.path(), examples := need_examples(context))
        return f"Exported {len(examples)} examples to '{self.path()}'"


class FACEWRIGHT_OT_import_examples(FileOperator):
    """Add the examples of an exported file or a saved binding"""

    bl_idname = "facewright.import_examples"
    bl_label = "Import Examples"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        if not (examples := read_examples(self.path())):
            raise FacewrightError(f"'{Path(self.path()).name}' has no examples. Choose another.")
        _add(context, examples)
        return f"Imported {len(examples)} examples. Solve again to use them"


CLASSES = (
    FACEWRIGHT_PG_example,
    FACEWRIGHT_PG_selected_example,
    FACEWRIGHT_PG_teaching,
    FACEWRIGHT_OT_mark_example,
    FACEWRIGHT_OT_mark_edited_examples,
    FACEWRIGHT_OT_jump_to_example,
    FACEWRIGHT_OT_set_example,
    FACEWRIGHT_OT_remove_example,
    FACEWRIGHT_OT_export_examples,
    FACEWRIGHT_OT_import_examples,
)
POINTERS = (
    (bpy.types.WindowManager, "facewright_teaching", FACEWRIGHT_PG_teaching),
    (bpy.types.Scene, "facewright_example", FACEWRIGHT_PG_selected_example),
)
