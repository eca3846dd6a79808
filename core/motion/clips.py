"""Ranges of takes, with tags and notes. Nothing here knows what the curves animate."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..errors import FacewrightError
from ..rig.curves import ControlCurves
from ..rig.name_matching import listed
from ..settings import did_you_mean

USUAL_RATE = 30.0
MAX_FRAME = 10_000_000
MAX_RATE = 10_000
_NAME_BYTES = 63  # what Blender keeps of an action's or a layer's name
_SAME_TIME = 1e-4  # seconds


@dataclass(frozen=True)
class Clip:
    """Frames `first` to `last` of the take called `source`, whose first sample is frame 1.

    A clip holds no values, so it shows whatever the take was last solved to.
    """

    source: str
    first: int
    last: int
    tags: tuple[str, ...] = ()
    note: str = ""
    rate: float = USUAL_RATE  # at which the frames are counted; not always the take's own
    automatic: bool = False  # found by the tagger, which may replace it

    def __post_init__(self) -> None:
        if not 1 <= self.first <= self.last <= MAX_FRAME:
            raise FacewrightError(
                f"A clip of '{self.source}' cannot run from frame {self.first} to {self.last}. "
                "The take's first frame is 1, and a clip ends no earlier than it starts."
            )
        if not 0 < self.rate <= MAX_RATE:
            raise FacewrightError(
                f"A clip's rate is above 0 and up to {MAX_RATE:,} frames a second, not {self.rate}."
            )

    @classmethod
    def between(cls, source: str, start: float, end: float, rate: float) -> "Clip":
        """Return the clip whose frames are nearest to these seconds."""
        return cls(source, round(start * rate) + 1, round(end * rate) + 1, rate=rate)

    @property
    def start(self) -> float:
        """Seconds from the take's first sample."""
        return (self.first - 1) / self.rate

    @property
    def end(self) -> float:
        return (self.last - 1) / self.rate

    @property
    def name(self) -> str:
        """Like `scene4_0025-0060_24fps_smile`, and safe as a file's name on any system."""
        frames = f"_{self.first:04}-{self.last:04}_{self.rate:.5g}fps"
        name = _plain(self.source, _NAME_BYTES - len(frames)) + frames
        tag = _plain(self.tags[0], _NAME_BYTES - len(name.encode()) - 1) if self.tags else ""
        return f"{name}_{tag}" if tag else name


@dataclass(frozen=True, eq=False)
class Library:
    """Takes by name, and the clips marked on them. A clip's take may be absent for now."""

    takes: Mapping[str, ControlCurves]
    clips: tuple[Clip, ...] = ()

    def curves(self, clip: Clip) -> ControlCurves:
        """Return the clip's part of its take, with time from zero."""
        return cut(self.take(clip.source), clip)

    def take(self, name: str) -> ControlCurves:
        if name not in self.takes:
            hint = did_you_mean(name, self.takes) or " Solve it, or give its folder."
            raise FacewrightError(f"The library has no take '{name}'.{hint}")
        return self.takes[name]

    def usable(self, clips: Iterable[Clip]) -> tuple[list[Clip], list[str]]:
        """Return the clips whose takes are here, and a warning about the others."""
        clips = list(clips)
        absent = sorted({clip.source for clip in clips if clip.source not in self.takes})
        present = [clip for clip in clips if clip.source in self.takes]
        if clips and not present:
            self.take(clips[0].source)  # says which take is missing
        warning = f"The clips of {listed(absent)} were left out, since their takes are not here."
        return present, [warning] if absent else []

    def marked(self) -> list[Clip]:
        """Return the clips that a person chose or, if there are none, each take whole."""
        chosen = [clip for clip in self.clips if not clip.automatic]
        return chosen or [whole(name, take) for name, take in self.takes.items()]

    def segments(self) -> list[ControlCurves]:
        """Return the curves of the `marked` clips, to train on."""
        return [self.curves(clip) for clip in self.marked()]


def cut(take: ControlCurves, clip: Clip) -> ControlCurves:
    """Keep the take's own samples, and interpolate only an end that falls between two."""
    origin = float(take.times[0])
    if clip.start > take.duration + 1 / clip.rate:
        raise FacewrightError(
            f"'{clip.source}' ends at frame {round(take.duration * clip.rate) + 1}, before the "
            f"clip that starts at {clip.first}. Change or remove the clip."
        )
    start, end = (origin + min(each, take.duration) for each in (clip.start, clip.end))
    low, high = np.searchsorted(take.times, [start + _SAME_TIME, end - _SAME_TIME])
    ends = [end] if end - start > _SAME_TIME else []
    times = np.concatenate([[start], take.times[low:high], ends])
    timecode = None if take.start_timecode is None else take.start_timecode + start
    return ControlCurves(take.names, times - start, values_at(take, times), timecode)


def values_at(take: ControlCurves, times: np.ndarray) -> np.ndarray:
    """Interpolate every control at once (F, C). Values hold past the take's ends."""
    places = np.interp(times, take.times, np.arange(len(take.times)))
    before = places.astype(int)
    values, following = (
        take.values[before],
        take.values[np.minimum(before + 1, len(take.times) - 1)],
    )
    share = (places - before).astype(np.result_type(values, np.float32))
    return np.asarray(values + share[:, None] * (following - values))


def whole(name: str, take: ControlCurves) -> Clip:
    rate = frame_rate(take)
    return Clip(name, 1, math.ceil(take.duration * rate - 0.01) + 1, rate=rate)


def frame_rate(take: ControlCurves) -> float:
    """Return the rate at which the take was shot, even if it dropped frames."""
    if take.duration <= 0:
        return USUAL_RATE
    steps = np.diff(take.times)
    usual = np.quantile(steps, 0.5, method="higher")
    rate = 1 / float(steps[np.abs(steps - usual) <= usual / 4].mean()) if usual else USUAL_RATE
    standard = min(round(rate), round(rate * 1.001) / 1.001, key=lambda each: abs(each - rate))
    return min(float(f"{standard if abs(standard / rate - 1) < 1e-3 else rate:.7g}"), MAX_RATE)


def parse_tags(texts: str | Iterable[str]) -> tuple[str, ...]:
    """Return the tags in text like `Smile, warm laugh`: lowercase, each once."""
    parts = (texts if isinstance(texts, str) else ",".join(texts)).split(",")
    return tuple(dict.fromkeys(filter(None, (" ".join(part.lower().split()) for part in parts))))


def _plain(text: str, most_bytes: int) -> str:
    plain = re.sub(r"[^\w-]+", "-", text).strip("-")
    return plain.encode()[: max(most_bytes, 0)].decode(errors="ignore")
