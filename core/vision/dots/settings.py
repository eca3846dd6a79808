"""Settings of dot training. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ...settings import Settings, setting


@dataclass(frozen=True)
class DotSettings(Settings):
    """How a dot model is trained."""

    rest_frame: int = setting(
        0, "A frame, counted from 0, with the face near rest and nothing before it", 0, 2_000_000
    )
    examples: int = setting(24, "How many labeled frames the predictor learns from", 1, 200)
    dot_radius: float = setting(0.0, "The dots' radius in pixels. 0 finds it", 0, 100)
