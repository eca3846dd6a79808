"""Settings of the marker solve. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ..markers.settings import CleanSettings
from ..settings import Settings, setting


@dataclass(frozen=True)
class BindSettings(Settings):
    """How markers find their places on the face."""

    use_labels: bool = setting(True, "Take hints from marker names such as Chin or L_Brow_Outer")
    excluded: tuple[str, ...] = setting((), "Markers to leave out of the solve")


@dataclass(frozen=True)
class RangeSettings(Settings):
    """How the actor's range of motion maps to the character's."""

    compress: bool = setting(True, "Scale down motion that would pin sliders at their limits")
    expand: float = setting(
        0.0, "How far to scale up a small range toward the sliders' limits", 0, 1
    )


@dataclass(frozen=True)
class SliderSettings(Settings):
    """How cleaned markers become control curves."""

    sparsity: float = setting(1.0, "How much error a slider must remove to be switched on", 0, 10)
    smoothing: float = setting(1.0, "How strongly to remove jitter; fast motion is kept", 0, 10)
    skip_redundant: bool = setting(True, "Leave out visemes and shapes that repeat other shapes")
    locked: tuple[str, ...] = setting((), "Controls that stay at rest")


@dataclass(frozen=True)
class SolveSettings(Settings):
    """Every stage's settings; the field names are the tables of a settings file."""

    bind: BindSettings = BindSettings()
    clean: CleanSettings = CleanSettings()
    range: RangeSettings = RangeSettings()
    sliders: SliderSettings = SliderSettings()
