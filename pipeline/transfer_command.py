"""`facewright transfer`: give a bare head a rig's shapes, and move a take along."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ..core.errors import FacewrightError
from ..core.rig.face_rig import FaceRig
from ..core.settings import did_you_mean
from ..core.transfer.matching.workflow import LandmarkPairs, source_landmarks
from ..core.transfer.settings import DEFAULT_METHOD
from ..formats.landmark_pairs import read_landmark_pairs
from ..sample_scenes.head import sample_rig
from .paths import check_exists
from .report import Report
from .rigs import open_rig
from .transfer_heads import BareHead, check_head, open_head
from .transfer_outputs import check_rig_output, write_rig_output
from .transfer_takes import prepare_take


def run(arguments: Namespace) -> Report:
    inputs = [arguments.rig, arguments.to, arguments.landmarks, arguments.take]
    inputs = [path for path in inputs if path is not None]
    for path in inputs:
        check_exists(path)
    check_head(arguments.to, arguments.object)
    check_rig_output(arguments.out, inputs)

    source, head_count, warnings = sample_rig(), None, []
    if arguments.rig:
        opened = open_rig(arguments.rig, arguments.control, arguments.rig_table)
        source, warnings = opened.rig, list(opened.warnings)
        head_count = len(cast(Any, opened.face.data).vertices) if opened.face else None
    move_take = prepare_take(arguments, source, head_count, inputs) if arguments.take else None
    head = open_head(arguments.to, arguments.object)
    pairs = _landmarks(arguments.landmarks, source, head) if arguments.landmarks else None
    method = arguments.method or DEFAULT_METHOD
    match: Any = (
        "shape" if pairs and arguments.correspondence == "auto" else arguments.correspondence
    )
    done = head.receive(source, method, match, pairs, arguments.overwrite)
    rig = replace(done.rig, name=arguments.to.stem)

    warnings += done.warnings
    moved = move_take(done, head) if move_take else None
    written, notes = write_rig_output(arguments.out, rig, head)
    lines = [
        f"Gave '{arguments.to.name}' {len(rig.controls)} controls and {len(rig.shape_names)} "
        f"shapes of {source.name}, matched by {done.correspondence.method}.",
        *(f"Wrote {path}" for path in written),
    ]
    figures = {
        "output": str(arguments.out),
        "controls": list(rig.control_names),
        "shapes": list(rig.shape_names),
        "vertices": len(rig.neutral.positions),
        "method": method,
        "correspondence": done.correspondence.method,
        "matched": float((done.correspondence.trust > 0).mean()),
    }
    if moved:
        lines.append(f"Wrote {moved.frames} frames to {arguments.take_out}")
        figures |= {"take_output": str(arguments.take_out), "frames": moved.frames}
        warnings += moved.warnings
    return Report(lines, figures | {"warnings": [*warnings, *notes]}, (*warnings, *notes))


def _landmarks(path: Path, source: FaceRig, head: BareHead) -> LandmarkPairs:
    positions = source.neutral.positions
    on_source, on_target = read_landmark_pairs(path, positions, head.in_own_space())
    known = {name: positions[at] for name, at in source_landmarks(source).items()} | {**on_source}
    if unknown := [name for name in on_target if name not in known]:
        hint = did_you_mean(unknown[0], known)
        raise FacewrightError(
            f"The source has no landmark '{unknown[0]}'.{hint} Place it under \"source\" in "
            f"'{path.name}', or use one of: {', '.join(known)}."
        )
    return {name: (known[name], head.from_own_space(at)) for name, at in on_target.items()}
