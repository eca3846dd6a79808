"""Ball Flight: fit physics to recorded flights, and use them."""

from typing import Any

from bpy.types import Context

from .base import SidebarPanel, fields, paragraph


class FACEWRIGHT_PT_flight(SidebarPanel):
    bl_label = "Ball Flight"

    def draw(self, context: Context) -> None:
        layout, scene = self.layout, context.scene
        ball: Any = scene.facewright_flight
        layout.operator("facewright.fit_flights", text="Fit Flights...", icon="FILEBROWSER")
        if ball.summary:
            paragraph(layout, context, f"{ball.summary}. Blue is recorded, orange simulated.")
            surface = ("contact_height", "bounce", "friction", "rolling") * ball.has_surface
            fields(layout, ball, ("drag", "lift", "has_surface", *surface))
            row = layout.row(align=True)
            row.operator("facewright.compare_flights")
            row.operator("facewright.fit_flights", text="Test on Others...").keep_physics = True
        layout.operator("facewright.bridge_flight", icon="IPO_BOUNCE")


CLASSES = (FACEWRIGHT_PT_flight,)
