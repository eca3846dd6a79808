"""Search 30 hours of curves, against scikit-learn's brute-force neighbor search.

The hours are simulated: stretches of a real iPhone take, each retimed, with its own gain and drift
for every control. Queries come from another actor's take. scikit-learn is given the same single
precision frames, and for a motion its windows already laid out, a part at a time to fit in memory.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats, Ints
from ..core.motion.clips import Clip, Library, values_at
from ..core.motion.renaming import on_controls
from ..core.motion.search import APART, MOST_SAMPLES, RATE, MotionIndex
from ..core.rig.curves import ControlCurves
from ..formats.captured import read_capture
from .reference_data import DATA, SCAN_SESSION, UNSEEN_TAKE
from .timing import at_least, at_most

T = TypeVar("T")
TAKES, FRAMES, COUNT = 900, 3600, 10  # two minutes each
_PART = 30  # takes whose windows are laid out at once
_INTERACTIVE = 1.0  # seconds


def simulated_takes(real: ControlCurves) -> dict[str, ControlCurves]:
    random, times, takes = np.random.default_rng(0), np.arange(FRAMES) / RATE, {}
    for number in range(TAKES):
        clock = (
            random.uniform(0, real.duration) + random.uniform(0.7, 1.4) * times
        ) % real.duration
        gain, drift = (
            random.uniform(0.6, 1.2, len(real.names)),
            random.normal(0, 0.03, (2, len(real.names))),
        )
        values = gain * values_at(real, clock) + np.linspace(drift[0], drift[1], FRAMES)
        takes[str(number)] = ControlCurves(real.names, times, values.clip(0, 1).astype(np.float32))
    return takes


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    seconds = []
    for _ in range(repeats):
        began = time.process_time()
        answer = work()
        seconds.append(time.process_time() - began)
    return answer, min(seconds)


def peer_search(frames: Floats, query: Floats, offsets: Ints) -> tuple[list[int], Floats, float]:
    """Return the peer's best different moments as frames, their distances, and its seconds."""
    span, part = int(offsets[-1]), TAKES if len(offsets) == 1 else _PART
    apart, found, seconds = max(span, APART), list[tuple[float, int]](), 0.0
    for first in range(0, TAKES, part):
        starts = (
            np.arange(first, first + part)[:, None] * FRAMES + np.arange(FRAMES - span)
        ).ravel()
        windows = frames[starts[:, None] + offsets].reshape(len(starts), -1) if span else frames
        peer, row = NearestNeighbors(algorithm="brute").fit(windows), query.reshape(1, -1)
        # Timed for as many neighbors as we return, though it needs more for as many moments.
        seconds += timed(partial(peer.kneighbors, row, COUNT), 1 if span else 3)[1]
        distances, rows = peer.kneighbors(row, 2 * apart * COUNT)
        found += zip(distances[0] / np.sqrt(len(offsets)), starts[rows[0]].tolist(), strict=True)
    kept: dict[int, float] = {}
    for distance, start in sorted(found):
        is_new = all(abs(start - at) >= apart or start // FRAMES != at // FRAMES for at in kept)
        if len(kept) < COUNT and is_new:
            kept[start] = distance
    return list(kept), np.array([*kept.values()]), seconds


def main() -> int:
    real, other = (
        read_capture(DATA / "curves" / name).curves for name in (SCAN_SESSION, UNSEEN_TAKE)
    )
    takes, met = simulated_takes(real), []
    actor = Library({"actor": other})
    with threadpool_limits(1):
        index, seconds = timed(lambda: MotionIndex.of(takes, real.names))
        print(f"{TAKES * FRAMES / RATE / 3600:g} hours, indexed in {seconds:.1f} s")
        frames = np.concatenate([takes.pop(name).values for name in list(takes)])
        for label, clip in (
            ("A smile's pose", Clip("actor", 415, 415)),
            ("A pose near rest", Clip("actor", 30, 30)),
            ("A motion of one second", Clip("actor", 400, 430)),
        ):
            like, span = actor.curves(clip), clip.last - clip.first
            offsets = np.linspace(0, span, min(span + 1, MOST_SAMPLES)).round().astype(int)
            query = values_at(on_controls(like, real.names), offsets / RATE).astype(np.float32)
            matches, ours = timed(partial(index.nearest, like, COUNT), 3)
            starts, distances, theirs = peer_search(frames, query, offsets)
            mine = [int(match.clip.source) * FRAMES + match.clip.first - 1 for match in matches]
            print(f"{label}: {1000 * ours:.0f} ms; scikit-learn {1000 * theirs:.0f} ms")
            met += [
                at_most("seconds a search", ours, _INTERACTIVE),
                at_least("speed over scikit-learn's", theirs / ours, 1),
                at_least("results that are the same", sum(np.equal(mine, starts)), COUNT),
                at_most(
                    "largest difference in distance",
                    np.abs(distances - [m.distance for m in matches]).max(),
                    1e-4,
                ),
            ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
