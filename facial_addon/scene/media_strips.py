"""Sound and reference video on the timeline, in real time whatever the scene's rate."""

import math
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from ...core.errors import FacewrightError
from .timing import Timing

_LAST_CHANNEL = 128
_LAST_FRAME = 1_000_000


def add_sound(scene: Scene, path: Path, frame: float) -> Any:
    """Return a new strip whose first sample plays at the frame, which may have a fraction."""
    whole = math.floor(frame + 1e-6)
    strip = _new_strip(scene, "new_sound", path, whole)
    strip.sound_offset = (frame - whole) / Timing.of(scene).fps
    strip.show_waveform = True
    return strip


def sound_strips(scene: Scene, path: Path | None = None) -> list[Any]:
    """Return the scene's sound strips, or those that play the file."""
    strips = _strips(scene) if scene.sequence_editor else ()
    sounds = [strip for strip in strips if strip.type == "SOUND" and strip.sound]
    return [each for each in sounds if not path or sound_path(each).resolve() == path.resolve()]


def has_sound(scene: Scene, path: Path) -> bool:
    """Whether a strip of the scene already plays the file."""
    return bool(sound_strips(scene, path))


def sound_path(strip: Any) -> Path:
    return Path(bpy.path.abspath(strip.sound.filepath))


def sound_start(scene: Scene, strip: Any) -> float:
    """Return the frame at which the file's first sample would play."""
    start = getattr(strip, _spelling(strip, "content_start", "frame_start"))
    return float(start + strip.sound_offset * Timing.of(scene).fps)


def move_sound(strip: Any, frames: float) -> None:
    field = _spelling(strip, "content_start", "frame_start")
    setattr(strip, field, getattr(strip, field) + frames)


def remove_sound(scene: Scene, strip: Any) -> None:
    sound = strip.sound
    _strips(scene).remove(strip)
    if not sound.users:
        bpy.data.sounds.remove(sound)


def add_video(scene: Scene, path: Path, frame: float) -> tuple[str, ...]:
    """Add a movie strip and a camera background that start at the frame; return warnings."""
    strips, warnings = _strips(scene), []
    had_pictures = any(strip.type != "SOUND" for strip in strips)
    strip = _new_strip(scene, "new_movie", path, round(frame))
    count = getattr(strip, _spelling(strip, "duration", "frame_final_duration"))
    if not strip.fps:
        strips.remove(strip)
        raise FacewrightError(f"'{path.name}' has no video that Blender can read. Convert it.")
    speed = strip.fps / Timing.of(scene).fps
    if abs(count / speed - count) < 0.1:
        speed = 1.0
    else:
        _play_at(scene, strip, round(frame), count, speed)
    if not had_pictures and scene.render.use_sequencer:
        scene.render.use_sequencer = False
        warnings.append(
            "Output > Post Processing > Sequencer was turned off, so that renders still show the "
            "scene and not the reference video."
        )
    camera: Any = scene.camera
    if camera and camera.type == "CAMERA" and camera.data.is_editable:
        _add_background(camera.data, path, frame, count, speed)
    else:
        warnings.append("The scene has no camera of its own, so the video is only a movie strip.")
    return tuple(warnings)


def _spelling(owner: Any, name: str, older: str) -> str:
    """The sequencer's properties were renamed in Blender 4.4, and again during Blender 5."""
    return name if hasattr(owner, name) else older


def _strips(scene: Scene) -> Any:
    editor = scene.sequence_editor or scene.sequence_editor_create()
    return getattr(editor, _spelling(editor, "strips", "sequences"))


def _free_channel(scene: Scene) -> int:
    return 1 + max((int(strip.channel) for strip in _strips(scene)), default=0)


def _new_strip(scene: Scene, maker: str, path: Path, frame: int) -> Any:
    if abs(frame) > _LAST_FRAME:
        raise FacewrightError(
            f"'{path.name}' would start at frame {frame:,}, off the timeline. Check the times."
        )
    if _free_channel(scene) > _LAST_CHANNEL - 2:
        raise FacewrightError("The Video Sequencer's top channels are in use. Move strips down.")
    try:
        strip = getattr(_strips(scene), maker)(path.name, str(path), _free_channel(scene), frame)
    except RuntimeError:
        raise FacewrightError(f"Blender cannot play '{path.name}'. Convert it.") from None
    # From Blender 5 the sequencer shows nothing until its workspace is given a scene.
    workspace: Any = bpy.context.workspace
    if getattr(workspace, "sequencer_scene", scene) is None:
        workspace.sequencer_scene = scene
    return strip


def _play_at(scene: Scene, strip: Any, start: int, count: int, speed: float) -> None:
    """Retime with an effect, since adding retiming keys from Python crashes Blender 4.5."""
    length = max(round(count / speed), 1)
    setattr(strip, _spelling(strip, "right_handle", "frame_final_end"), start + length)
    name, channel = f"{strip.name} in real time", _free_channel(scene)
    arguments = _strips(scene).bl_rna.functions["new_effect"].parameters
    source = {"input1" if "input1" in arguments else "seq1": strip}
    effect = _strips(scene).new_effect(name, "SPEED", channel, start, **source)
    effect.speed_control, effect.speed_factor = "MULTIPLY", speed


def _add_background(camera: Any, path: Path, frame: float, count: int, speed: float) -> None:
    """Show in each scene frame the video's nearest one."""
    background = camera.background_images.new()
    background.image = bpy.data.images.load(str(path), check_existing=True)
    background.frame_method, camera.show_background_images = "FIT", True
    user, first = background.image_user, round(frame)
    user.frame_start, user.frame_duration = first, max(round(count / speed), 1)
    user.use_auto_refresh = True
    if speed != 1:
        # A background advances one frame for each of the scene's; its offset makes up the rest.
        now = f"clamp(frame, {first}, {first + user.frame_duration - 1})"
        wanted = f"clamp(floor(({now} - ({frame:.4f})) * {speed:.9f} + 0.5), 0, {count - 1})"
        user.driver_add("frame_offset").driver.expression = f"{wanted} - ({now} - ({first}))"
