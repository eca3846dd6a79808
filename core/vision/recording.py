"""The frames of several cameras, side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..errors import FacewrightError
from .frame import Image


@dataclass(frozen=True, eq=False)
class Recording:
    """Synchronized gray footage, decoded as it is asked for."""

    name: str
    frame_count: int
    rate: float
    read: Callable[[range], Iterator[Sequence[Image]]]  # one picture for each camera

    def frame(self, index: int) -> Sequence[Image]:
        self.check(index)
        return next(self.read(range(index, index + 1)))

    def check(self, index: int) -> None:
        if not 0 <= index < self.frame_count:
            raise FacewrightError(
                f"'{self.name}' has no frame {index}: its frames run from 0 to "
                f"{self.frame_count - 1}."
            )
