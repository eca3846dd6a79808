"""When each witness camera started, by timecode or by a clap."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.errors import FacewrightError
from ..core.sync.sound_clap import find_sound_clap
from ..core.timecode import seconds_between
from .footage import Footage
from .footage_movie import Movie
from .media_sync import Decoder
from .wav import read_wav_sound


class Sync(NamedTuple):
    offsets: tuple[float, ...] | None  # seconds by which each starts after the first, if known
    method: str
    warnings: tuple[str, ...] = ()


def sync_cameras(
    clips: Sequence[Footage | Path],
    method: str = "auto",
    claps: Sequence[float | None] = (),
    decode: Decoder | None = None,
) -> Sync:
    """Use `timecode`, `clap` or `motion`, which leaves it to the tracker; `auto` tries each.

    A clip may be the path of a 2D track. `claps` are seconds into each clip, where they are known.
    """
    claps = claps or [None] * len(clips)
    if method == "motion":
        return Sync(None, method)
    if method == "clap" or (method == "auto" and any(clap is not None for clap in claps)):
        return _by_clap(clips, claps, decode)
    if method == "timecode":
        return _by_timecode(clips)
    try:
        return _by_timecode(clips)
    except FacewrightError as error:
        warnings = (str(error),) if all(map(_timecode, clips)) else ()
    try:
        return _by_clap(clips, claps, decode)._replace(warnings=warnings)
    except FacewrightError:
        return Sync(None, "motion", warnings)


def _timecode(clip: Footage | Path) -> float:
    """Zero is also what a camera writes when its timecode was never set."""
    return 0.0 if isinstance(clip, Path) else clip.start_timecode or 0.0


def _by_timecode(clips: Sequence[Footage | Path]) -> Sync:
    offsets = [seconds_between(_timecode(clips[0]), _timecode(clip)) for clip in clips]
    lengths = []
    for clip, offset in zip(clips, offsets, strict=True):
        if isinstance(clip, Path) or not _timecode(clip):
            raise FacewrightError(f"'{clip.name}' has no start timecode. Sync by a clap.")
        lengths.append(clip.times[-1])
        if not -lengths[-1] <= offset <= lengths[0]:
            raise FacewrightError(
                f"By their timecodes '{clips[0].name}' and '{clip.name}' do not overlap. "
                "Check that they are of one take, or sync by a clap."
            )
    return Sync(tuple(offsets), "timecode")


def _by_clap(
    clips: Sequence[Footage | Path], claps: Sequence[float | None], decode: Decoder | None
) -> Sync:
    times = [
        _heard(clip, decode) if clap is None else clap
        for clip, clap in zip(clips, claps, strict=True)
    ]
    return Sync(tuple(times[0] - time for time in times), "clap")


def _heard(clip: Footage | Path, decode: Decoder | None) -> float:
    """Return the clap's time in a WAV of the clip's name, or else in the clip's own sound."""
    path = clip if isinstance(clip, Path) else clip.path
    for beside in (path.with_suffix(".wav"), path.with_suffix(".WAV")):
        if beside.is_file():
            return find_sound_clap(read_wav_sound(beside))
    if decode is None or not isinstance(clip, Movie):
        raise FacewrightError(f"'{clip.name}' has no sound to read. Give the clap's time in it.")
    return find_sound_clap(decode(path))
