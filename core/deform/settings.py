"""Settings of the pose-space deformer. This module imports no SciPy, so panels may use it."""

from dataclasses import dataclass

from ..settings import Settings, setting

LEAST_MARKERS = 3
MOST_EXAMPLES = 500


@dataclass(frozen=True)
class DeformerSettings(Settings):
    """How a deformer is trained. It passes through every scan whatever these are."""

    regions: int = setting(24, "Parts of the skin that each match scans on their own", 1, 100)
    smoothing: int = setting(
        2, "How much the Laplacian deformation is smoothed, against marker noise", 0, 50
    )
    normalize: bool = setting(
        False, "Keep the scans' weights between 0 and 1, so that no scan is ever exaggerated"
    )
    auto_scale: bool = setting(
        True, "Scale each input by how much it varies, so that subtle motions count too"
    )
