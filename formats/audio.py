"""Speech recordings as one channel of samples."""

from collections.abc import Iterable
from itertools import repeat
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .reading import checked_file

AUDIO_EXTENSIONS = (
    *(".wav", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"),
    *(".aif", ".aiff", ".aifc", ".caf", ".au"),
)
MAX_AUDIO_SECONDS = 2 * 3600
_BLOCK = 1 << 18
_CANCELED = 0.1  # of the loudest channel's power


def read_audio(path: Path | str) -> tuple[Floats, float]:
    """Return mono samples from -1 to 1, and their rate."""
    import soundfile

    with checked_file(path) as path, path.open("rb") as stream:
        try:
            with soundfile.SoundFile(stream) as file:
                check_duration(path.name, file.frames / file.samplerate)
                blocks = (file.read(_BLOCK, "float32", always_2d=True) for _ in repeat(None))
                return mixed_down(path.name, blocks, file.samplerate), float(file.samplerate)
        except soundfile.SoundFileError:
            raise FacewrightError(
                f"'{path.name}' is not a sound that can be read, or is damaged. Save it as WAV, "
                "FLAC, Ogg or MP3."
            ) from None


def mixed_down(source: str, blocks: Iterable[Floats], rate: float) -> Floats:
    """Join blocks (N, channels), up to the first empty one, as one channel."""
    mixed, count = [], 0
    for block in blocks:
        if not len(block):
            break
        if not np.isfinite(block).all():
            raise FacewrightError(f"'{source}' has samples that are not numbers. Export it again.")
        mean, power = block.mean(axis=1), np.square(block, dtype=float).sum(axis=0)
        # Two microphones wired in opposite phase would cancel.
        is_lost = np.square(mean, dtype=float).sum() < _CANCELED * power.max() / len(power)
        mixed.append(block[:, power.argmax()].copy() if is_lost else mean)
        count += len(block)
        check_duration(source, count / rate)
    if not count:
        raise FacewrightError(f"'{source}' has no samples. Export it again.")
    return np.concatenate(mixed)


def check_duration(source: str, seconds: float) -> None:
    if seconds > MAX_AUDIO_SECONDS:
        raise FacewrightError(
            f"'{source}' lasts more than {MAX_AUDIO_SECONDS // 3600} hours, the limit. Split it."
        )
