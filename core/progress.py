"""Long work as generators, so that Blender can show progress and cancel without threads."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar

T = TypeVar("T")


class Progress(NamedTuple):
    """How far the work is, from 0 to 1, and what it is doing."""

    fraction: float
    label: str


Steps: TypeAlias = Generator[Progress, None, T]


def finish(steps: Steps[T]) -> T:
    """Run the work to its end and return its result."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result


def portion(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """Run the work as the part of a larger job that lies between two fractions."""
    while True:
        try:
            fraction, label = next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result
        yield Progress(start + fraction * (end - start), label)
