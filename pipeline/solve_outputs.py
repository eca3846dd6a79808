"""Writing what `facewright solve` made, in each form that was asked for."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import FacewrightError
from ..core.geometry.rigid import fit_similarity
from ..core.rig.curves import ControlCurves
from ..formats.binding_file import write_binding
from ..formats.curves_csv import write_curves
from ..formats.head_motion_csv import write_head_motion
from ..formats.live_link import write_live_link
from ..formats.name_map import read_name_map
from ..formats.obj import read_obj_positions
from ..formats.obj_folder import neutral_file_in
from ..formats.pc2 import write_pc2
from ..formats.takes import TAKE_EXTENSIONS, write_take
from .paths import check_each_output, check_output, extension
from .rigs import OpenRig, is_scene_file
from .scene_outputs import SCENE_OUTPUTS, check_scene_output
from .solve_job import Solved

if TYPE_CHECKING:
    from ..facial_addon.scene.results import KeyOptions

CURVE_OUTPUTS = (".csv", *SCENE_OUTPUTS, ".pc2")
_BLOCK_VERTICES = 2_000_000


def check_outputs(arguments: Namespace, used: list[Path]) -> None:
    """Refuse now whatever would otherwise fail only after the solve."""
    # The two bindings are not checked against each other: updating one in place is the intent.
    for path in _binding_outputs(arguments):
        check_output(path, "a binding", [".json"], used)
    used = [*used, *filter(None, (arguments.binding, arguments.save_binding))]
    check_each_output(
        used,
        (arguments.output, "a solve", CURVE_OUTPUTS),
        (arguments.head_motion, "head motion", (".csv",)),
        (arguments.live_link, "Live Link curves", (".csv",)),
        (arguments.cleaned, "cleaned markers", TAKE_EXTENSIONS),
    )
    if needs_scene(arguments):
        check_scene_output(arguments.output)


def check_keyable(arguments: Namespace, opened: OpenRig) -> None:
    if opened.face is not None and needs_scene(arguments):
        from ..facial_addon.scene import results

        results.check_applicable(*opened.in_scene(), _key_options(arguments, opened))
    elif arguments.head_bone:
        raise FacewrightError("--head-bone needs a rig in a scene file, and a scene as the output.")


def write_outputs(
    arguments: Namespace, opened: OpenRig, solved: Solved
) -> tuple[list[Path], list[str]]:
    """Return the files written, and warnings."""
    if arguments.head_motion and solved.head is None:
        raise FacewrightError(
            f"'{arguments.take.name}' has no head motion. Leave out --head-motion."
        )
    warnings: list[str] = []
    if arguments.head_bone and solved.head is None:
        warnings.append(f"'{arguments.take.name}' has no head motion for --head-bone.")
    if needs_scene(arguments):
        warnings += _write_scene(arguments, opened, solved)
    elif extension(arguments.output) == ".pc2":
        write_point_cache(arguments, opened, solved.curves)
    else:
        write_curves(arguments.output, solved.curves)
    if arguments.head_motion and solved.head:
        write_head_motion(arguments.head_motion, solved.head)
    if arguments.live_link:
        name_map = read_name_map(arguments.name_map) if arguments.name_map else None
        warnings += write_live_link(
            arguments.live_link, solved.curves, solved.head, rig=opened.rig, name_map=name_map
        )
    bindings = _binding_outputs(arguments)
    if solved.markers:
        result = solved.markers[1]
        if arguments.cleaned:
            write_take(arguments.cleaned, result.cleaned_take())
        for path in bindings:
            write_binding(path, result.binding, solved.examples)
    extras = filter(None, (arguments.head_motion, arguments.live_link, arguments.cleaned))
    return [arguments.output, *extras, *bindings], warnings


def _binding_outputs(arguments: Namespace) -> list[Path]:
    new = arguments.binding if arguments.binding and not arguments.binding.exists() else None
    return list(dict.fromkeys(filter(None, (new, arguments.save_binding))))


def needs_scene(arguments: Namespace) -> bool:
    kind = extension(arguments.output)
    return kind in SCENE_OUTPUTS or (kind == ".pc2" and is_scene_file(arguments.rig))


def _key_options(arguments: Namespace, opened: OpenRig) -> "KeyOptions":
    from ..facial_addon.scene.channel_search import skeleton_of
    from ..facial_addon.scene.results import KeyOptions

    if not arguments.head_bone or opened.face is None:
        return KeyOptions(key_tolerance=arguments.key_tolerance)
    skeleton = skeleton_of(opened.face)
    if skeleton is None:
        raise FacewrightError(f"'{opened.face.name}' has no armature, so --head-bone has no use.")
    return KeyOptions(
        key_tolerance=arguments.key_tolerance, head_target=skeleton, head_bone=arguments.head_bone
    )


def _write_scene(arguments: Namespace, opened: OpenRig, solved: Solved) -> tuple[str, ...]:
    from ..facial_addon.scene import corrections, export, files, results

    scene, face = opened.in_scene()
    if opened.face is None:
        scene.frame_end = scene.frame_start  # the scene is ours, so it ends with the take
    options = _key_options(arguments, opened)
    if solved.markers:
        warnings = results.apply_result(scene, face, *solved.markers, options)
        corrections.add_examples(face, solved.examples)
    else:
        name = arguments.take.stem
        warnings = results.apply_curves(scene, face, solved.curves, solved.head, name, options)
    if extension(arguments.output) != ".blend":
        return (*warnings, *export.export_animation(scene, face, arguments.output))
    files.save_blend(arguments.output)
    return warnings


def write_point_cache(arguments: Namespace, opened: OpenRig, curves: ControlCurves) -> None:
    """Write a sample for each row, in the axes and unit of the rig's own file."""
    rig, values = opened.rig, curves.values
    neutral = own = rig.neutral.positions
    if arguments.rig.is_dir():
        own = read_obj_positions(neutral_file_in(arguments.rig))
    to_file = fit_similarity(neutral, own)
    size = max(_BLOCK_VERTICES // len(neutral), 1)
    blocks = (to_file.apply(rig.pose(values[at : at + size])) for at in range(0, len(values), size))
    write_pc2(arguments.output, blocks, len(values), len(neutral))
