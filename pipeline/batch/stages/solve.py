"""The solve stage: markers, captured curves or meshes onto a rig, as `facewright solve` does."""

from functools import lru_cache
from pathlib import Path

from ....core.progress import finish
from ....core.rig.capture import Capture
from ....core.solve.binding import MarkerBinding
from ....core.solve.examples import Example
from ....core.solve.mesh_solve import solve_tracked_steps, track_meshes_steps
from ... import solve_curves, solve_markers
from ...rigs import OpenRig
from ...solve_job import Solved
from ..products import Product
from .call import Call, Made


def run(call: Call) -> Made:
    given = call.input()
    solved = solve(call, given)
    result = solved.markers[1] if solved.markers else None
    markers = result.markers if result else None
    product = Product("curves", markers, solved.curves, solved.head, result, solved.examples)
    count, seconds = len(solved.curves.times), solved.curves.duration
    figures = {"frames": count, "duration": seconds * count / max(count - 1, 1), **solved.figures}
    return Made(product, solved.summary, figures, (*given.warnings, *solved.warnings))


def solve(call: Call, given: Product) -> Solved:
    """One recipe serves takes of every kind, so what a kind has no use for is passed over."""
    arguments, settings, rig = call.arguments("solve"), call.settings(), call.rig()
    if given.kind == "markers":
        saved = next((_saved(*each[1:]) for each in call.step.inputs if each[0] == "binding"), None)
        return solve_markers.prepare(arguments, given.markers, settings, saved)(OpenRig(rig))
    if given.curves:
        capture = given.capture or Capture(given.curves, name=call.take.name)
        return solve_curves.prepare(arguments, capture, settings.sliders.locked)(OpenRig(rig))
    from .upres import mesh_sequence

    sequence = given.sequence or mesh_sequence(call, given)
    tracked = finish(track_meshes_steps(rig, sequence, arguments.neutral_frame))
    result = finish(solve_tracked_steps(rig, tracked, settings))
    return Solved.of_markers(tracked.take, result, "new")


@lru_cache(maxsize=8)
def _saved(path: str, *_version: str) -> tuple[MarkerBinding, tuple[Example, ...]]:
    """Read a binding once for all its takes."""
    return solve_markers.read_saved(Path(path))
