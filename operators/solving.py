"""Solve, solve a part again, and export the curves."""

from dataclasses import replace
from pathlib import PurePath
from typing import Any

import bpy
import numpy as np
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, finish, portion
from ..core.rig.names import REGIONS
from ..core.settings import did_you_mean
from ..core.solve.binding import BindingGuide
from ..facial_addon.properties import (
    CONTROL_MODES,
    current_binding,
    current_face,
    options_of,
)
from ..facial_addon.scene import storage
from ..facial_addon.scene.animation import read_curves, read_played_curves
from ..facial_addon.scene.controls import control_names
from ..facial_addon.scene.export_timeline import take_times
from ..facial_addon.scene.face_parts import (
    check_face,
    face_parts,
    scene_in,
)
from ..facial_addon.scene.gaze_record import load_gaze
from ..facial_addon.scene.linked import is_linked, override_face
from ..facial_addon.scene.results import apply_result, apply_revision, check_applicable
from ..facial_addon.scene.rig_reader import read_face, read_rough_rig
from ..facial_addon.solve_setup import read_guide, read_key_options, read_settings
from ..formats.curves_csv import write_curves
from .base import (
    DialogOperator,
    LongOperator,
    SaveOperator,
    loaded_take,
    need_binding,
    need_face,
    need_solve,
    need_take,
)
from .binding import accept_binding, bind_steps

_REGION_ITEMS = [("ALL", "Whole Face", ""), *((name.upper(), name.title(), "") for name in REGIONS)]
_BIND_SHARE = 0.4  # of the progress bar


class FACEWRIGHT_OT_solve_take(LongOperator):
    """Fit the head's sliders to the take and key them as a new action. Binds first if need be"""

    bl_idname = "facewright.solve_take"
    bl_label = "Solve"
    needs = (need_face, need_take)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..core.rig.gaze import with_gaze
        from ..core.solve.workflow import SolveInputs, solve_take_steps
        from ..facial_addon.scene.corrections import taught_layers

        scene, face, take = scene_in(context), need_face(context), loaded_take(context)
        rig, warnings = read_face(face)
        keying = read_key_options(context, rig)
        if not is_linked(face):  # it is overridden below, once the solve has succeeded
            check_applicable(scene, face, keying)
        binding, guide, start = current_binding(context), read_guide(context, face), 0.0
        if binding is None:
            binding = yield from portion(bind_steps(context, face, rig), 0, _BIND_SHARE)
            guide, start = BindingGuide(), _BIND_SHARE  # the new binding has followed it
        examples, settings = storage.load_examples(face), read_settings(context, rig)
        kept = read_curves(face, keying.kept, take.times) if keying.kept else None
        supplied, doubts = with_gaze(rig, kept, load_gaze(scene), settings.sliders.locked)
        warnings = (*warnings, *doubts)
        inputs = SolveInputs(
            binding=binding,
            guide=guide,
            training_takes=tuple(storage.load_takes(scene, "TRAINING")),
            supplied=supplied,
            examples=examples,
            layered=taught_layers(face, rig, take, examples),
        )
        solving = solve_take_steps(rig, take, settings, inputs)
        result = yield from portion(solving, start, 1)
        result = replace(result, warnings=(*warnings, *result.warnings))
        if is_linked(face):
            face = override_face(face)
            keying = read_key_options(context, rig)
            self.warn([f"'{face.name}' was linked, so it now has a library override."])
        self.warn(apply_result(scene, face, take, result, keying))
        # Coming back from another take brings back this one's layers, which could not be read.
        if inputs.layered is None and (layered := taught_layers(face, rig, take, examples)):
            again = finish(solve_take_steps(rig, take, settings, replace(inputs, layered=layered)))
            result = replace(again, warnings=result.warnings)
            apply_result(scene, face, take, result, keying)
        accept_binding(context, face)
        self.warn(result.warnings)
        return result.summary()


class FACEWRIGHT_OT_solve_part(LongOperator):
    """Solve one region of the face or a range of frames again. All other keys stay as they are"""

    bl_idname = "facewright.solve_part"
    bl_label = "Solve Part Again"
    needs = (need_face, need_take, need_solve, need_binding)

    region: EnumProperty(
        name="Region",
        description="The part of the face to solve again",
        items=_REGION_ITEMS,
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(
        name="First Frame", description="The first frame to solve again", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="Last Frame", description="The last frame to solve again", options={"SKIP_SAVE"}
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..core.rig.gaze import with_gaze
        from ..core.rig.regions import control_regions
        from ..core.solve.partial import solve_part_steps
        from ..core.solve.workflow import SolveInputs
        from ..facial_addon.scene.corrections import note_revision, taught_layers

        scene, face, take = scene_in(context), need_face(context), loaded_take(context)
        rig, warnings = read_face(face)
        keying, timing = read_key_options(context, rig), need_solve(context).timing
        check_applicable(scene, face, keying)
        regions = control_regions(rig) if self.region != "ALL" else {}
        controls = [
            name
            for name in rig.control_names
            if name not in keying.kept and regions.get(name, "all").upper() == self.region
        ]
        if not controls:
            raise FacewrightError(f"'{face.name}' has no sliders to solve there. Choose another.")
        examples, before = storage.load_examples(face), storage.load_result(face)
        inputs = SolveInputs(
            supplied=with_gaze(rig, None, load_gaze(scene), ())[0],
            binding=need_binding(context),
            guide=read_guide(context, face),
            frames=self._samples(timing.frames(take.times)),
            training_takes=tuple(storage.load_takes(scene, "TRAINING")),
            examples=examples,
            layered=taught_layers(face, rig, take, examples),
        )
        previous = read_curves(face, rig.control_names, take.times, timing)
        settings = read_settings(context, rig)
        result = yield from solve_part_steps(rig, take, previous, controls, settings, inputs)
        result = replace(result, warnings=(*warnings, *result.warnings))
        self.warn(apply_revision(scene, face, take, previous, result, timing, keying))
        if before:
            note_revision(face, before, previous, result)
        self.warn(result.warnings)
        return f"Solved {len(controls)} sliders again over {len(inputs.frames or ())} samples"

    def _samples(self, frames: Floats) -> range:
        """Return the take's samples that fall in the range of scene frames."""
        given = self.properties.is_property_set
        first = self.frame_start if given("frame_start") else frames[0]
        last = self.frame_end if given("frame_end") else frames[-1]
        inside = np.flatnonzero((frames >= first) & (frames <= last))
        if not len(inside):
            raise FacewrightError(
                f"The take has no sample in frames {first:.0f} to {last:.0f}. "
                f"Choose frames from {frames[0]:.0f} to {frames[-1]:.0f}."
            )
        return range(int(inside[0]), int(inside[-1]) + 1)


def _search_controls(_: Any, context: Context, text: str) -> list[str]:
    face = current_face(context)
    return control_names(face) if face and face.type == "MESH" else []


class FACEWRIGHT_OT_set_control_mode(DialogOperator):
    """Choose whether a slider is solved, locked at rest, or kept on its present animation"""

    bl_idname = "facewright.set_control_mode"
    bl_label = "Set Slider Mode"
    needs = (need_face,)
    sufficient = ("control",)

    control: StringProperty(
        name="Slider",
        description="The slider to solve, lock or keep",
        search=_search_controls,
        options={"SKIP_SAVE"},
    )
    mode: EnumProperty(name="Mode", items=CONTROL_MODES, default="LOCK")

    def run(self, context: Context) -> str:
        chosen, face = options_of(context).controls, need_face(context)
        if self.mode == "SOLVE" and self.control in chosen:
            chosen.remove(chosen.find(self.control))
            return f"'{self.control}' will be solved"
        check_face(face)
        known = control_names(face)
        if self.control not in known:
            raise FacewrightError(
                f"'{face.name}' has no slider '{self.control}'.{did_you_mean(self.control, known)}"
            )
        if self.mode == "SOLVE":
            return f"'{self.control}' will be solved"
        entry = chosen.get(self.control) or chosen.add()
        entry.name, entry.mode = self.control, self.mode
        return f"'{self.control}' will not be solved"


class FACEWRIGHT_OT_export_curves(SaveOperator):
    """Write the sliders' animation, with your edits, as a table with one row per sample"""

    bl_idname = "facewright.export_curves"
    bl_label = "Export Curves"
    needs = (need_face, need_take, need_solve)

    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(PurePath(need_take(context).name).stem)}.csv"

    def run(self, context: Context) -> str:
        face, take = need_face(context), need_take(context)
        timing, names = need_solve(context).timing, read_rough_rig(face).control_names
        times = take_times(face_parts(face), timing, take.rate, take.frame_count)
        curves = read_played_curves(face, names, times, timing)
        write_curves(self.path(), curves)
        return f"Exported {len(names)} curves to '{self.path()}'"


CLASSES = (
    FACEWRIGHT_OT_solve_take,
    FACEWRIGHT_OT_solve_part,
    FACEWRIGHT_OT_set_control_mode,
    FACEWRIGHT_OT_export_curves,
)
