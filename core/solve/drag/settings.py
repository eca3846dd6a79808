"""Settings of a drag. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ...settings import Settings, setting


@dataclass(frozen=True)
class DragSettings(Settings):
    """How a dragged point becomes control values."""

    exact: bool = setting(True, "Reach the target and hold the pins exactly, instead of softly")
    natural: bool = setting(False, "Move sliders together as they do in the solved takes")
    symmetry: bool = setting(False, "Move the other side of the face the same way")
