"""Arrays of vectors, whose coordinates are along the last axis."""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints


def dot(first: Floats, second: Floats) -> Any:
    return np.einsum("...d,...d->...", first, second)


def length(vectors: Floats) -> Any:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Any:
    """Return the vectors at length one. Zero stays zero."""
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def farthest_first(points: Floats, count: int, first: int = 0) -> Ints:
    """Return up to `count` distinct points (N, D), each the farthest from those before it."""
    chosen, squares = [first], np.full(len(points), np.inf)
    while len(chosen) < count:
        offsets = points - points[chosen[-1]]
        squares = np.minimum(squares, dot(offsets, offsets))
        if not squares.any():
            break
        chosen.append(int(squares.argmax()))
    return np.array(chosen)
