"""ADMM for a block of bounded quadratic problems, at one matrix product an iteration.

Arrays have a row for each variable and a column for each frame. The iteration's whole state is
one array: the solution plus its multipliers over the penalty.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..arrays import Floats
from ..products import product
from .frame_blocks import aligned

# A penalty of hessian[i, i] suits a variable whose neighbors are held at bounds, and one of
# 1 / inverse[i, i] a variable whose neighbors are free. No one penalty suits all frames, so a
# sweep runs through weighted geometric means of the two: (the first's share, a factor).
Penalties: TypeAlias = tuple[tuple[float, float], ...]
FIRM_TO_SOFT: Penalties = ((0.7, 1.0), (0.4, 0.7), (0.1, 0.7))
_LARGEST_SHRINK = 1e20
_AVERAGED_EVERY = 6  # steps of a warm-up, to remove their oscillation


@dataclass(frozen=True, eq=False)
class Box:
    """A block's bounds, and its cost and damping over the penalty. Each is (C, F)."""

    lower: Floats
    upper: Floats
    shrink: Floats | None
    signed: bool  # whether any lower bound is negative
    damping: Floats | None = None  # each frame's own addition to the Hessian's diagonal

    @cached_property
    def _grow(self) -> Floats | None:
        return -self.shrink if self.signed and self.shrink is not None else None

    @cached_property
    def _gain(self) -> Floats | None:
        return None if self.damping is None else 1 / (1 + self.damping)

    def scaled(self, factor: Floats) -> "Box":
        """Return the box with its cost and damping multiplied."""
        shrink = None if self.shrink is None else self.shrink * factor
        damping = None if self.damping is None else self.damping * factor
        return Box(self.lower, self.upper, shrink, self.signed, damping)

    def project(self, state: Floats, out: Floats | None = None) -> Floats:
        """Return the solution that a state stands for."""
        shift = self.shrink
        if shift is not None:
            if self._grow is not None:
                shift = np.maximum(np.minimum(state, shift, out=out), self._grow, out=out)
            state = np.subtract(state, shift, out=out)
        if self._gain is not None:
            state = np.multiply(state, self._gain, out=out)
        return np.minimum(np.maximum(state, self.lower, out=out), self.upper, out=out)

    def state_at(self, guess: Floats, push: Floats) -> Floats:
        """Return a state for a guess, given its negative gradient over the penalty."""
        held = self.project(guess + push) == guess
        if self.shrink is None:
            return guess + held * push
        return guess + np.where(held, push, np.maximum(np.minimum(push, self.shrink), -self.shrink))


@dataclass(frozen=True, eq=False)
class _Stage:
    reflection: Floats  # (C, C)
    convert_offset: Floats | None  # (C, C), from the last stage's offset to this one's
    from_previous: Floats  # (C, 1), the previous stage's penalty over this one's
    from_last: Floats  # (C, 1)


class Splitting:
    """The iteration for one positive definite Hessian, in the cheapest type that is accurate.

    A problem's linear term is given as the offset `to_offset @ linear`, which float32 holds well
    even when the Hessian is badly conditioned. States and costs are relative to `penalty`.
    """

    def __init__(self, hessian: Floats, tolerance: float, schedule: Penalties) -> None:
        # Factoring at a unit diagonal makes all that follows independent of units.
        diagonal = np.diag(hessian)
        units = np.outer(diagonal**-0.5, diagonal**-0.5)
        whitening = np.linalg.inv(np.linalg.cholesky(hessian * units)) * diagonal**-0.5
        inverse_diagonal = np.square(whitening).sum(axis=0)
        penalties = [
            factor * diagonal**share / inverse_diagonal ** (1 - share) for share, factor in schedule
        ]
        inverses = [np.linalg.inv((hessian + np.diag(p)) * units) * units for p in penalties]
        self.penalty = penalties[-1]
        self.to_offset = 2 * inverses[-1]
        damped = hessian + np.diag(self.penalty)
        to_error = whitening @ damped * np.sqrt(inverse_diagonal.max())
        rounding = np.finfo(np.float32).eps * np.linalg.norm(to_error)
        self.dtype = np.float32 if rounding < tolerance else np.float64

        self._to_error = self.cast(to_error)
        self._to_push = self.cast(damped / self.penalty[:, None])
        self._stages = [
            _Stage(
                self.cast(2 * inverse * penalty - np.eye(len(hessian))),
                None if penalty is self.penalty else self.cast(inverse @ damped),
                self.cast(penalties[index - 1] / penalty)[:, None],
                self.cast(self.penalty / penalty)[:, None],
            )
            for index, (penalty, inverse) in enumerate(zip(penalties, inverses, strict=True))
        ]

    def cast(self, values: Floats) -> Floats:
        """Return the values in the working type, less those whose products would be subnormal."""
        size = np.abs(values)
        return np.where(size < 1e-20 * size.max(initial=0), 0, values).astype(self.dtype)

    def shrink(self, cost: Floats) -> Floats:
        """Return a cost (C, F) over the penalty, in the working type and kept finite."""
        return np.minimum(cost / self.penalty[:, None], _LARGEST_SHRINK).astype(self.dtype)

    def push(self, solution: Floats, offset: Floats) -> Floats:
        """Return the negative gradient over the penalty."""
        return product(self._to_push, offset / 2 - solution) + solution

    def warm_up(self, state: Floats, offset: Floats, box: Box, iterations: int) -> None:
        """Fill `state` by iterating from zero at the last penalty, which needs no conversions."""
        reflected, moved = aligned((2, *state.shape), state.dtype)
        state[:] = offset  # where the first iteration leads, if zero is within the bounds
        for iteration in range(1, iterations):
            box.project(state, reflected)
            reflected += reflected
            reflected -= state
            product(self._stages[-1].reflection, reflected, out=moved)
            if iteration % _AVERAGED_EVERY:
                np.add(moved, offset, out=state)
            else:
                state += moved
                state += offset
                state *= 0.5

    def sweep(
        self, state: Floats, offset: Floats, box: Box, iterations: int
    ) -> tuple[Floats, Floats]:
        """Advance `state` in place, by so many iterations at each penalty.

        Returns the solution before the last iteration, and that iteration's change of state.
        """
        solution, reflected, change, converted = aligned((4, *state.shape), state.dtype)
        stage_box = box
        for stage in self._stages:
            if len(self._stages) > 1:
                stage_box.project(state, solution)
                state -= solution
                state *= stage.from_previous
                state += solution
            stage_box, stage_offset = box, offset
            if stage.convert_offset is not None:
                stage_box = box.scaled(stage.from_last)
                stage_offset = product(stage.convert_offset, offset, out=converted)
            # Peaceman-Rachford steps are the cheapest and longest; one averaged step at the end
            # removes the oscillation that they leave.
            for iteration in range(iterations):
                last = iteration == iterations - 1
                projected = stage_box.project(state, solution if last else reflected)
                np.add(projected, projected, out=reflected)
                reflected -= state
                moved = change if last else state
                product(stage.reflection, reflected, out=moved)
                moved += stage_offset
            change -= state
            change *= 0.5
            state += change
        return solution, change

    def error_bound(self, change: Floats) -> Floats:
        """Return a bound (F,) on the largest error of the solution that came with this change.

        The change gives a subgradient g at the solution, whose error e has e'He <= g'e.
        """
        whitened = product(self._to_error, change)
        return np.sqrt(np.einsum("cf,cf->f", whitened, whitened))
