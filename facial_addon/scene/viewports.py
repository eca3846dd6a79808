"""The shading settings of the open 3D views."""

from collections.abc import Iterator
from typing import Any

import bpy


def screen_shadings() -> list[Any]:
    """Return those of the present screen."""
    areas: Any = bpy.context.screen.areas if bpy.context.screen else ()
    return [area.spaces.active.shading for area in areas if area.type == "VIEW_3D"]


def solid_shadings() -> Iterator[tuple[str, Any]]:
    """Yield the open viewports that are in Solid shading, each with a key."""
    for at, window in enumerate(bpy.context.window_manager.windows):
        for number, area in enumerate(window.screen.areas):
            space: Any = area.spaces.active
            if area.type == "VIEW_3D" and space.shading.type == "SOLID":
                yield f"{at}.{number}", space.shading
