"""An actor's scans in one topology."""

from dataclasses import dataclass

from ..arrays import Floats
from ..geometry.mesh import Mesh


@dataclass(frozen=True, eq=False)
class ScanSet:
    """Expressions that share the neutral's vertex order. The neutral is not among them."""

    neutral: Mesh
    names: tuple[str, ...]
    positions: Floats  # (S, V, 3), float32 meters

    @property
    def deltas(self) -> Floats:
        """Each scan's offsets (S, V, 3) from the neutral."""
        return self.positions - self.neutral.positions.astype(self.positions.dtype)
