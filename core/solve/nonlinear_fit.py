"""Bounded least squares on a rig with in-betweens, two-sided sliders or combinations.

The method is proximal gradient descent with momentum. Its metric is the linear rig's Hessian,
which all frames share, plus each frame's own diagonal for the correctives that its pose switches
on, times each frame's own measured curvature. A step is then a bounded quadratic problem, and a
few ADMM iterations that go on from the previous round's are enough for it.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from ..arrays import Bools, Floats
from ..products import product
from .frame_blocks import Block, columns, frame_runs, require_finite, settle
from .rig_model import RigModel
from .smooth_piece import smooth_piece
from .splitting import FIRM_TO_SOFT, Box, Penalties, Splitting

_RUN_FRAMES = 768  # a round is many small operations, whose overhead outweighs cache misses
_ROUNDS = 80
_CALM_AFTER = 40  # rounds; steps then shorten, which ends any cycling among kinks
_ITERATIONS = 4  # at each penalty
_REDAMP_EVERY = 4  # rounds
_DAMPING = 1.5  # correctives also overlap each other, which a diagonal leaves out
_OPENING_WEIGHT = 0.02  # the mean square of a corrective's partial derivative, before any pose
_MOST_MOMENTUM = 0.8


@dataclass(frozen=True)
class _Pace:
    penalties: Penalties
    patience: int  # rounds before a flat objective is enough, although controls still drift
    flat: float  # a round's gain that counts as flat, over the tolerance times the misfit
    impetus: float  # how much of the momentum that a shallow valley allows is gained each round


_FEW_CORRECTIVES = _Pace(FIRM_TO_SOFT, patience=30, flat=0.3, impetus=0)
# Hundreds of correctives outweigh the Hessian's weak directions, which the soft penalties are
# for. They also make long valleys, along which the markers cannot tell poses apart.
_MANY_CORRECTIVES = _Pace(((0.6, 1.0),), patience=8, flat=2, impetus=0.12)


class NonlinearFit:
    """The solver for one rig, ridge and tolerance.

    Given some of a take's `poses` (F, C), its shared Hessian includes the correctives' mean
    effect in those. That changes how fast it converges, and not what to.
    """

    def __init__(
        self, model: RigModel, ridge: Floats, tolerance: float, poses: Floats | None = None
    ) -> None:
        self._model, self._tolerance = model, tolerance
        segments, combinations = model.segments, model.combinations
        self._fill_count = count = len(segments.variable)
        ridge = ridge[segments.control]
        linear_effects, origin, usual_partials = model.linearized(poses)
        hessian = np.matmul(linear_effects, linear_effects.T) + np.diag(ridge)
        self._pace = _MANY_CORRECTIVES if model.has_many_correctives else _FEW_CORRECTIVES
        self._splitting = splitting = Splitting(hessian, tolerance, self._pace.penalties)
        cast, penalty = splitting.cast, splitting.penalty

        # Gradients, damping and multipliers are kept over the penalty, in the controls' units.
        self._hessian = cast(hessian / penalty[:, None])
        self._ridge = cast(ridge / penalty)[:, None]
        self._penalty = cast(penalty)[:, None]
        self._to_offset = cast(splitting.to_offset * penalty)
        self._linear_offset = cast(splitting.to_offset @ linear_effects)
        self._origin, self._usual_partials = cast(origin)[:, None], cast(usual_partials)[:, None]
        self._effects = cast(model.effects)
        self._gram = cast(np.matmul(model.effects, model.effects.T))

        secants = _DAMPING * segments.secants() / penalty[:, None]
        bends = model.effects[:count] - model.linear_effects[segments.variable]
        self._bend_damping = cast(secants @ np.square(bends).sum(axis=1))[:, None]
        self._opening_damping = self._bend_damping
        if combinations is not None:
            squares = combinations.slopes.astype(float).power(2)
            sizes = np.square(model.effects[count:]).sum(axis=1)[combinations.owners]
            to_damping = secants @ squares.T * sizes
            self._to_damping = sparse.csr_array(cast(to_damping))
            self._opening_damping = self._bend_damping + cast(to_damping.sum(axis=1))[:, None]
            give = np.bincount(combinations.owners, squares @ (1 / penalty[segments.variable]))
            self._stiffness = cast(2 / np.maximum(give, 1 / penalty.max()))[:, None]

    def solve(
        self,
        targets: Floats,
        lower: Floats,
        upper: Floats,
        cost: Floats | None,
        start: Floats | None,
    ) -> Floats:
        """Return controls (F, C). The arguments are those of `ControlFit.solve`."""
        segments = self._model.segments
        signed = bool((lower < 0).any())

        def begin(run: slice) -> Block:
            block = {"lower": self._variables(lower, run), "upper": self._variables(upper, run)}
            if cost is not None:
                by_variable = columns(cost, run, np.float64)[segments.control]
                block["shrink"] = self._splitting.shrink(by_variable)
            guess = None if start is None else self._variables(start, run)
            return self._begin(block, targets[run], guess, signed)

        variables = np.empty((len(targets), len(segments.control)), np.float32)
        runs = frame_runs(len(targets), _RUN_FRAMES)
        for _ in settle(runs, begin, partial(self._advance, signed=signed), _ROUNDS, variables):
            pass  # no exact method exists, so a frame that runs out of rounds stays where it got
        return segments.to_controls(variables)

    def _variables(self, controls: Floats, run: slice) -> Floats:
        values = self._model.segments.to_variables(controls[run] if controls.ndim > 1 else controls)
        return columns(values, slice(0, run.stop - run.start), self._splitting.dtype)

    def _begin(self, block: Block, targets: Floats, guess: Floats | None, signed: bool) -> Block:
        model, splitting = self._model, self._splitting
        dtype, frames = splitting.dtype, len(targets)
        goal = np.subtract(targets, model.at_rest.astype(dtype), dtype=dtype).T
        require_finite(goal)
        box = Box(block["lower"], block["upper"], block.get("shrink"), signed)
        if guess is None:
            guess, block["multiplier"] = self._linear_fit(goal, box)
        solution = np.minimum(np.maximum(guess, box.lower), box.upper, order="C")

        # Starting from the residual, and adding changes to that, keeps float32 accurate.
        features, factors = model.features(solution)
        residual = product(self._effects.T, features) - goal
        block |= {
            "solution": solution,
            "features": features,
            "misfit": _dots(residual, residual) / 2,
            "curvature": np.ones(frames, dtype),
            "momentum": np.zeros_like(solution),
            "step": np.full(frames, np.inf, dtype),
            "progress": np.zeros(frames, dtype),
            "damping": np.repeat(self._bend_damping, frames, axis=1),
        }
        if model.combinations is not None:
            block["shares"] = np.zeros((model.combinations.minimum_factors, frames), dtype)
        block |= self._derivatives(block, factors, product(self._effects, residual), True)
        if "multiplier" not in block:
            gradient, piece = self._piece(block, signed)
            block["multiplier"] = piece.state_at(solution, -gradient) - solution
        return block

    def _linear_fit(self, goal: Floats, box: Box) -> tuple[Floats, Floats]:
        """Return a rough solution on the linearized rig, and its multipliers."""
        segments = self._model.segments
        # Damping keeps the fit from imitating the correctives with its weak directions.
        damping = np.repeat(_OPENING_WEIGHT * self._opening_damping, goal.shape[1], axis=1)
        state = np.zeros_like(box.lower)
        offset = product(self._linear_offset, goal - self._origin)
        iterations = 3 * _ITERATIONS // len(self._pace.penalties)
        solution, _ = self._splitting.sweep(
            state, offset, replace(box, damping=damping), iterations
        )
        multiplier = state - solution * (1 + damping)
        if len(segments.two_sided):  # both sides may be on
            solution = segments.to_variables(segments.to_controls(solution.T)).T
        return solution, multiplier

    def _derivatives(self, block: Block, factors: Floats, pull: Floats, redamp: bool) -> Block:
        """Return the misfit's gradient by the fills, given its gradient by the features."""
        combinations, count = self._model.combinations, self._fill_count
        if combinations is None:
            return {"pull": pull, "gradient": pull}
        partials = combinations.partials(factors, pull[count:], block["shares"], self._stiffness)
        if redamp:
            unusual = np.square(partials - self._usual_partials)
            block["damping"] = self._to_damping @ unusual + self._bend_damping
        minimums = slice(combinations.minimum_factors)
        shares = partials[minimums].copy()
        gradient = combinations.gradient(partials, pull[count:])
        gradient += pull[:count]
        return {"pull": pull, "gradient": gradient, "shares": shares, "rivals": factors[minimums]}

    def _piece(self, block: Block, signed: bool) -> tuple[Floats, Box]:
        """Return the next step's gradient and box, both over the penalty and the curvature."""
        segments = self._model.segments
        solution, shrink, kinked = block["solution"], block.get("shrink"), segments.kinked
        bias = self._ridge[kinked] * solution[kinked]
        if shrink is not None:
            bias += np.sign(solution[kinked]) * shrink[kinked]
            shrink = shrink / block["curvature"]
        bias *= self._penalty[kinked]
        gradient, lower, upper = smooth_piece(
            segments, solution, block["gradient"], block["lower"], block["upper"], bias
        )
        gradient /= self._penalty
        gradient += self._ridge * solution
        gradient /= block["curvature"]
        return gradient, Box(lower, upper, shrink, signed)

    def _advance(self, block: Block, signed: bool) -> Bools:
        """Take one step in every frame, and return which frames have settled."""
        old, damping = block["solution"], block["damping"]
        gradient, box = self._piece(block, signed)
        anchor = damping * old
        gradient += old - anchor
        gradient -= block["momentum"]
        offset = 2 * old - product(self._to_offset, gradient)
        state = np.add(old + anchor, block["multiplier"])
        new, _ = self._splitting.sweep(state, offset, replace(box, damping=damping), _ITERATIONS)
        block["multiplier"] = state - new - damping * new

        features, factors = self._model.features(new)
        moved = np.subtract(features, block["features"])
        pull = product(self._gram, moved)
        misfit = block["misfit"] + _dots(moved, block["pull"]) + _dots(moved, pull) / 2
        pull += block["pull"]
        reached = self._derivatives(block, factors, pull, block["age"].min() % _REDAMP_EVERY == 2)
        reached |= {"solution": new, "features": features, "misfit": misfit}
        size = np.abs(new - old).max(axis=0) * block["curvature"]
        overshot = np.flatnonzero(self._adapt(block, reached, moved[: self._fill_count], damping))
        for name, values in reached.items():
            if len(overshot):
                values[..., overshot] = block[name][..., overshot]
            block[name] = values

        # One short step can be chance, such as reaching a knot, so the one before counts too.
        still = np.maximum(size, block["step"] / 5) < self._tolerance / 2
        block["step"] = size
        flat = block["progress"] < self._pace.flat * self._tolerance * block["misfit"]
        return still | (flat & (block["age"] >= self._pace.patience))

    def _adapt(self, block: Block, reached: Block, fill_step: Floats, damping: Floats) -> Bools:
        """Set the curvature and momentum from a step; return the frames in which it overshot."""
        new, curvature, age = reached["solution"], block["curvature"], block["age"]
        step = new - block["solution"]
        resistance = product(self._hessian, step) + damping * step
        weighted = self._penalty * step
        expected = curvature * _dots(weighted, resistance)

        # The objective's slope where the step ends, and its curvature along the step.
        ridge_step = self._ridge * weighted
        slope = _dots(fill_step, reached["gradient"])
        found = slope - _dots(fill_step, block["gradient"]) + _dots(ridge_step, step)
        slope += _dots(ridge_step, new)
        if "shrink" in block:
            slope += _dots(block["shrink"] * np.sign(new), weighted)
        block["progress"] = np.maximum(np.abs(found / 2 - slope), block["progress"] / 2)

        if (combinations := self._model.combinations) is not None:
            # A minimum's shares move however short the step is, so that is no curvature.
            pull = reached["pull"][self._fill_count + combinations.owners[: len(block["shares"])]]
            shifted = (reached["shares"] - block["shares"]) * pull
            found -= _dots(reached["rivals"] - block["rivals"], shifted)
        ratio = np.divide(found, expected, out=np.ones_like(found), where=expected > 0)
        left = np.divide(-slope, expected, out=np.zeros_like(found), where=expected > 0)
        overshot = ratio > 2
        carry = np.maximum(left, np.minimum(self._pace.impetus * age, 1) * (1 - ratio))
        carry = np.clip(carry, 0, _MOST_MOMENTUM) * ~overshot
        block["momentum"] = resistance * carry.astype(new.dtype)
        least = (1.1 ** np.maximum(age - _CALM_AFTER, 0)).astype(new.dtype)
        block["curvature"] = np.maximum(curvature * np.clip(ratio, 0.9, 4), least)
        block["multiplier"] *= curvature / block["curvature"]
        return overshot


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("cf,cf->f", first, second)
