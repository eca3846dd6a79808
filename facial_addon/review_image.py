"""A picture of ours in an Image Editor, and where the user clicks it."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Event

from ..core.vision.frame import Image


def set_picture(name: str, picture: Image) -> None:
    """Put a BGR picture into the image of this name."""
    height, width = picture.shape[:2]
    image: Any = bpy.data.images.get(name) or bpy.data.images.new(name, width, height)
    if tuple(image.size) != (width, height):
        image.scale(width, height)
    pixels = np.ones((height, width, 4), np.float32)
    pixels[..., :3] = picture[::-1, :, ::-1] / np.float32(255)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()  # or Blender asks to save it


def bring_up(context: Context, name: str) -> None:
    """Show the image in an Image Editor, splitting this area if there is none."""
    if bpy.app.background or not context.area:
        return
    screen = context.screen
    area: Any = next((each for each in screen.areas if each.ui_type == "IMAGE_EDITOR"), None)
    if area is None:
        before = set(screen.areas)
        bpy.ops.screen.area_split(direction="VERTICAL", factor=0.49)
        if (area := next(iter(set(screen.areas) - before), None)) is None:
            return
        area.ui_type = "IMAGE_EDITOR"
    if area.spaces.active.image != bpy.data.images[name]:
        area.spaces.active.image = bpy.data.images[name]
        window = next(region for region in area.regions if region.type == "WINDOW")
        with context.temp_override(area=area, region=window):
            bpy.ops.image.view_all(fit_view=True)


def on_the_image(context: Context, event: Event, name: str) -> tuple[float, float] | None:
    """Return how far across and down the review image the pointer is, from 0 to 1."""
    for area in context.screen.areas:
        if getattr(area.spaces.active, "image", None) == bpy.data.images[name]:
            region = next(each for each in area.regions if each.type == "WINDOW")
            x, y = event.mouse_x - region.x, event.mouse_y - region.y
            across, up = region.view2d.region_to_view(x, y)
            if 0 <= x < region.width and 0 <= y < region.height and 0 < across < 1 and 0 < up < 1:
                return across, 1 - up
    return None
