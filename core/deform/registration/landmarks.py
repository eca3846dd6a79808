"""Pairs of places on the template and on a scan."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The same places on both, each in its own mesh's space and unit."""

    on_template: Floats  # (L, 3)
    on_scan: Floats  # (L, 3)
    names: tuple[str, ...] = ()
    # For markers from a take, which shares no space with the scan: where they are at rest, in the
    # template's space. `on_scan` is then in that unit, in any pose, and only its motion counts.
    rest: Floats | None = None

    def __post_init__(self) -> None:
        shape = np.shape(self.on_template)
        if shape[1:] != (3,) or shape != np.shape(self.on_scan):
            raise FacewrightError(
                "Each landmark needs one point on the template and one on the scan."
            )
        if len(self.names) not in (0, shape[0]):
            raise FacewrightError("Give every landmark a name, or none.")
        if not (np.isfinite(self.on_template).all() and np.isfinite(self.on_scan).all()):
            raise FacewrightError("A landmark's position is not a number. Leave it out.")
