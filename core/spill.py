"""Arrays as long as a take, which may be kept out of memory.

Code that makes one asks `long_array` for it and goes through it by `blocks_of`. By default these
are plain arrays and slices; inside `spilling`, the array is in a file and only one block of it
is in memory at a time.
"""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import prod
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import DTypeLike, NDArray

_BLOCK_BYTES = 4_000_000
_SMALLEST_SPILLED = 8_000_000  # bytes


class Spill(mmap.mmap):
    """A shared mapping of a file: its pages can leave memory at any time, and nothing is lost."""


_make_spill: ContextVar[Callable[[int], Spill] | None] = ContextVar("make_spill", default=None)
_spills: WeakValueDictionary[int, Spill] = WeakValueDictionary()


@contextmanager
def spilling(make_spill: Callable[[int], Spill]) -> Iterator[None]:
    """Keep long arrays that are made meanwhile in what `make_spill(size)` returns."""
    token = _make_spill.set(make_spill)
    try:
        yield
    finally:
        _make_spill.reset(token)


def long_array(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an array to be filled, as `np.empty` does."""
    size, make_spill = prod(shape) * np.dtype(dtype).itemsize, _make_spill.get()
    if make_spill is None or size < _SMALLEST_SPILLED:
        return np.empty(shape, dtype)
    spill = make_spill(size)
    _spills[id(spill)] = spill
    return np.ndarray(shape, dtype, spill)


def release(*arrays: NDArray[Any]) -> None:
    """Let these spilled arrays, or else all of them, leave memory until next used.

    Windows has no such call, and takes the pages back when it needs them.
    """
    owner: object
    for owner in arrays or [each() for each in _spills.valuerefs()]:
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, Spill) and hasattr(mmap, "MADV_DONTNEED"):
            owner.madvise(mmap.MADV_DONTNEED)


def blocks_of(*arrays: NDArray[Any], rows: int | None = None) -> Iterator[slice]:
    """Yield slices that cover the arrays' rows, releasing the arrays after each."""
    count = len(arrays[0])
    rows = rows or max(_BLOCK_BYTES * count // max(*(each.nbytes for each in arrays), 1), 1)
    for first in range(0, count, rows):
        yield slice(first, min(first + rows, count))
        release(*arrays)


def rows_of(array: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Return `array[rows]`. Reading one row of a spilled array brings in megabytes around it."""
    picked = np.empty((len(rows), *array.shape[1:]), array.dtype)
    for block in blocks_of(picked, array, rows=16):
        picked[block] = array[rows[block]]
    return picked
