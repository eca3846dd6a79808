"""The sound of any file that Blender can play."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import aud

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.sync.sound_clap import Sound

_BLOCK_SECONDS = 60


def has_sound(path: Path) -> bool:
    return _opened(path) is not None


def decode_sound(path: Path) -> Sound:
    """Return the samples of a sound file or of a video's sound, decoded a minute at a time."""
    sound = _opened(path)
    if sound is None:
        raise FacewrightError(
            f"'{path.name}' has no sound that Blender can read. Give the clap's time in it, or a "
            "timecode."
        )
    rate = float(sound.specs[0])

    def blocks() -> Iterator[Floats]:
        start = 0
        while len(block := sound.limit(start, start + _BLOCK_SECONDS).data()):
            yield block
            if len(block) < (_BLOCK_SECONDS - 1) * rate:
                return
            start += _BLOCK_SECONDS

    return Sound(blocks(), rate, path.name)


def _opened(path: Path) -> Any:
    module: Any = aud  # its type stub lacks the constructor's argument
    try:
        sound = module.Sound(str(path))
        return sound if all(sound.specs) else None
    except module.error:
        return None
