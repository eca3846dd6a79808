"""The sound of any file that Blender can play."""

import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.sync.sound_clap import Sound

_BLOCK_SECONDS = 60


def is_soundless(path: Path) -> bool:
    """Whether the file is known to have no sound that Blender can read."""
    return _can_decode() and _opened(path) is None


def decode_sound(path: Path) -> Sound:
    """Return the samples of a sound file or of a video's sound, decoded a minute at a time."""
    if not _can_decode():
        raise FacewrightError(
            f"This Blender was built without the module that decodes the sound of '{path.name}'. "
            "Save the sound as WAV, or give the clap's time in it."
        )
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


def _can_decode() -> bool:
    """Debian's Blender, for one, lacks `aud`."""
    import_module("bpy")  # as a Python module, Blender provides `aud` only once it has started
    return "aud" in sys.modules or find_spec("aud") is not None


def _opened(path: Path) -> Any:
    module = import_module("aud")
    try:
        sound = module.Sound(str(path))
        return sound if all(sound.specs) else None
    except module.error:
        return None
