"""Video > Ordinary Video: one button from a clip to an animated head."""

from bpy.types import Context

from ..facial_addon.properties import session_of
from .base import SidebarPanel, paragraph


class FACEWRIGHT_PT_track_clip(SidebarPanel):
    bl_label = "Ordinary Video"
    bl_options = {"HIDE_HEADER"}

    def draw(self, context: Context) -> None:
        session, button = session_of(context), self.layout.row()
        button.scale_y = 1.5
        if session.progress_label:
            button.progress(factor=session.progress, text=session.progress_label)
            return
        button.operator("facewright.track_video", text="Track Video...", icon="FILE_MOVIE")
        paragraph(self.layout, context, "Any clip of a face: no markers, no set-up.")


CLASSES = (FACEWRIGHT_PT_track_clip,)
