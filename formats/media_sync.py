"""Where a sound or a video starts against a take: by timecode, or else by a clap."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.rig.curves import ControlCurves
from ..core.sync.sound_clap import Sound, find_sound_clap
from ..core.sync.take_clap import find_take_clap
from ..core.timecode import (
    DAY,
    TimecodeRate,
    format_timecode,
    parse_rate,
    parse_timecode,
    real_seconds,
    seconds_between,
)
from .captured import is_capture_file, read_capture
from .media_clock import MediaClock
from .quicktime import QUICKTIME_EXTENSIONS, read_quicktime_clock
from .reading import checked_file
from .takes import read_take
from .wav import WAV_EXTENSIONS, read_wav_clock, read_wav_sound

Take = MarkerTake | ControlCurves
Decoder = Callable[[Path], Sound]
_MAX_BYTES = 10_000_000_000_000
_USUAL_LENGTH = 3600.0  # seconds allowed for a recording whose length is not known
_MILLISECONDS = TimecodeRate(1000)


@dataclass(frozen=True)
class SyncHints:
    """What the user knows. Each overrides what the files say."""

    method: Literal["auto", "timecode", "clap"] = "auto"
    take_timecode: str = ""  # of the take's first sample, as HH:MM:SS:FF
    media_timecode: str = ""
    rate: str = ""  # of the timecode, as "25" or "29.97 DF"; by default the media's
    take_clap: float | None = None  # seconds from the take's first sample
    media_clap: float | None = None  # seconds from the media's start

    def __post_init__(self) -> None:
        if self.method not in ("auto", "timecode", "clap"):
            raise FacewrightError(f"'{self.method}' is no method. Choose auto, timecode or clap.")
        if not all(math.isfinite(clap or 0) for clap in (self.take_clap, self.media_clap)):
            raise FacewrightError("The time of a clap must be a number of seconds.")


@dataclass(frozen=True)
class Alignment:
    """The media starts `offset` seconds after the take's first sample; before it if negative."""

    offset: float
    method: Literal["timecode", "clap"]
    evidence: str
    warnings: tuple[str, ...] = ()

    def summary(self) -> str:
        side = "before" if self.offset < 0 else "after"
        return (
            f"starts {abs(self.offset):.3f} s {side} the take, by {self.method} ({self.evidence})"
        )


class _NoTimecodeError(FacewrightError):
    """One of the two has no timecode at all."""


class _ApartError(FacewrightError):
    """By their timecodes the two were not recorded together."""


def find_offset(
    take: Take | Path | str | None,
    media: Path | str,
    hints: SyncHints = SyncHints(),
    decode: Decoder | None = None,
) -> Alignment:
    """Return where the media starts against a take, or against a marker or capture file.

    `take` may be None if the hints give its timecode or its clap. `decode` reads the sound of
    files that are not WAV; Blender's is `facial_addon.scene.sound_decoding.decode_sound`.
    """
    media, name, labeled = Path(media), "the take", False
    clock = read_media_clock(media)
    if isinstance(take, Path | str):
        name, labeled = Path(take).name, is_capture_file(take)
        take = read_capture(take).curves if labeled else read_take(take)
    elif isinstance(take, MarkerTake):
        name = take.name
    clap_given = hints.take_clap is not None or hints.media_clap is not None
    if hints.method == "clap" or (hints.method == "auto" and clap_given):
        return _by_clap(take, name, media, hints, decode)
    try:
        return _by_timecode(take, name, labeled, media, clock, hints)
    except (_NoTimecodeError, _ApartError) as error:
        if hints.method == "timecode" or hints.take_timecode or hints.media_timecode:
            raise FacewrightError(f"{error} Type or correct the start, or use a clap.") from None
        try:
            found = _by_clap(take, name, media, hints, decode)
        except FacewrightError as second:
            raise FacewrightError(f"{error} {second}") from None
        apart = isinstance(error, _ApartError)
        return replace(found, warnings=(f"{error} The clap was used.",) if apart else ())


def read_media_clock(path: Path | str) -> MediaClock:
    """Return what a WAV, QuickTime or MP4 file says about time; other kinds say nothing."""
    with checked_file(path, _MAX_BYTES) as path:
        if path.suffix.lower() in WAV_EXTENSIONS:
            return read_wav_clock(path)
        if path.suffix.lower() in QUICKTIME_EXTENSIONS:
            return read_quicktime_clock(path)
    return MediaClock()


def _by_timecode(
    take: Take | None, name: str, labeled: bool, media: Path, clock: MediaClock, hints: SyncHints
) -> Alignment:
    rate = parse_rate(hints.rate) if hints.rate else clock.rate
    take_start = take.start_timecode if take else None
    # A capture states no rate, so its labels were read as a clock's; these ones run slow.
    if take_start and labeled and rate and rate.fractional and not rate.drop_frame:
        take_start = real_seconds(take_start, rate)
    take_start = _start(name, take_start, hints.take_timecode, rate)
    media_start = _start(media.name, clock.start_timecode, hints.media_timecode, rate)
    offset = seconds_between(take_start, media_start, rate.day if rate else DAY)
    evidence = f"take {_label(take_start, rate)}, media {_label(media_start, rate)}"
    take_length = float(take.times[-1]) if take and len(take.times) else _USUAL_LENGTH
    if not -(clock.duration or _USUAL_LENGTH) <= offset <= take_length:
        raise _ApartError(
            f"By their timecodes '{name}' and '{media.name}' do not overlap ({evidence})."
        )
    return Alignment(offset, "timecode", evidence)


def _start(name: str, stored: float | None, typed: str, rate: TimecodeRate | None) -> float:
    if typed:
        if rate is None:
            raise FacewrightError(
                f"The timecode {typed[:40]} needs a rate. Give one, such as 25 or 29.97 DF."
            )
        return parse_timecode(typed, rate)
    if not stored:  # zero is what a device writes when its timecode was never set
        raise _NoTimecodeError(f"'{name}' has no start timecode.")
    return stored


def _label(seconds: float, rate: TimecodeRate | None) -> str:
    if rate:
        return format_timecode(seconds, rate)
    clock, _, thousandths = format_timecode(seconds, _MILLISECONDS).rpartition(":")
    return f"{clock}.{thousandths:0>3}"


def _by_clap(
    take: Take | None, name: str, media: Path, hints: SyncHints, decode: Decoder | None
) -> Alignment:
    in_take, in_media = hints.take_clap, hints.media_clap
    if in_take is None:
        if take is None:
            raise FacewrightError(
                "There is no take to line up with. Choose a take or capture file, or give the "
                "take's timecode or the frame of its clap."
            )
        in_take = find_take_clap(take, name)
    if in_media is None:
        reader = read_wav_sound if media.suffix.lower() in WAV_EXTENSIONS else decode
        if reader is None:
            raise FacewrightError(
                f"Reading the sound of '{media.name}' needs Blender. Save it as WAV, or give the "
                "clap's time in it."
            )
        in_media = find_sound_clap(reader(media))
    return Alignment(in_take - in_media, "clap", f"take {in_take:.3f} s, media {in_media:.3f} s")
