"""Find bones and weights together: add bones where they save most, and alternate the two solves.

The search runs on a sample of the vertices. All of them join in only for the last rounds.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...arrays import Floats, Ints
from ...progress import Progress, Steps, portion
from .skin_bones import BoneSolver, moments_of, separate_fits, skin_matrix
from .skin_settings import SkinSettings
from .skin_weights import Influences, Paths, WeightSolver

_SAMPLE = 2000  # vertices, and this many more for each bone:
_SAMPLE_PER_BONE = 30
_GROWTH = 1.4
_PROPOSALS = 24  # the least that are tried at each growth
_ROUNDS_GROWING, _ROUNDS_SAMPLE, _ROUNDS_ALL = 5, 25, 8
_MOMENTUM = 0.8
_BONE_STEPS = 3
_SMOOTHING = 0.8  # how much of its neighbors' error a vertex aims to share
_WORTHLESS = 1e-9  # a new bone must save this share of all the motion


def fit_steps(paths: Paths, around: Any, settings: SkinSettings, held: bool) -> Steps[Influences]:
    """Return rounded influences. If `held`, the first bone is one that never moves.

    `around` is the sparse (V, V) that averages each vertex's neighbors.
    """
    random = np.random.default_rng(0)
    size = _SAMPLE + _SAMPLE_PER_BONE * settings.bones
    chosen = np.sort(random.permutation(len(paths.points))[:size])
    # Lips touch at rest, so neighbors are vertices that also move alike.
    travel = paths.modes[:, :, :3].reshape(len(paths.points), -1) / np.sqrt(paths.mix.shape[1])
    places = np.column_stack([paths.points[:, :3], 4 * travel])
    tree = cKDTree(places[chosen])

    fit = _Fit(paths[chosen], settings.influences, held)
    while fit.count < settings.bones:
        yield Progress(0.4 * fit.count / settings.bones, "Placing bones")
        wanted = min(int(np.ceil(fit.count * _GROWTH)), settings.bones)
        if not fit.grow(wanted - fit.count, tree, random):
            break
        yield from portion(fit.alternate(_ROUNDS_GROWING), *[0.4 * fit.count / settings.bones] * 2)
    yield from portion(fit.alternate(_ROUNDS_SAMPLE), 0.4, 0.65)
    fit.extend(paths, around, tree.query(places)[1])
    yield from portion(fit.alternate(_ROUNDS_ALL), 0.65, 0.95)
    total = 2**settings.weight_bits - 1
    for _ in range(2):
        yield Progress(0.95, "Rounding weights")
        solver = WeightSolver(fit.motions, paths.mix)
        fit.influences = solver.rounded(fit.aims(fit.motions), fit.influences, total)
        fit.move_bones()
    return fit.influences


class _Fit:
    def __init__(self, paths: Paths, limit: int, held: bool) -> None:
        self.paths, self.limit, self.held = paths, limit, held
        self._around: Any = None
        shape = len(paths.points), 1
        self.influences = Influences(np.zeros(shape, int), np.ones(shape))
        self.motions: Floats = np.zeros((3, 4, 1, paths.mix.shape[1]))
        if not held:
            self.motions = self._rigid_fits(np.arange(len(paths.points))[None])

    @property
    def count(self) -> int:
        return int(self.motions.shape[2])

    def alternate(self, rounds: int) -> Steps[None]:
        previous = self.motions
        for done in range(rounds):
            # Alternation creeps, so the weights aim at where the bones are heading.
            ahead = self.motions + _MOMENTUM * (done < rounds - 1) * (self.motions - previous)
            previous = self.motions
            self._weigh(ahead)
            self.move_bones()
            yield Progress((done + 1) / rounds, "Fitting bones and weights")

    def move_bones(self) -> None:
        skin = skin_matrix(self.paths.points, *self.influences, self.count)
        moments = moments_of(skin, self.paths.modes) @ self.paths.mix
        self.motions = BoneSolver(skin, self.held).refine(self.motions, moments, _BONE_STEPS)

    def extend(self, paths: Paths, around: Any, nearest: Ints) -> None:
        """Go on with more vertices, each starting from the influences of a present one."""
        self.paths = paths
        self.influences = Influences(
            self.influences.bones[nearest], self.influences.weights[nearest]
        )
        self._weigh(self.motions)
        self._around = around

    def grow(self, wanted: int, tree: cKDTree, random: np.random.Generator) -> bool:
        """Add the best of some bones that follow badly fitted patches. False if none helps."""
        paths = self.paths
        errors = WeightSolver(self.motions, paths.mix).gains(paths, self.influences)[0] + 1e-30
        seeds = random.choice(len(errors), max(_PROPOSALS, 3 * wanted), p=errors / errors.sum())
        reach = int(np.clip(len(errors) // (4 * (self.count + wanted)), 4, 40))
        patches = tree.query(tree.data[seeds], min(reach, len(errors)))[1].reshape(len(seeds), -1)
        motions = np.concatenate([self.motions, self._rigid_fits(patches)], axis=2)
        gains = WeightSolver(motions, paths.mix).gains(paths, self.influences)[1][:, self.count :]
        kept, least = list(range(self.count)), _WORTHLESS * (paths.modes**2).sum()
        for _ in range(wanted):
            gains = np.maximum(gains, 0)
            best = int(gains.sum(axis=0).argmax())
            if gains[:, best].sum() <= least:
                break
            kept.append(self.count + best)
            gains = gains - gains[:, [best]]
        grew, self.motions = len(kept) > self.count, motions[:, :, kept]
        return grew

    def _weigh(self, motions: Floats) -> None:
        solver = WeightSolver(motions, self.paths.mix)
        self.influences = solver.improve(self.aims(motions), self.influences, self.limit)

    def aims(self, motions: Floats) -> Paths:
        """Return the paths, moved toward the neighbors' errors: uneven error shows as creases."""
        paths = self.paths
        if self._around is None:
            return paths
        skin = skin_matrix(paths.points, *self.influences, self.count)
        modes = (motions @ paths.mix.T).transpose(1, 2, 0, 3).reshape(4 * self.count, -1)
        errors = skin @ modes - paths.modes.reshape(len(paths.points), -1)
        shift = (_SMOOTHING * self._around) @ errors
        return replace(paths, modes=paths.modes + shift.reshape(paths.modes.shape))

    def _rigid_fits(self, patches: Ints) -> Floats:
        """Return the motion of a bone for each row of vertices."""
        members, count = self.paths[patches.ravel()], len(patches)
        bones = np.repeat(np.arange(count), patches.shape[1])[:, None]
        skin = skin_matrix(members.points, bones, np.ones(bones.shape), count)
        return separate_fits(members.points, skin, moments_of(skin, members.modes) @ members.mix)
