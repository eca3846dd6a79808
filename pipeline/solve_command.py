"""`facewright solve`: a marker take onto a rig."""

from argparse import Namespace
from pathlib import Path

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.rig.regions import control_regions
from ..core.solve.binding import BindingGuide
from ..core.solve.partial import solve_part_steps
from ..core.solve.result import SolveResult
from ..core.solve.settings import SolveSettings
from ..core.solve.workflow import SolveInputs, solve_take_steps
from ..formats.binding_file import read_binding, write_binding
from ..formats.curves_csv import read_curves, write_curves
from ..formats.head_motion_csv import write_head_motion
from ..formats.settings_file import read_settings
from ..formats.takes import read_take
from .blender_access import require_bpy
from .paths import check_exists, check_output, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import OpenRig, open_rig


def run(arguments: Namespace) -> Report:
    reuse = arguments.binding is not None and arguments.binding.exists()
    new_binding = None if reuse else arguments.binding
    _check_request(arguments, reuse)

    settings = read_settings(arguments.settings) if arguments.settings else SolveSettings()
    binding = read_binding(arguments.binding) if reuse else None
    supplied = read_curves(arguments.supply) if arguments.supply else None
    previous = read_curves(arguments.previous) if arguments.previous else None
    take = read_take(arguments.take)
    frames = _frame_range(arguments.frames, take)
    neutral_take = read_take(arguments.neutral_take) if arguments.neutral_take else None
    training_takes = tuple(read_take(path) for path in arguments.training_take)
    if previous is not None:
        _check_covers(previous, arguments.previous, take)
    opened = open_rig(arguments.rig)
    if extension(arguments.output) == ".blend":
        _check_keyable(opened)

    guide = BindingGuide(
        neutral_take=neutral_take,
        neutral_frame=arguments.neutral_frame,
        landmarks=_landmarks(arguments.landmark, opened.rig),
        previous=binding if arguments.refit else None,
    )
    inputs = SolveInputs(
        binding=None if arguments.refit else binding,
        guide=guide,
        frames=frames,
        training_takes=training_takes,
        supplied=supplied,
    )
    steps = _steps(opened.rig, take, previous, arguments.region, settings, inputs)
    result = finish_with_progress(steps)

    written = _write(arguments, opened, take, result, new_binding)
    lines = [result.summary(), *(f"Wrote {path}" for path in written)]
    if new_binding:
        lines.insert(0, f"There was no binding at {new_binding}, so a new one is saved there")
    warnings = (*opened.warnings, *result.warnings)
    figures = {
        "frames": len(result.curves.times),
        "rate": take.rate,
        "controls": result.curves.names,
        "face_markers": int(result.binding.on_face.sum()),
        "mean_marker_distance_mm": 1000 * result.mean_residual,
        "mean_active_controls": result.mean_active_controls,
        "binding": "refitted" if arguments.refit else "reused" if reuse else "new",
        "fit_confidence": float(result.binding.fit_confidence),
        "outputs": [str(path) for path in written],
        "warnings": warnings,
    }
    return Report(lines, figures, warnings)


def _check_request(arguments: Namespace, reuse: bool) -> None:
    """Refuse now whatever would otherwise fail only after the solve."""
    optional = (arguments.neutral_take, arguments.settings, arguments.supply, arguments.previous)
    used = [arguments.take, arguments.rig, *arguments.training_take, *filter(None, optional)]
    for path in [*used, *([arguments.binding] if arguments.refit else [])]:
        check_exists(path)
    if reuse and arguments.landmark and not arguments.refit:
        raise FacewrightError(
            f"'{arguments.binding}' already places every marker, so --landmark would have no "
            "effect. Add --refit."
        )
    # The two bindings are not checked against each other: updating one in place is the intent.
    for path in filter(None, (arguments.save_binding, None if reuse else arguments.binding)):
        check_output(path, "a binding", [".json"], used)
    used += filter(None, (arguments.binding, arguments.save_binding))
    check_output(arguments.output, "a solve", [".csv", ".blend"], used)
    if arguments.head_motion:
        check_output(arguments.head_motion, "head motion", [".csv"], [*used, arguments.output])
    if extension(arguments.output) == ".blend":
        require_bpy(f"Writing '{arguments.output.name}'")


def _frame_range(ends: tuple[int, int | None] | None, take: MarkerTake) -> range | None:
    if ends is None:
        return None
    first, last = ends[0], take.frame_count - 1 if ends[1] is None else ends[1]
    if max(first, last) >= take.frame_count:
        raise FacewrightError(
            f"'{take.name}' has no frame {max(first, last)}. "
            f"Keep --frames within 0:{take.frame_count - 1}."
        )
    return range(first, last + 1)


def _check_covers(previous: ControlCurves, path: Path, take: MarkerTake) -> None:
    """Refuse the curves of another take or of a part, whose rows would land on the wrong frames."""
    end = float(take.times[-1])
    slack = max(1 / take.rate, previous.duration / max(len(previous.times) - 1, 1))
    if max(abs(previous.times[0]), abs(previous.times[-1] - end)) > slack:
        raise FacewrightError(
            f"'{path.name}' runs from {previous.times[0]:.2f} to {previous.times[-1]:.2f} s, but "
            f"'{take.name}' from 0 to {end:.2f} s. Give --previous a solve of the whole take."
        )


def _landmarks(pairs: list[tuple[str, int]], rig: FaceRig) -> dict[str, Floats]:
    positions = rig.neutral.positions
    for marker, vertex in pairs:
        if vertex >= len(positions):
            raise FacewrightError(
                f"'{rig.name}' has no vertex {vertex} for the landmark '{marker}'. "
                f"Choose one from 0 to {len(positions) - 1}."
            )
    return {marker: positions[vertex] for marker, vertex in pairs}


def _steps(
    rig: FaceRig,
    take: MarkerTake,
    previous: ControlCurves | None,
    regions: list[str],
    settings: SolveSettings,
    inputs: SolveInputs,
) -> Steps[SolveResult]:
    if previous is None:
        return solve_take_steps(rig, take, settings, inputs)
    controls = None
    if regions:
        controls = [name for name, region in control_regions(rig).items() if region in regions]
        if not controls:
            raise FacewrightError(
                f"'{rig.name}' has no controls in {' or '.join(regions)}. Choose another --region."
            )
    return solve_part_steps(rig, take, previous, controls, settings, inputs)


def _write(
    arguments: Namespace,
    opened: OpenRig,
    take: MarkerTake,
    result: SolveResult,
    new_binding: Path | None,
) -> list[Path]:
    if extension(arguments.output) == ".csv":
        write_curves(arguments.output, result.curves)
    else:
        _write_blend(arguments.output, opened, take, result, arguments.key_tolerance)
    written = [arguments.output]
    if arguments.head_motion:
        write_head_motion(arguments.head_motion, result.head)
        written.append(arguments.head_motion)
    for path in dict.fromkeys(filter(None, (new_binding, arguments.save_binding))):
        write_binding(path, result.binding)
        written.append(path)
    return written


def _check_keyable(opened: OpenRig) -> None:
    if opened.face is not None:
        from ..facial_addon.scene import animation

        animation.check_keyable(opened.face)


def _write_blend(
    path: Path, opened: OpenRig, take: MarkerTake, result: SolveResult, key_tolerance: float
) -> None:
    from ..facial_addon.scene import files, results

    scene, face = opened.in_scene()
    if opened.face is None:
        scene.frame_end = scene.frame_start  # the scene is ours, so it ends with the take
    results.apply_result(scene, face, take, result, results.KeyOptions(key_tolerance=key_tolerance))
    files.save_blend(path)
