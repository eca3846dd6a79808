"""Settings of scan registration. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ...settings import Settings, setting


@dataclass(frozen=True)
class RegisterSettings(Settings):
    """How the template is fitted to a scan."""

    stiffness: float = setting(1.0, "How strongly the template resists being warped", 0.1, 10)
    smoothing: float = setting(1.0, "How much of the scan's fine relief is left out", 0.1, 10)
    subdivisions: int = setting(0, "Times to subdivide and snap again, for a detailed copy", 0, 3)
