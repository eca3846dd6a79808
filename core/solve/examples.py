"""Frames that an animator corrected. This module imports no SciPy, so panels may use it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..arrays import Floats
from ..errors import FacewrightError

MAX_EXAMPLES = 1000
REACHES = (0.1, 3.0)
_SAME_MOMENT = 1e-3  # seconds


@dataclass(frozen=True)
class Wanted:
    """What the animator wants of one control."""

    value: float
    layered: float = 0.0  # how much of the value came from layers over the take
    signature: tuple[float, ...] = ()  # of the control's shape, to know it under another name


@dataclass(frozen=True, eq=False)
class Example:
    """The actor's pose at a corrected frame, and the controls wanted for it.

    It holds nothing of the binding or the settings, so it outlives both.
    """

    take: str
    time: float  # seconds from the take's first sample
    markers: tuple[str, ...]
    rest: Floats  # (M, 3): the actor's neutral in meters, in any axes
    motion: Floats  # (M, 3): the stabilized markers' travel from there
    controls: Mapping[str, Wanted]
    reach: float = 1.0  # times the automatic one
    muted: bool = False

    def __post_init__(self) -> None:
        if not REACHES[0] <= self.reach <= REACHES[1]:
            raise FacewrightError(
                f"An example's reach must be from {REACHES[0]:g} to {REACHES[1]:g}, "
                f"not {self.reach:g}."
            )

    @property
    def label(self) -> str:
        return f"'{self.take}' at {self.time:.2f} s"

    def is_at(self, take: str, time: float) -> bool:
        return self.take == take and abs(self.time - time) < _SAME_MOMENT


def joined_examples(old: Iterable[Example], new: Iterable[Example]) -> tuple[Example, ...]:
    """Return both, each new example in the place of any old one of the same frame."""
    joined = list(old)
    for example in new:
        same = (at for at, each in enumerate(joined) if each.is_at(example.take, example.time))
        place = next(same, len(joined))
        joined[place : place + 1] = [example]
        if len(joined) > MAX_EXAMPLES:
            raise FacewrightError(
                f"That makes more than {MAX_EXAMPLES:,} examples, the limit. Remove some."
            )
    return tuple(joined)
