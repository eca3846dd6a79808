"""Bring takes in, choose the neutral, and send the cleaned markers out."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any, cast

import bpy
import numpy as np
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Menu, TOPBAR_MT_file_export, TOPBAR_MT_file_import

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps
from ..facial_addon.properties import current_solve, options_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.scene_markers import sample_markers_steps, selected_markers
from ..facial_addon.scene.timing import Timing
from ..facial_addon.settings_properties import as_typed
from ..formats.takes import TABLE_EXTENSIONS, TAKE_EXTENSIONS, read_take, subjects_of, write_take
from .base import (
    FacewrightOperator,
    FileOperator,
    LongOperator,
    SaveOperator,
    need_face,
    need_solve,
    need_take,
)

_USES = [
    ("SOLVE", "Take to Solve", "The performance"),
    ("NEUTRAL", "Neutral Take", "A recording of the actor at rest"),
    ("TRAINING", "Training Take", "More of the actor's motion, to fill gaps and stabilize better"),
]


def keep_take(context: Context, take: MarkerTake, use: storage.TakeUse) -> str:
    options = options_of(context)
    storage.store_take(scene_in(context), take, use)
    # A neutral frame counts in the neutral take if there is one, and otherwise in this take.
    has_neutral_take = bool(storage.take_infos(scene_in(context), "NEUTRAL"))
    if use == ("NEUTRAL" if has_neutral_take else "SOLVE"):
        options.neutral_frame = -1
    if use == "SOLVE":
        options.landmarks.clear()
    return f"Imported '{take.name}': {len(take.names)} markers, {take.duration:.1f} s"


@lru_cache(maxsize=1)
def _subjects_in_file(path: Path, _modified: float) -> tuple[str, ...]:
    with suppress(FacewrightError):  # importing will say why
        return subjects_of(read_take(path, warn=lambda _: None))
    return ()


def _search_subjects(operator: Any, _context: Context, _text: str) -> tuple[str, ...]:
    path = Path(bpy.path.abspath(operator.filepath))
    return _subjects_in_file(path, path.stat().st_mtime) if path.is_file() else ()


class FACEWRIGHT_OT_import_take(FileOperator):
    """Read a facial marker take: C3D, TRC, Motive or Vicon CSV, Qualisys TSV or a plain table"""

    bl_idname = "facewright.import_take"
    bl_label = "Import Take"

    filter_glob: StringProperty(
        default=";".join(f"*{extension}" for extension in TAKE_EXTENSIONS + TABLE_EXTENSIONS),
        options={"HIDDEN"},
    )
    use: EnumProperty(name="Use As", items=_USES, options={"SKIP_SAVE"})
    subject: StringProperty(
        name="Subject",
        description="Whose markers to read from a file with several subjects. Empty reads all",
        search=_search_subjects,
        options={"SKIP_SAVE"},
    )
    rate: FloatProperty(
        name="Rate",
        description="Frames a second, for a table with no rate or time column. 0 assumes 60",
        min=0,
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        warnings: list[str] = []
        rate = as_typed(self.rate) or None
        take = read_take(self.path(), self.subject or None, rate=rate, warn=warnings.append)
        if subjects := subjects_of(take):
            warnings.append(
                f"'{take.name}' has the subjects {', '.join(subjects)}, and all were read. "
                "To keep one, import it again and choose the Subject."
            )
        message = keep_take(context, take, self.use)
        self.warn(warnings)
        return message


class FACEWRIGHT_OT_take_from_selection(LongOperator):
    """Use the motion of the selected empties or bones over the scene's frames as a marker take"""

    bl_idname = "facewright.take_from_selection"
    bl_label = "Take from Selection"
    needs = (selected_markers,)

    use: EnumProperty(name="Use As", items=_USES, options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[str]:
        markers, moving = selected_markers(context), self.use != "NEUTRAL"
        take = yield from sample_markers_steps(context, markers, must_move=moving)
        return keep_take(context, take, self.use)


class FACEWRIGHT_OT_export_markers(SaveOperator):
    """Write the last solve's markers, cleaned and without head motion, as TRC or C3D"""

    bl_idname = "facewright.export_markers"
    bl_label = "Export Markers"
    needs = (need_face, need_take, need_solve)

    filter_glob: StringProperty(default="*.c3d;*.trc", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(PurePath(need_take(context).name).stem)}_clean.c3d"

    def run(self, context: Context) -> str:
        solve = cast(storage.StoredSolve, storage.load_solve(need_face(context)))
        take = solve.markers.starting_later(float(solve.times[0]))
        write_take(self.path(), take)
        return f"Exported {len(take.names)} markers to '{self.path()}'"


class FACEWRIGHT_OT_remove_takes(FacewrightOperator):
    """Remove these takes from the scene. Their files, and keyed animation, stay"""

    bl_idname = "facewright.remove_takes"
    bl_label = "Remove Takes"

    use: EnumProperty(name="Used As", items=_USES, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        count = len(storage.take_infos(scene_in(context), self.use))
        storage.remove_takes(scene_in(context), self.use)
        if count and self.use == "NEUTRAL":
            options_of(context).neutral_frame = -1
        return f"Takes removed: {count}"


class FACEWRIGHT_OT_set_neutral_frame(FacewrightOperator):
    """Choose the moment of the take at which the actor's face is at rest"""

    bl_idname = "facewright.set_neutral_frame"
    bl_label = "Set Neutral Frame"
    needs = (need_take,)

    frame: IntProperty(
        name="Frame",
        description="The take's own frame, counted from 0, or -1 to have it found",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Any:
        if not self.properties.is_property_set("frame"):
            take, solve = need_take(context), current_solve(context)
            timing = solve.timing if solve else Timing.of(scene_in(context))
            seconds = timing.seconds(context.scene.frame_current_final)
            self.frame = int(np.clip(round(seconds * take.rate), 0, take.frame_count - 1))
        return self.execute(context)

    def run(self, context: Context) -> str:
        take = next(iter(storage.take_infos(scene_in(context), "NEUTRAL")), need_take(context))
        if self.frame >= take.frame_count:
            raise FacewrightError(
                f"'{take.name}' has no frame {self.frame}. Choose 0 to {take.frame_count - 1}."
            )
        options_of(context).neutral_frame = self.frame
        if self.frame < 0:
            return "The next bind will find the neutral frame"
        return f"The next solve will use frame {self.frame} of '{take.name}' as the neutral"


def _draw_import_entries(menu: Menu, _: Context) -> None:
    for operator, text in (
        ("facewright.import_take", "Facial Markers (.c3d/.trc/.csv/.tsv)"),
        ("facewright.take_from_selection", "Facial Markers from Selection"),
    ):
        menu.layout.operator(operator, text=text).use = "SOLVE"


def _draw_export_entry(menu: Menu, _: Context) -> None:
    menu.layout.operator("facewright.export_markers", text="Cleaned Facial Markers (.c3d/.trc)")


MENU_ENTRIES = (
    (TOPBAR_MT_file_import, _draw_import_entries),
    (TOPBAR_MT_file_export, _draw_export_entry),
)
CLASSES = (
    FACEWRIGHT_OT_import_take,
    FACEWRIGHT_OT_take_from_selection,
    FACEWRIGHT_OT_export_markers,
    FACEWRIGHT_OT_remove_takes,
    FACEWRIGHT_OT_set_neutral_frame,
)
