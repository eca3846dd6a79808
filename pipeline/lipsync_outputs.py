"""Writing what `facewright lipsync` made, in any form that `solve` writes."""

import math
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..core.rig.curves import ControlCurves
from ..core.speech.settings import RATE
from ..core.speech.workflow import LipSyncResult
from ..formats.curves_csv import write_curves
from .paths import check_output, extension
from .rigs import OpenRig
from .solve_outputs import CURVE_OUTPUTS, check_scene_output, needs_scene, write_point_cache

_LAYER = "Lip Sync"


def check_outputs(arguments: Namespace, used: list[Path]) -> None:
    """Refuse now whatever would otherwise fail only after the work."""
    for path, what, extensions in (
        (arguments.output, "lip sync", CURVE_OUTPUTS),
        (arguments.live_link, "Live Link curves", (".csv",)),
        (arguments.save_visemes, "visemes", (".json",)),
    ):
        if path:
            check_output(path, what, extensions, used)
            used = [*used, path]
    check_scene_output(arguments)


def scene_take(arguments: Namespace, opened: OpenRig) -> ControlCurves | None:
    """Return the take that the rig's scene plays, if the output is to keep it."""
    if opened.face is None or arguments.over or not needs_scene(arguments):
        return None
    from ..facial_addon.scene import layers
    from ..facial_addon.scene.timing import Timing

    scene, face = opened.in_scene()
    if not layers.takes_layers(face):
        return None
    timing, names = Timing.of(scene), opened.rig.control_names
    times = np.arange(int(timing.seconds(scene.frame_end) * RATE) + 1) / RATE
    return ControlCurves(names, times, layers.read_layered(face, names, timing.frames(times)))


def write_output(
    arguments: Namespace, opened: OpenRig, result: LipSyncResult, sound: Path | None, as_layer: bool
) -> tuple[str, ...]:
    """Write OUT, and return warnings."""
    if needs_scene(arguments):
        return _write_scene(arguments, opened, result, sound, as_layer)
    if extension(arguments.output) == ".pc2":
        write_point_cache(arguments, opened, result.curves)
    else:
        write_curves(arguments.output, result.curves)
    return ()


def _write_scene(
    arguments: Namespace, opened: OpenRig, result: LipSyncResult, sound: Path | None, as_layer: bool
) -> tuple[str, ...]:
    from ..facial_addon.scene import export, files, layers, media_strips, results
    from ..facial_addon.scene.timing import Timing

    scene, face = opened.in_scene()
    if opened.face is None:
        scene.frame_end = scene.frame_start  # the scene is ours, so it ends with the speech
    curves, warnings = result.curves, tuple[str, ...]()
    if as_layer:
        frames = Timing.of(scene).frames(curves.times)
        values = curves.resampled(result.controls, curves.times)
        layers.set_curve_layer(face, _LAYER, result.controls, frames, values, mode="REPLACE")
        scene.frame_end = max(scene.frame_end, math.floor(frames[-1]))
    else:
        kept = () if arguments.over else tuple(set(curves.names) - set(result.controls))
        options = results.KeyOptions(kept=kept)
        warnings = results.apply_curves(scene, face, curves, None, arguments.speech.stem, options)
    if extension(arguments.output) != ".blend":
        return (*warnings, *export.export_animation(scene, face, arguments.output))
    if sound and not media_strips.has_sound(scene, sound):
        media_strips.add_sound(scene, sound.resolve(), scene.frame_start)
    files.save_blend(arguments.output)
    return warnings
