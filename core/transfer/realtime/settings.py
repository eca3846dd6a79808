"""How far a rig is compressed."""

from dataclasses import dataclass

from ...settings import Settings, setting

MAX_SHAPES = 4000  # before and after; time grows with the cube of this


@dataclass(frozen=True)
class CompressSettings(Settings):
    shapes: int = setting(96, "How many shapes the compressed rig may have", 1, MAX_SHAPES)
    max_error: float = setting(
        0.0,
        "Above zero, use the fewest shapes that keep every vertex within this many millimeters",
        0.0,
        100.0,
    )
