"""Footage as a Blender image or movie clip that keeps time with the take, by plain keys."""

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ...core.arrays import Ints
from ...core.errors import FacewrightError
from .fcurves import ensure_curve, set_keys, start_action
from .timing import Timing

if TYPE_CHECKING:
    from ...formats.footage import Footage

_CONSTANT = 0  # the number behind that interpolation
_LAST_FRAME = 1_000_000


class Player:
    """One clip, loaded in Blender."""

    def __init__(self, footage: "Footage", timing: Timing) -> None:
        self.footage, self.timing = footage, timing
        try:
            self.clip: Any = bpy.data.movieclips.load(str(footage.path.absolute()))
        except RuntimeError:
            raise FacewrightError(
                f"Blender cannot play '{footage.path.name}'. Convert it."
            ) from None

    @property
    def turns(self) -> int:
        """The quarter turns clockwise that Blender leaves undone: before 4.4, a phone's."""
        return self.footage.turns if bpy.app.version < (4, 4) else 0

    @property
    def last_frame(self) -> int:
        end = self.timing.frames(self.footage.times[-1:])[0]
        return min(int(np.ceil(end - 1e-3)), _LAST_FRAME)

    def key_clip(self) -> None:
        """Make the movie clip show, in each scene frame, the footage's nearest one."""
        frames, numbers = self._numbers()
        self.clip.frame_start = 1
        _key_steps(self.clip, "frame_offset", frames, numbers - numbers[0] + 1 - frames)

    def key_image(self, node: Any) -> None:
        """Do the same for an Image Texture node."""
        node.image = bpy.data.images.load(self.clip.filepath)
        user = node.image_user
        # A cycle of one frame is always at 1, so the offset alone chooses the picture.
        user.frame_duration, user.use_cyclic, user.use_auto_refresh = 1, True, True
        if self.footage.frame_count > 1:
            node.image.source = "MOVIE" if self.clip.source == "MOVIE" else "SEQUENCE"
            frames, numbers = self._numbers()
            _key_steps(node.id_data, user.path_from_id("frame_offset"), frames, numbers - 1)

    def _numbers(self) -> tuple[Ints, Ints]:
        """Return scene frames, and Blender's number for the picture of each."""
        from ...formats.footage_images import ImageSequence, split_number

        frames = np.arange(int(np.floor(self.timing.start_frame)), self.last_frame + 1)
        shown = self.footage.nearest((frames - self.timing.start_frame) / self.timing.fps)
        if isinstance(self.footage, ImageSequence):
            return frames, np.array([split_number(self.footage.paths[at])[1] or 0 for at in shown])
        # Blender numbers a movie's frames by their time, at one rate of its own choosing.
        return frames, 1 + np.ceil(self.footage.times[shown] * self.clip.fps - 0.1).astype(int)


def playback_warnings(player: Player) -> list[str]:
    """Say where Blender will not show the footage as the trackers read it."""
    from ...formats.footage_images import ImageSequence, split_number

    footage, warnings = player.footage, []
    if isinstance(footage, ImageSequence):
        if len({split_number(path)[::2] for path in footage.paths}) > 1:
            warnings.append(
                f"Blender cannot play '{footage.name}': its names differ in more than a number."
            )
        if tuple(player.clip.size) != footage.size:
            warnings.append(f"Blender shows '{footage.name}' on its side. Save the images upright.")
    elif not footage.stamped or player.clip.fps < 0.95 * footage.rate:
        warnings.append(
            f"Blender cannot find every frame of '{footage.path.name}', so its picture may be a "
            "few frames off. For exact playback, convert it to MP4 or MOV at a constant rate."
        )
    return warnings


def _key_steps(owner: Any, path: str, frames: Ints, values: Ints) -> None:
    if not (owner.animation_data and owner.animation_data.action):
        start_action(owner, f"{owner.name} frames", ())
    changes = np.concatenate([[True], np.diff(values) != 0])
    curve = ensure_curve(owner, path)
    set_keys(curve, frames[changes].astype(float), values[changes].astype(float))
    curve.keyframe_points.foreach_set("interpolation", np.full(changes.sum(), _CONSTANT, np.int32))
    curve.update()
