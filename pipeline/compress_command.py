"""`facewright compress`: a rig's levels of detail for a real-time engine."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.rig.capture import Capture
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.solve.retarget import retarget_capture
from ..core.transfer.realtime.compression import Compression, compress_steps
from ..core.transfer.realtime.settings import CompressSettings
from ..core.transfer.realtime.skin_report import BoneLevel, bone_level_steps
from ..core.transfer.realtime.skin_settings import SkinSettings
from ..formats.captured import read_capture
from ..sample_scenes.head import sample_rig
from ..sample_scenes.performance import sample_performance
from .compress_bones import describe_bones, write_bones
from .compress_outputs import check_outputs, level_paths, write_level
from .paths import check_exists, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import OpenRig, open_rig

_VERTEX_BYTES = 12


def run(arguments: Namespace) -> Report:
    levels = [CompressSettings(shapes=count) for count in arguments.shapes or ()]
    levels += [CompressSettings(max_error=budget) for budget in arguments.max_error or ()]
    levels = levels if levels or arguments.bones else [CompressSettings()]
    files = [*arguments.performance, *filter(None, [arguments.take])]
    used = [arguments.rig, *files, *filter(None, [arguments.rig_table])]
    for path in used:
        check_exists(path)
    total = len(levels) + len(arguments.bones)
    paths = level_paths(arguments.output, total) if arguments.output else []
    check_outputs(paths, len(levels), used)
    if arguments.take and not (paths and extension(paths[0]) != ".npz"):
        raise FacewrightError(
            "--take needs a .blend, .glb, .gltf or .fbx output to animate. Use --performance."
        )
    captures = [read_capture(path) for path in files]

    opened = _open(arguments)
    rig, warnings = opened.rig, list(opened.warnings)
    performances = [_on_rig(rig, capture, warnings) for capture in captures]
    take = performances[-1] if arguments.take else None
    if opened.face is not None and not performances:
        from ..facial_addon.scene.layer_takes import solved_takes

        performances = solved_takes(opened.face)
    results: list[Compression | BoneLevel] = []
    if levels:
        steps = compress_steps(rig, levels, performances, sample_performance())
        results += finish_with_progress(steps)
    skinned = take or _bones_take(opened, performances) if arguments.bones else None
    for count in arguments.bones:
        values = skinned.values if skinned else None
        results.append(finish_with_progress(bone_level_steps(rig, values, SkinSettings(count))))

    lines = [
        f"{arguments.rig.resolve().name}: {len(rig.controls)} controls and {len(rig.deltas)} "
        f"shapes, {(size := _size(rig.deltas)) / 1e6:.1f} MB"
    ]
    rows: list[dict[str, Any]] = []
    outputs: list[Path] = []
    for number, result in enumerate(results):
        if isinstance(result, Compression):
            line, row = _describe(result, "its performances" if performances else "typical poses")
            warnings += result.warnings
        else:
            line, row = describe_bones(result)
        if paths:
            if number and opened.face is not None:
                opened = _open(arguments)  # the last level may have taken the face's place
            written, notes = (
                write_level(paths[number], opened, result, take)
                if isinstance(result, Compression)
                else write_bones(paths[number], opened, result, skinned)
            )
            row |= {"output": str(written[0]), "file_bytes": written[0].stat().st_size}
            outputs += written
            warnings += notes
        lines.append(line)
        rows.append(row)
    warnings = list(dict.fromkeys(warnings))
    figures = {
        "controls": rig.control_names,
        "original_shapes": len(rig.deltas),
        "original_bytes": size,
        "performances": len(performances),
        "levels": rows,
        "outputs": [str(path) for path in outputs],
        "warnings": warnings,
    }
    return Report([*lines, *(f"Wrote {path}" for path in outputs)], figures, tuple(warnings))


def _open(arguments: Namespace) -> OpenRig:
    return open_rig(arguments.rig, arguments.control, arguments.rig_table)


def _on_rig(rig: FaceRig, capture: Capture, warnings: list[str]) -> ControlCurves:
    result = retarget_capture(rig, capture, reference=sample_rig())
    warnings += result.warnings
    return result.curves


def _size(deltas: np.ndarray) -> int:
    """Return the bytes of the deltas that are not zero, as an engine keeps morph targets."""
    return _VERTEX_BYTES * sum(
        int(np.count_nonzero(np.abs(d) @ np.ones(3, d.dtype))) for d in deltas
    )


def _bones_take(opened: OpenRig, performances: list[ControlCurves]) -> ControlCurves | None:
    """Return what the scene plays, or else the first performance."""
    if opened.face is not None:
        from ..facial_addon.scene.realtime import played_curves

        if played := played_curves(opened.face, opened.rig):
            return played[0]
    if not performances:
        return None
    names, times = opened.rig.control_names, performances[0].times
    return ControlCurves(names, times, performances[0].resampled(names, times))


def _describe(result: Compression, poses: str) -> tuple[str, dict[str, Any]]:
    figures = {
        "shapes": len(result.deltas),
        "bytes": _size(result.deltas),
        "map_terms": int(np.count_nonzero(result.map.matrix)),
        "mean_mm": 1000 * result.errors.mean,
        "worst_mm": 1000 * result.errors.worst,
        "slider_worst_mm": 1000 * result.slider_error,
    }
    measured = "" if result.is_unchanged else f" (measured on {poses})"
    return f"{result.summary()}; {figures['bytes'] / 1e6:.1f} MB{measured}", figures
