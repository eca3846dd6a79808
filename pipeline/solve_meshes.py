"""`facewright solve` for a mesh sequence."""

from argparse import Namespace
from pathlib import Path

from ..core.solve.mesh_sequence import MeshSequence
from ..core.solve.mesh_solve import solve_tracked_steps, track_meshes_steps
from ..formats.obj_sequence import read_obj_sequence
from .blender_access import require_bpy
from .paths import extension
from .progress_line import finish_with_progress
from .rigs import OpenRig
from .solve_job import Solved, Solver, solve_settings

_USUAL_RATE = 24.0


def read_meshes(
    path: Path, rate: float | None, remedy: str
) -> tuple[MeshSequence, tuple[str, ...]]:
    """Return an Alembic file or OBJs, and a warning with the `remedy` if the rate was assumed."""
    if extension(path) == ".abc":
        require_bpy(f"Reading '{path.name}'")
        from ..facial_addon.scene.mesh_sequence import read_alembic

        return read_alembic(path), ()
    assumed = f"OBJs carry no time, so {_USUAL_RATE:g} a second is assumed. {remedy}"
    return read_obj_sequence(path, rate or _USUAL_RATE), () if rate else (assumed,)


def prepare(arguments: Namespace) -> Solver:
    """Read and check everything but the rig."""
    settings = solve_settings(arguments)
    sequence, warnings = read_meshes(arguments.take, arguments.rate, "Give --rate.")

    def solve(opened: OpenRig) -> Solved:
        rig = opened.rig
        tracked = finish_with_progress(track_meshes_steps(rig, sequence, arguments.neutral_frame))
        result = finish_with_progress(solve_tracked_steps(rig, tracked, settings))
        return Solved.of_markers(tracked.take, result, "new", warnings)

    return solve
