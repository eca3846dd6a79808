"""Names that fit Blender's limits and are not yet taken."""

from collections.abc import Container
from itertools import chain, count


def clipped(name: str, most: int) -> str:
    """Return the start of the name that fits in this many bytes."""
    return name.encode()[:most].decode(errors="ignore")


def numbered(name: str, taken: Container[str], stem: str = "") -> str:
    """Return "name", or else "name 2" and so on, on a shorter stem if one is given."""
    names = chain([name], (f"{stem or name} {number}" for number in count(2)))
    return next(each for each in names if each not in taken)


def suffixed(name: str, taken: Container[str]) -> str:
    """Return "name", or else "name.001" and so on, as Blender does."""
    names = chain([name], (f"{name}.{number:03}" for number in count(1)))
    return next(each for each in names if each not in taken)
