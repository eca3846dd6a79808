"""Rows of numbers as text. Python's own formatting would take longer than the solve."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Floats


def format_rows(columns: Sequence[tuple[Floats, int]], separator: str) -> str:
    """Return lines of text for groups of columns (N, K), each with its count of decimals.

    Trailing zeros are left off, and a value that is not finite leaves its cell empty.
    """
    rows = np.hstack([_characters(values, decimals, separator) for values, decimals in columns])
    rows[:, -1] = ord("\n")
    return rows.tobytes().translate(None, b"\0").decode("ascii")


def _characters(values: Floats, decimals: int, separator: str) -> NDArray[np.uint8]:
    """Return fixed-width cells, row by row, with a zero byte wherever nothing is printed."""
    flat = values.astype(np.float64).ravel()
    finite = np.isfinite(flat)
    scaled = np.rint(np.abs(np.where(finite, flat, 0)) * 10.0**decimals)
    largest = int(scaled.max(initial=0))
    whole = max(len(str(largest)) - decimals, 1)
    rest = scaled.astype(np.uint32 if largest < 2**32 else np.uint64)
    cells = np.zeros((whole + decimals + 3, len(flat)), np.uint8)  # sign, point and separator too
    cells[0] = ((flat < 0) & (rest > 0)) * np.uint8(ord("-"))
    shown = np.zeros(len(flat), bool)
    for place in range(decimals + whole):  # from the last digit
        higher = rest // 10
        digit = (rest - higher * 10).astype(np.uint8)
        if place < decimals:
            shown |= digit > 0
        elif place == decimals:
            cells[whole + 1] = shown * np.uint8(ord("."))
            shown = finite
        else:
            shown = rest > 0
        cells[-2 - place - (place >= decimals)] = (digit + np.uint8(ord("0"))) * shown
        rest = higher
    cells[-1] = ord(separator)
    return cells.T.reshape(len(values), -1)
