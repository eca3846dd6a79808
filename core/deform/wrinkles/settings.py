"""How strain becomes a mask."""

from dataclasses import dataclass

from ...settings import Settings, setting


@dataclass(frozen=True)
class MaskSettings(Settings):
    """mask = clamp(gain * (smoothed strain - threshold), 0, 1)"""

    gain: float = setting(3.0, "How fast the masks rise with strain", 0.0, 100.0)
    threshold: float = setting(0.02, "Strain below this shows nothing; 0.02 is 2%", 0.0, 1.0)
    smoothing: int = setting(1, "Times that strain is averaged over the cage's edges", 0, 20)
