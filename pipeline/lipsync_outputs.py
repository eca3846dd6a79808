"""Writing what `facewright lipsync` made, in any form that `solve` writes."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

from ..core.arrays import Floats
from ..core.rig.curves import ControlCurves
from ..core.speech.settings import LipSyncSettings
from ..core.speech.timings import Timings
from ..core.speech.visemes import VisemeSet
from ..formats.curves_csv import write_curves
from .paths import check_each_output, extension
from .rigs import OpenRig
from .scene_outputs import check_scene_output
from .solve_outputs import CURVE_OUTPUTS, needs_scene, write_point_cache


class Recording(NamedTuple):
    timings: Timings
    sound: tuple[Floats, float] | None
    sound_file: Path | None


class Spoken(NamedTuple):
    """The curves, and what they were made from."""

    curves: ControlCurves
    speech: Recording
    visemes: VisemeSet | None
    settings: LipSyncSettings
    over: ControlCurves | None


def check_outputs(arguments: Namespace, used: list[Path]) -> None:
    """Refuse now whatever would otherwise fail only after the work."""
    check_each_output(
        used,
        (arguments.output, "lip sync", CURVE_OUTPUTS),
        (arguments.live_link, "Live Link curves", (".csv",)),
        (arguments.save_visemes, "visemes", (".json",)),
    )
    if needs_scene(arguments):
        check_scene_output(arguments.output)


def write_output(arguments: Namespace, opened: OpenRig, spoken: Spoken) -> tuple[str, ...]:
    """Write OUT, and return warnings."""
    if needs_scene(arguments):
        with _phone_markers():
            return _write_scene(arguments, opened, spoken)
    if extension(arguments.output) == ".pc2":
        write_point_cache(arguments, opened, spoken.curves)
    else:
        write_curves(arguments.output, spoken.curves)
    return ()


@contextmanager
def _phone_markers() -> Iterator[None]:
    """Let markers carry their phones, as they do once the add-on is enabled."""
    import bpy

    from ..facial_addon.speech_properties import FACEWRIGHT_PG_phone as group

    owner, name = bpy.types.TimelineMarker, "facewright_phone"
    with ExitStack() as undo:
        if not hasattr(owner, name):
            bpy.utils.register_class(group)
            undo.callback(bpy.utils.unregister_class, group)
            setattr(owner, name, cast(Any, bpy.props).PointerProperty(type=group))
            undo.callback(delattr, owner, name)
        yield


def _write_scene(arguments: Namespace, opened: OpenRig, spoken: Spoken) -> tuple[str, ...]:
    """Add a line as the panel does, over whatever the scene plays, so it can be edited there."""
    from ..facial_addon.scene import export, files, results, speech_lines
    from ..facial_addon.scene.speech_input import Speech
    from ..facial_addon.scene.speech_record import store_visemes

    scene, face = opened.in_scene()
    if opened.face is None:
        scene.frame_end = scene.frame_start  # the scene is ours, so it ends with the speech
    warnings: tuple[str, ...] = ()
    if spoken.over:
        warnings += results.apply_curves(scene, face, spoken.over, None, arguments.over.stem)
    timings, sound, sound_file = spoken.speech
    speech = Speech(
        timings, sound, sound_file.resolve() if sound_file else None, arguments.speech.name
    )
    line = speech_lines.new_line(scene, face, arguments.speech.stem, speech, scene.frame_start)
    solved = speech_lines.solve_line(scene, face, line, spoken.visemes, spoken.settings, sound)
    is_blend = extension(arguments.output) == ".blend"
    warnings += speech_lines.apply_line(scene, face, solved, markers=is_blend)
    if not is_blend:
        return (*warnings, *export.export_animation(scene, face, arguments.output))
    store_visemes(face, spoken.visemes)
    warnings += speech_lines.place_sound(scene, line)
    files.save_blend(arguments.output)
    return warnings
