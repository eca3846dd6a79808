"""`facewright demo`: the sample take onto the sample head."""

from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.solve.result import SolveResult
from ..core.solve.workflow import solve_take_steps
from ..formats.curves_csv import write_curves
from ..formats.rig_file import write_rig
from ..formats.trc import write_trc
from ..sample_scenes.head import sample_rig
from ..sample_scenes.take import sample_take
from .blender_access import require_bpy
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    folder: Path = arguments.out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FacewrightError(
            f"Cannot make the folder '{folder}': {error.strerror}. Choose another --out."
        ) from error
    rig, take = sample_rig(), sample_take()
    result = finish_with_progress(solve_take_steps(rig, take))

    # The inputs go along, so that there is something to try `facewright solve` on.
    written = [folder / name for name in ("sample_head.npz", "sample_take.trc", "demo.csv")]
    write_rig(written[0], rig)
    write_trc(written[1], take)
    write_curves(written[2], result.curves)
    warnings = result.warnings
    try:
        require_bpy("The demo's .blend and picture are left out: making them")
    except FacewrightError as missing:
        warnings += (str(missing),)
    else:
        written += _write_scene(folder, take, result)
    return Report([result.summary(), *(f"Wrote {path}" for path in written)], warnings=warnings)


def _write_scene(folder: Path, take: MarkerTake, result: SolveResult) -> list[Path]:
    from ..facial_addon.scene import files, results
    from ..sample_scenes.picture import render_result
    from ..sample_scenes.scene import build_sample_scene

    blend, picture = folder / "demo.blend", folder / "demo.png"
    scene = files.new_scene()
    scene.frame_end = scene.frame_start  # keying extends it to the end of the take
    face = build_sample_scene(scene)
    results.apply_result(scene, face, take, result)
    files.save_blend(blend)
    render_result(scene, face, result, picture)
    return [blend, picture]
