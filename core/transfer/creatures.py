"""Map an actor's take onto any rig through a few paired poses.

Each frame is written as a non-negative blend of the main pairs, and the creature takes the same
blend, so independent motions add and motion that no pair shows is dropped. A pair that is itself
such a blend, an in-between or a combination, adds a pose-space correction that watches only the
main pairs it is made of.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import nnls

from ..arrays import Floats, Ints
from ..deform.rbf_fitting import fit_pose_space
from ..errors import FacewrightError
from ..rig.curves import ControlCurves
from ..rig.name_matching import listed, match_names
from .creatures_pairs import MAX_PAIRS, CreaturePairs

_SAME_POSE = 0.02  # in slider units, on every channel
_BLEND_MISS = 0.35  # a pair is a blend of others if they explain all but this share of it
_INGREDIENT = 0.25  # of a blend's strongest part
_OVERSHOOT = 0.5  # how far past a pair the creature can follow an actor who goes further
_RIDGE = 1e-6  # settles blends of opposite poses


def map_take(pairs: CreaturePairs, take: ControlCurves) -> ControlCurves:
    """Return the curves of every creature channel that some pair moves."""
    mapping = CreatureMap(pairs)
    values = mapping(mapping.actor_values(take)[0])
    return ControlCurves(mapping.creature_names, take.times, values, take.start_timecode)


class CreatureMap:
    """Turns actor values (F, A) into creature values (F, K). Refuses contradictory pairs."""

    def __init__(self, pairs: CreaturePairs) -> None:
        if not 0 < len(pairs.pairs) <= MAX_PAIRS:
            raise FacewrightError(
                f"There are {len(pairs.pairs)} pairs of poses. Pair from 1 to {MAX_PAIRS}."
            )
        self.actor_names, self._actor_rest, actor = _offsets(
            pairs.rest.actor, [pair.actor for pair in pairs.pairs]
        )
        self.creature_names, self._creature_rest, creature = _offsets(
            pairs.rest.creature, [pair.creature for pair in pairs.pairs]
        )
        names = [pair.name for pair in pairs.pairs]
        _check_distinct(names, actor)
        # A real pose has a little of everything. A channel counts as much as it leads some pair.
        self._salience = (np.abs(actor) / np.abs(actor).max(axis=1, keepdims=True)).max(axis=0)
        poses = actor * self._salience
        main = _main_pairs(poses)
        self._main_poses, self._main_motion = poses[main], creature[main]

        amounts = _saturated(_blend(self._main_poses, poses))
        own = np.eye(len(poses))[:, main]
        blends = np.flatnonzero(np.abs(amounts - own).max(axis=1) > 1e-4)
        self._corrections = [_Correction(amounts, index) for index in blends]
        missing = creature - amounts @ self._main_motion
        self._fixes = np.linalg.lstsq(self._reach(amounts)[blends], missing[blends], rcond=1e-6)[0]
        left = np.abs(missing - self._reach(amounts) @ self._fixes)
        wrong = (left > 1e-3 * np.abs(creature).max(axis=0)).any(axis=1)
        if wrong.any():
            raise FacewrightError(
                f"The actor's poses in {listed([names[i] for i in np.flatnonzero(wrong)])} cannot "
                "be told from blends of the other pairs. Remove one, or choose a clearer frame."
            )
        unlimited = (-np.inf, np.inf)
        ends = np.array([pairs.limits.get(n, unlimited) for n in self.creature_names])
        self._low, self._high = ends.reshape(-1, 2).T

    def __call__(self, actor: Floats) -> Floats:
        amounts = _saturated(_blend(self._main_poses, (actor - self._actor_rest) * self._salience))
        motion = amounts @ self._main_motion + self._reach(amounts) @ self._fixes
        values: Floats = np.clip(self._creature_rest + motion, self._low, self._high)
        return values

    def actor_values(self, take: ControlCurves) -> tuple[Floats, tuple[str, ...]]:
        """Return the take (F, A) under the pairs' names, and warnings. What it lacks rests."""
        if not self.creature_names:
            raise FacewrightError("The creature is at rest in every pair. Pose it, then pair it.")
        if not np.isfinite(take.values).all():
            raise FacewrightError("The take has values that are not numbers. Export it again.")
        weights = match_names(take.names, self.actor_names).weights
        found = weights.any(axis=0)
        absent = [self.actor_names[i] for i in np.flatnonzero(~found & (self._salience > 0.5))]
        if not found.any():
            raise FacewrightError(
                f"The take has none of the actor's channels in the pairs ({listed(absent)}). "
                "Use a take of the face that the pairs were made with."
            )
        warnings = (f"The take has no {listed(absent)}, which the pairs use.",) if absent else ()
        return np.where(found, take.values @ weights, self._actor_rest), warnings

    def _reach(self, amounts: Floats) -> Floats:
        columns = [correction.weight(amounts) for correction in self._corrections]
        return np.array(columns).reshape(len(columns), len(amounts)).T


class _Correction:
    """A weight that is 1 at one blended pair, and 0 without any one of its ingredients."""

    def __init__(self, amounts: Floats, index: int) -> None:
        self._watched = np.flatnonzero(amounts[index] >= _INGREDIENT * amounts[index].max())
        self._own = np.maximum(amounts[index, self._watched], 1e-9)
        # Pairs with other ingredients are left out: they must not shape this correction.
        inside = amounts[:, self._watched]
        strong = amounts >= _INGREDIENT * amounts.max(axis=1, keepdims=True)
        related = ~np.delete(strong, self._watched, axis=1).any(axis=1)
        poses = np.vstack([np.zeros_like(self._own), self._own, inside[related]])
        first = (np.abs(poses[:, None] - poses).max(axis=2) < 1e-4).argmax(axis=1)
        count = len(self._watched)
        self._space = fit_pose_space(
            poses,
            columns=np.arange(count)[None],
            scales=np.ones((1, count)),
            shared=np.zeros(count),
            grams=np.eye(len(poses))[None],
            twins=first,
            normalize=False,
            solid=np.array([0]),
        )

    def weight(self, amounts: Floats) -> Floats:
        inputs = amounts[:, self._watched]
        weight: Floats = self._space.weights(inputs)[:, 0, 0]
        if len(self._watched) > 1:
            present = np.minimum(inputs / self._own, 1)
            weight = weight * (present * (2 - present)).prod(axis=1)
        return weight


def _offsets(
    rest: Mapping[str, float], poses: Sequence[Mapping[str, float]]
) -> tuple[tuple[str, ...], Floats, Floats]:
    """Return the channels that move, their rest (N,), and each pose's offsets (P, N) from it."""
    moved = (name for pose in poses for name, value in pose.items() if value != rest.get(name, 0))
    names = tuple(dict.fromkeys(moved))
    still = np.array([rest.get(name, 0.0) for name in names], float)
    values = np.array([[pose.get(name, rest.get(name, 0.0)) for name in names] for pose in poses])
    if not (np.isfinite(values).all() and np.isfinite(still).all()):
        raise FacewrightError("A pair has a value that is not a number. Pair that pose again.")
    return names, still, values - still


def _check_distinct(names: Sequence[str], actor: Floats) -> None:
    for name, pose in zip(names, actor, strict=True):
        if np.abs(pose).max(initial=0) < _SAME_POSE:
            raise FacewrightError(
                f"The actor is at rest in '{name}'. Choose a frame with an expression, or set "
                "this pose as the rest."
            )
    for first, second in combinations(range(len(names)), 2):
        if np.abs(actor[first] - actor[second]).max() < _SAME_POSE:
            raise FacewrightError(
                f"The actor has the same pose in '{names[first]}' and '{names[second]}'. "
                "Remove one, or choose another frame."
            )


def _blend(poses: Floats, targets: Floats) -> Floats:
    """Return the amounts (F, P), none negative, of poses (P, A) that best make targets (F, A)."""
    ridge = _RIDGE * np.diag(np.linalg.norm(poses, axis=1))
    basis, triangle = np.linalg.qr(np.vstack([poses.T, ridge]))
    rows = targets @ basis[: poses.shape[1]]
    amounts = [nnls(triangle, row, maxiter=100 * len(poses))[0] for row in rows]
    return np.array(amounts).reshape(len(targets), len(poses))


def _saturated(amounts: Floats) -> Floats:
    return np.where(amounts > 1, 1 + _OVERSHOOT * np.tanh((amounts - 1) / _OVERSHOOT), amounts)


def _main_pairs(poses: Floats) -> Ints:
    """Return the pairs that are not blends of others. Of two strengths, the greater is main."""
    sizes = np.linalg.norm(poses, axis=1)
    main = np.ones(len(poses), bool)
    for index in np.argsort(sizes, kind="stable"):
        main[index] = False
        if main.any():
            made = _blend(poses[main], poses[~main]) @ poses[main]
            misses = np.linalg.norm(made - poses[~main], axis=1)
            # What the blends drop must not be what tells a pair from its neighbors.
            seen = poses.copy()
            seen[~main] = made
            gaps = np.linalg.norm(made[:, None] - seen, axis=2)
            gaps[np.arange(len(made)), np.flatnonzero(~main)] = np.inf
            if (misses <= np.minimum(_BLEND_MISS * sizes[~main], gaps.min(axis=1))).all():
                continue
        main[index] = True
    return np.flatnonzero(main)
