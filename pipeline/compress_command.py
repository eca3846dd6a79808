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
from ..formats.captured import read_capture
from ..sample_scenes.head import sample_rig
from ..sample_scenes.performance import sample_performance
from .compress_outputs import check_outputs, level_paths, write_level
from .paths import check_exists, extension
from .progress_line import finish_with_progress
from .report import Report
from .rigs import OpenRig, open_rig

_VERTEX_BYTES = 12


def run(arguments: Namespace) -> Report:
    levels = [CompressSettings(shapes=count) for count in arguments.shapes or ()]
    levels += [CompressSettings(max_error=budget) for budget in arguments.max_error or ()]
    levels = levels or [CompressSettings()]
    files = [*arguments.performance, *filter(None, [arguments.take])]
    used = [arguments.rig, *files, *filter(None, [arguments.rig_table])]
    for path in used:
        check_exists(path)
    paths = level_paths(arguments.output, len(levels)) if arguments.output else []
    check_outputs(paths, used)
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
    results = finish_with_progress(compress_steps(rig, levels, performances, sample_performance()))

    lines = [
        f"{arguments.rig.resolve().name}: {len(rig.controls)} controls and {len(rig.deltas)} "
        f"shapes, {_size(rig.deltas) / 1e6:.1f} MB. Errors are over "
        f"{'its performances' if performances else 'typical poses'}."
    ]
    rows: list[dict[str, Any]] = []
    outputs: list[Path] = []
    for number, result in enumerate(results):
        rows.append(_figures(result))
        lines.append(f"{result.summary()}; {rows[-1]['bytes'] / 1e6:.1f} MB")
        warnings += result.warnings
        if paths:
            if number and opened.face is not None and extension(paths[number]) == ".blend":
                opened = _open(arguments)  # the last level took the face's place
            written, notes = write_level(paths[number], opened, result, take)
            rows[-1] |= {"output": str(written[0]), "file_bytes": written[0].stat().st_size}
            outputs += written
            warnings += notes
    warnings = list(dict.fromkeys(warnings))
    figures = {
        "controls": rig.control_names,
        "original_shapes": len(rig.deltas),
        "original_bytes": _size(rig.deltas),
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


def _figures(result: Compression) -> dict[str, Any]:
    return {
        "shapes": len(result.deltas),
        "bytes": _size(result.deltas),
        "map_terms": int(np.count_nonzero(result.map.matrix)),
        "mean_mm": 1000 * result.errors.mean,
        "worst_mm": 1000 * result.errors.worst,
        "slider_worst_mm": 1000 * result.slider_error,
    }
