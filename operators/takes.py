"""Bring takes in, and choose the neutral."""

from typing import Any

import numpy as np
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Menu, TOPBAR_MT_file_import

from ..core.errors import FacewrightError
from ..facial_addon.properties import current_solve, options_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.timing import Timing
from ..formats.takes import TAKE_EXTENSIONS, read_take
from .base import FacewrightOperator, FileOperator, need_take

_USES = [
    ("SOLVE", "Take to Solve", "The performance"),
    ("NEUTRAL", "Neutral Take", "A recording of the actor at rest"),
    ("TRAINING", "Training Take", "More of the actor's motion, to fill gaps and stabilize better"),
]


class FACEWRIGHT_OT_import_take(FileOperator):
    """Read a facial marker take from a C3D or TRC file"""

    bl_idname = "facewright.import_take"
    bl_label = "Import Take"

    filter_glob: StringProperty(
        default=";".join(f"*{extension}" for extension in TAKE_EXTENSIONS), options={"HIDDEN"}
    )
    use: EnumProperty(name="Use As", items=_USES, options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        take, options = read_take(self.path()), options_of(context)
        storage.store_take(scene_in(context), take, self.use)
        # A neutral frame counts in the neutral take if there is one, and otherwise in this take.
        has_neutral_take = bool(storage.take_infos(scene_in(context), "NEUTRAL"))
        if self.use == ("NEUTRAL" if has_neutral_take else "SOLVE"):
            options.neutral_frame = -1
        if self.use == "SOLVE":
            options.landmarks.clear()
        return f"Imported '{take.name}': {len(take.names)} markers, {take.duration:.1f} s"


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


def _draw_import_entry(menu: Menu, _: Context) -> None:
    entry = menu.layout.operator("facewright.import_take", text="Facial Markers (.c3d/.trc)")
    entry.use = "SOLVE"


MENU_ENTRIES = ((TOPBAR_MT_file_import, _draw_import_entry),)
CLASSES = (FACEWRIGHT_OT_import_take, FACEWRIGHT_OT_remove_takes, FACEWRIGHT_OT_set_neutral_frame)
