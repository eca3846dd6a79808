"""Steps, stretches and interpolation of values that are sampled along their first axis."""

import numpy as np

from .arrays import Bools, Floats, Ints


def eased(shares: Floats) -> Floats:
    """Return shares from 0 to 1 that start and end at rest."""
    return shares * shares * (3 - 2 * shares)


def smoothstep(start: float, end: float, values: Floats) -> Floats:
    """Return 0 up to `start` and 1 from `end`, with no corner between. Either may be the larger."""
    return eased(np.clip((values - start) / (end - start), 0, 1))


def run_edges(flags: Bools) -> tuple[Ints, Ints]:
    """Return the first frame of each stretch of true flags (F,), and the frame after its last."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def runs(flags: Bools) -> list[slice]:
    """Return the stretches of true flags (F,)."""
    starts, stops = run_edges(flags)
    return list(map(slice, starts.tolist(), stops.tolist()))


def interpolated(at: Floats | Ints, times: Floats | Ints, rows: Floats) -> Floats:
    """Return the rows (F, ...) at other times, along straight lines. They hold past the ends."""
    columns = [np.interp(at, times, column) for column in rows.reshape(len(rows), -1).T]
    return np.column_stack(columns).reshape(len(at), *rows.shape[1:])
