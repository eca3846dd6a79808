"""Transfer a rig to a head and fit it to the head's scans."""

from dataclasses import replace

from ...core.progress import Progress, Steps, portion
from ...core.rig.name_matching import listed
from ...core.transfer.example_rigging import ExampleRig, guessed_values, rig_from_examples_steps
from ...core.transfer.example_rigging_settings import ExampleSettings
from ...core.transfer.workflow import transfer_rig_steps
from .example_guesses import stored_guesses
from .overlay_hubs import whole_pose_kept
from .scans import read_scan_set
from .transfer import Job
from .transfer_fixes import apply_fixes, lift_fixes, load_fixes
from .transfer_keys import as_keys, spared_keys, write_keys
from .transfer_marks import note_source


def fit_to_scans_steps(job: Job, settings: ExampleSettings, overwrite: bool) -> Steps[ExampleRig]:
    """Write the fitted shapes as a transfer does, after the last yield."""
    source, target, head = job.source, job.target, job.target.face
    scans, guesses = read_scan_set(head), stored_guesses(head)
    guessed_values(source.rig, scans, guesses)
    spared, fixes = spared_keys(target, as_keys(source.rig), overwrite), load_fixes(target)
    transfer = transfer_rig_steps(
        source.rig, target.mesh, job.method, job.settings, job.pairs(), job.match
    )
    moved = yield from portion(transfer, 0, 0.5)
    settings = replace(settings, stabilize=False)  # they were, as they loaded
    result = yield from portion(
        rig_from_examples_steps(moved.rig, scans, guesses, settings), 0.5, 1
    )
    rig = as_keys(result.rig)
    yield Progress(1.0, "Writing shape keys")

    with whole_pose_kept(target.parts):
        lift_fixes(target)
        write_keys(target, rig, set(rig.shape_names) - spared, overwrite)
        note_source(head, source.parts)
        if fixes:
            apply_fixes(target, fixes)
    job.settle()
    warnings = (*source.warnings, *moved.warnings, *result.warnings)
    if spared:
        warnings += (
            f"Left out {listed(sorted(spared))}, to keep your own shape keys, so the scans may "
            "not be matched. Allow overwriting to replace those.",
        )
    return replace(result, warnings=warnings)
