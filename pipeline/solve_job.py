"""What solving markers, captured curves and mesh sequences have in common."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.rig.curves import ControlCurves, HeadMotion
from ..core.solve.examples import Example
from ..core.solve.result import SolveResult
from ..core.solve.settings import SolveSettings
from ..formats.settings_file import read_settings
from .rigs import OpenRig


@dataclass(frozen=True, eq=False)
class Solved:
    curves: ControlCurves
    head: HeadMotion | None
    summary: str
    figures: dict[str, Any]
    warnings: tuple[str, ...]
    markers: tuple[MarkerTake, SolveResult] | None = None
    examples: tuple[Example, ...] = ()

    @classmethod
    def of_markers(
        cls, take: MarkerTake, result: SolveResult, binding: str, warnings: tuple[str, ...] = ()
    ) -> "Solved":
        figures = {
            "rate": take.rate,
            "face_markers": int(result.binding.on_face.sum()),
            "mean_marker_distance_mm": 1000 * result.mean_residual,
            "mean_active_controls": result.mean_active_controls,
            "binding": binding,
            "fit_confidence": float(result.binding.fit_confidence),
        }
        warnings += result.warnings
        return cls(result.curves, result.head, result.summary(), figures, warnings, (take, result))


Solver = Callable[[OpenRig], Solved]


def solve_settings(arguments: Namespace) -> SolveSettings:
    return read_settings(arguments.settings) if arguments.settings else SolveSettings()


def frame_range(ends: tuple[int, int | None] | None, count: int, source: str) -> range | None:
    """Return `--frames` as a range within a take of `count` frames."""
    if ends is None:
        return None
    first, last = ends[0], count - 1 if ends[1] is None else ends[1]
    if max(first, last) >= count:
        raise FacewrightError(
            f"'{source}' has no frame {max(first, last)}. Keep --frames within 0:{count - 1}."
        )
    return range(first, last + 1)
