"""Where each vertex of one head lies on another."""

from dataclasses import dataclass
from typing import Literal

from ..arrays import Floats
from ..geometry.rigid import Similarity
from ..geometry.surface_points import SurfacePoints


@dataclass(frozen=True, eq=False)
class Correspondence:
    """One entry for each of the target's V vertices."""

    points: SurfacePoints  # on the source; for an unmatched vertex, the nearest fitting place
    trust: Floats  # (V,) from 0 to 1; a vertex with 0 has no counterpart and follows its neighbors
    to_target: Similarity  # turns and scales the source's space to the target's
    method: Literal["order", "uv", "shape"]
    warnings: tuple[str, ...] = ()
