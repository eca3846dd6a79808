"""Iterating on cache-sized blocks of frames until each frame has settled."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError

# Arrays whose last axis is the frame, so that each variable's values are contiguous.
Block: TypeAlias = dict[str, NDArray[Any]]

_CACHE_LINE = 64  # bytes
_LANES = 16  # frames to a cache line
_WORTH_DROPPING = 0.12  # dropping frames copies every array, so wait for this share
_WORTH_CARRYING = 0.25  # fewer frames than this share of a block join the next one


def frame_runs(frames: int, size: int) -> list[slice]:
    """Return runs of about this size that cover all frames."""
    size = max(size // _LANES, 1) * _LANES
    return [slice(first, min(first + size, frames)) for first in range(0, frames, size)]


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return an empty array that starts on a cache line, which speeds up products by half."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def columns(values: Floats, run: slice, dtype: DTypeLike) -> Floats:
    """Return a run of (F, C) values, or shared (C,) ones, as a new (C, frames) array."""
    block = aligned((values.shape[-1], run.stop - run.start), dtype)
    with np.errstate(over="ignore"):  # a cost or bound too large for float32 acts as infinite
        block[:] = values[run].T if values.ndim == 2 else values[:, None]
    return block


def require_finite(values: Floats) -> None:
    """Refuse what came from targets with gaps, on which no iteration would settle."""
    if not np.isfinite(values).all():
        raise FacewrightError("The motion to solve has missing samples. Fill its gaps first.")


def _packed(block: Block, indices: Ints) -> Block:
    """Return those frames, the last one repeated so that every row fills whole cache lines."""
    indices = np.concatenate([indices, indices[-1:].repeat(-len(indices) % _LANES)])
    return {
        name: values.take(
            indices, -1, aligned((*values.shape[:-1], len(indices)), values.dtype), "clip"
        )
        for name, values in block.items()
    }


def _joined(first: Block, second: Block) -> Block:
    frames = len(first["frame"]) + len(second["frame"])
    return {
        name: np.concatenate(
            [values, second[name]], -1, aligned((*values.shape[:-1], frames), values.dtype)
        )
        for name, values in first.items()
    }


def settle(
    runs: list[slice],
    begin: Callable[[slice], Block],
    advance: Callable[[Block], Bools],
    rounds: int,
    out: Floats,
) -> Iterator[Block]:
    """Advance every frame until it settles, and write its "solution" to its row of `out`.

    `begin` makes a run's block. `advance` does one round in place and says which frames have
    settled. Frames that have not after `rounds` are written too, and yielded with their numbers
    as "frame".
    """
    carried: Block = {}
    for run in runs:
        size = run.stop - run.start
        block = begin(run) | {"frame": np.arange(run.start, run.stop), "age": np.zeros(size, int)}
        if size % _LANES:
            block = _packed(block, np.arange(size))
        if carried:
            block = _joined(block, carried)
        carry_limit = 0 if run is runs[-1] else _WORTH_CARRYING * size
        while len(block["frame"]) > carry_limit:
            settled = advance(block)
            block["age"] += 1
            leaving = settled | (block["age"] >= rounds)
            if leaving.mean() < _WORTH_DROPPING and block["age"].max() < rounds:
                continue
            out[block["frame"]] = block["solution"].T
            if len(slow := np.flatnonzero(leaving & ~settled)):
                slow = slow[np.unique(block["frame"][slow], return_index=True)[1]]
                yield {name: values[..., slow] for name, values in block.items()}
            block = _packed(block, np.flatnonzero(~leaving))
        carried = block if len(block["frame"]) else {}
