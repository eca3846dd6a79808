"""`facewright personalize`: a template's shapes on a new head, fitted to its scans."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from ..core.rig.name_matching import listed
from ..core.transfer.example_rigging import Guesses, guessed_values, rig_from_examples_steps
from ..core.transfer.example_rigging_settings import ExampleSettings
from ..core.transfer.workflow import transfer_rig_steps
from ..formats.pose_file import read_poses
from ..formats.rig_file import write_rig
from ..formats.scan_folder import read_scans_steps
from ..sample_scenes.head import sample_rig
from .blender_access import require_bpy
from .paths import check_exists, check_output, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import OpenRig, open_rig

# Each takes points, as rows, to Z up.
_STANDING = {
    "X": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]], np.float32),
    "Y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], np.float32),
    "Z": np.eye(3, dtype=np.float32),
}


def run(arguments: Namespace) -> Report:
    settings, out = ExampleSettings(arguments.guess_error, not arguments.stabilized), arguments.out
    inputs = [
        p for p in (arguments.scans, arguments.neutral, arguments.rig, arguments.guesses) if p
    ]
    for path in inputs:
        check_exists(path)
    check_output(out, "a rig", (".npz", ".blend"), inputs)
    if extension(out) == ".blend":
        require_bpy(f"Writing '{out.name}'")
    poses = read_poses(arguments.guesses).values if arguments.guesses else {}
    files = finish_with_progress(read_scans_steps(arguments.scans, arguments.neutral))
    turn, scans = _STANDING[arguments.up], files.scans
    neutral = replace(scans.neutral, positions=scans.neutral.positions @ turn)
    scans = replace(scans, neutral=neutral, positions=scans.positions @ turn)
    template = open_rig(arguments.rig) if arguments.rig else OpenRig(sample_rig())
    warnings = [*files.warnings, *template.warnings]
    guesses: Guesses = {name: pose for name, pose in poses.items() if name in scans.names}
    if unused := [name for name in poses if name not in guesses]:
        warnings.append(f"No scan is named like the guess for {listed(unused)}.")
    guessed_values(template.rig, scans, guesses)

    moved = finish_with_progress(transfer_rig_steps(template.rig, neutral))
    result = finish_with_progress(rig_from_examples_steps(moved.rig, scans, guesses, settings))
    rig = replace(result.rig, name=out.stem)
    if extension(out) == ".blend":
        from ..facial_addon.scene.files import save_blend

        OpenRig(rig).in_scene()
        save_blend(out)
    else:
        write_rig(out, rig)

    warnings += [*moved.warnings, *result.warnings]
    lines, examples = [], []
    for name, values, miss in zip(scans.names, result.values, result.misses, strict=True):
        sliders = {rig.control_names[i]: float(values[i]) for i in np.flatnonzero(values)}
        examples.append({"scan": name, "sliders": sliders, "mean_mm": 1000 * float(miss)})
        found = ", ".join(f"{control} {value:.2f}" for control, value in sliders.items())
        lines.append(f"{name}: within {1000 * miss:.2f} mm at {found or 'rest'}")
    figures = {
        "examples": examples,
        "learned": result.learned,
        "outputs": [str(out)],
        "warnings": warnings,
    }
    return Report([*lines, f"{result.summary()}. Wrote {out}"], figures, tuple(warnings))
