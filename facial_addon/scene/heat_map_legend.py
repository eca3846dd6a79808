"""The heat map's colors and what it shows. Safe in draw code."""

from typing import Any

from bpy.types import Object

from .record import stored_record

RECORD = "heat_map"
# In sRGB, evenly spaced from no error to the top of the scale.
COLORS = (
    (0.15, 0.25, 0.75),
    (0.15, 0.75, 0.85),
    (0.95, 0.92, 0.35),
    (0.98, 0.55, 0.12),
    (0.80, 0.05, 0.10),
)


def shown_heat_map(head: Object) -> Any:
    """Return the `scan` that is shown, empty for all, and the scale's `top` in meters; or None."""
    return stored_record(head, create=False).get(RECORD)
