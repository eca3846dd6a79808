"""Settings of marker cleanup. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class CleanSettings(Settings):
    """How a raw take is stabilized and repaired."""

    fix_swaps: bool = setting(True, "Give swapped markers their own labels back")
    fix_spikes: bool = setting(True, "Replace samples that jump away from the rest of the face")
    model_trust: float = setting(
        1.0, "Fill gaps from the visible markers (1) or with a straight line in time (0)", 0, 1
    )
