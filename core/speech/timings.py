"""When each sound of a line of speech is made."""

from dataclasses import dataclass, field
from typing import NamedTuple

SILENCE = "SIL"


class Phone(NamedTuple):
    """One sound, in seconds from the audio's time zero."""

    name: str  # ARPAbet without stress, or `SILENCE`
    start: float
    end: float


class Word(NamedTuple):
    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Timings:
    """Phones in order of time. A gap between two of them is silence."""

    phones: tuple[Phone, ...]
    words: tuple[Word, ...] = ()
    warnings: tuple[str, ...] = field(default=(), compare=False)  # from reading or recognizing
    sound_file: str = field(default="", compare=False)  # as a file of timings names it

    @property
    def duration(self) -> float:
        """Seconds from time zero to the end of the last phone."""
        return max((phone.end for phone in self.phones), default=0.0)
