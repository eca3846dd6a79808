"""Video > Ordinary Video: one button from a clip to an animated head."""

from bpy.types import Context

from .base import SidebarPanel, main_button, paragraph


class FACEWRIGHT_PT_track_clip(SidebarPanel):
    bl_label = "Ordinary Video"
    bl_options = {"HIDE_HEADER"}

    def draw(self, context: Context) -> None:
        look = {"text": "Track Video...", "icon": "FILE_MOVIE"}
        main_button(self.layout, context, "facewright.track_video", **look)
        paragraph(self.layout, context, "Any clip of a face: no markers, no set-up.")


CLASSES = (FACEWRIGHT_PT_track_clip,)
