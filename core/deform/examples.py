"""Picking the frames of a long mesh sequence that make the best examples."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths
from .settings import MOST_EXAMPLES

_SKETCH = 768  # numbers kept of each frame
_CANDIDATES = 3000  # frames kept at once
_BLOCK = 64
_SAME = 2e-5  # meters, root mean square: a frame this well explained adds nothing
_CURVATURE = 0.15  # how much plain distance counts beside what no blend of the picks explains


def pick_examples(frames: Floats | Iterable[Floats], neutral: Floats, count: int = 60) -> Ints:
    """Return the indices of up to `count` stabilized frames, the most useful first.

    `frames` is (F, V, 3), or blocks of that kind in order; memory does not grow with F. Each
    pick is the frame that the neutral (V, 3) and the earlier picks explain worst.
    """
    if not 1 <= count <= MOST_EXAMPLES:
        raise FacewrightError(f"Choose from 1 to {MOST_EXAMPLES} examples, not {count}.")
    # Adding coordinates into buckets with random signs keeps distances and ignores no vertex.
    random = np.random.default_rng(0)
    buckets = random.permutation(neutral.size) % _SKETCH
    signs = random.choice([-1.0, 1.0], neutral.size) / np.sqrt(len(neutral))
    sketch = csr_matrix((signs, (buckets, np.arange(neutral.size))), (_SKETCH, neutral.size))
    indices, kept, seen, waiting = np.zeros(0, int), [np.zeros((0, _SKETCH))], 0, 0
    for given in [frames] if isinstance(frames, np.ndarray) else frames:
        for start in range(0, len(given), _BLOCK):
            block = np.asarray(given[start : start + _BLOCK])
            _check(block, neutral, seen)
            kept.append((sketch @ (block - neutral).reshape(len(block), -1).T).T)
            indices = np.r_[indices, seen + np.arange(len(block))]
            seen, waiting = seen + len(block), waiting + len(block)
            if waiting >= _CANDIDATES:
                sketches = np.vstack(kept)
                best = _greedy(sketches, min(4 * count, MOST_EXAMPLES))
                indices, kept, waiting = indices[best], [sketches[best]], 0
    picked: Ints = indices[_greedy(np.vstack(kept), count)]
    if not len(picked):
        raise FacewrightError("No frame differs from the neutral, so there is nothing to pick.")
    return picked


def _check(block: Floats, neutral: Floats, first: int) -> None:
    if block.shape[1:] != neutral.shape:
        raise FacewrightError(
            f"Frame {first} does not have the neutral's {len(neutral):,} vertices. "
            "Register the sequence to the neutral first."
        )
    finite = np.isfinite(squared_lengths(block)).all(axis=1)
    if not finite.all():
        raise FacewrightError(
            f"Frame {first + finite.argmin()} has vertices with no finite position. Repair it."
        )


def _greedy(sketches: Floats, count: int) -> Ints:
    """Pivoted Cholesky under a linear kernel plus a distance kernel, as the deformer has."""
    norms = np.einsum("fk,fk->f", sketches, sketches)
    lengths = np.sqrt(norms)
    rough = _CURVATURE**2 * lengths.max(initial=0)
    unexplained = norms + 2 * rough * lengths
    nearest = lengths.copy()
    factors = np.zeros((min(count, len(sketches)), len(sketches)))
    picks: list[int] = []
    for step in range(len(factors)):
        pick = int(np.where(nearest > _SAME, unexplained, -1).argmax())
        if nearest[pick] <= _SAME:
            break
        products = sketches @ sketches[pick]
        apart = np.sqrt(np.maximum(norms + norms[pick] - 2 * products, 0))
        column = products + rough * (lengths + lengths[pick] - apart)
        column -= factors[:step, pick] @ factors[:step]
        factors[step] = column / np.sqrt(max(unexplained[pick], 1e-30))
        unexplained -= np.square(factors[step])
        nearest = np.minimum(nearest, apart)
        picks.append(pick)
    return np.array(picks, int)
