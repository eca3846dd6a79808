"""The stages of one drag step. Lengths are in millimeters of the face scaled to an adult's.

Each stage is a strictly convex program whose data vary continuously with the target, and each
step goes through the stages from the drag's start. So the pose is a continuous function of the
target even on a nonlinear rig, where the best pose of all would jump between local minima.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Bools, Floats
from ...geometry.surface_points import SurfacePoints
from ...rig.face_rig import FaceRig
from .dual import Program
from .footprints import footprints_of
from .mirror import Mirror
from .moves import plan_moves
from .natural import split_precision
from .point_model import PointModel

# A force of one starts a typical control if its whole stroke moves the point by a millimeter.
_STIFFNESS = 2.0  # of a control, against its price
_NATURAL_PRICE = 0.03
_WEAKEST, _WEAK_ONSET, _WEAK_SPAN = 0.15, 1.5, 12.0  # a stroke's length, and two forces
# Compliances: the miss per unit of force.
_EXACT_CURSOR, _UTMOST_CURSOR, _EXACT_PIN = 1.5e-3, 2e-5, 1e-9
_SOFT_PIN = 0.1
_SOFT_CURSOR, _CALM_CURSOR, _GENTLE_CURSOR = 0.2, 0.07, 0.1  # per millimeter of displacement
_PIN_SHARE = 1e-3  # of the cursor's compliance, until a nonlinear rig's last corrections
# Without some play, a pin would veto every control that moves it by a micron.
_PIN_PLAY, _PLAY_COMPLIANCE = 0.03, 0.05
_SURELY_REACHED, _REACHED = 0.025, 0.09
_FADE, _FADE_SHARE = 3.0, 0.3  # the way to the calm pose: at most, and of the displacement
_BRIEFEST, _PATIENCE = 0.4, 2.0
_FEW_CONTROLS = 100  # up to here, a dense product costs less than calling a sparse one
_CLASH = 0.15  # opposing controls that share this much are fully parted
# A nonlinear rig's corrections.
_ROUNDS, _CLOSE, _DAMPING = 14, 0.01, 0.08
_CLOSE_AT_LAST = 0.055
_FIRST_FORCE, _LAST_FORCE, _PIN_FORCE = 0.5, 20.0, 10.0
_DOUBT = 0.15  # the share of a displacement by which a linear model may misjudge the reach


class _Pose(NamedTuple):
    loose: Floats  # the unknowns before clipping, which remembers how near each is to moving
    fills: Floats
    controls: Floats
    motion: Floats  # of the grabbed point and the pins since the start


class _Strain(NamedTuple):
    pose: _Pose  # trying hard; of no use once the target is a whole fade beyond reach
    beyond: float  # how far the target is out of reach
    miss: float  # of the first attempt


class Problem:
    """The unknowns are the moves, then each pin's play, scaled so that their stiffness is one.

    The rows are the grabbed point, the pins, and in natural mode the covariance's factor.
    """

    def __init__(
        self,
        rig: FaceRig,
        start: Floats,
        grabbed: SurfacePoints,
        pins: SurfacePoints,
        exact: bool,
        free: Bools,
        covariance: Floats | None,
        mirror: Mirror | None,
    ) -> None:
        footprints = footprints_of(rig)
        self.millimeter = footprints.millimeter
        self._start, self._exact = start, exact
        self._least = np.minimum(footprints.lower, start)
        self._most = np.maximum(footprints.upper, start)
        self._spans = np.maximum(self._most - self._least, 1e-9)
        held = pins.sample(rig.deltas).astype(np.float64)
        # Each pin's own principal axes make its play the same however the head is turned.
        axes = np.linalg.eigh(np.einsum("snd,sne->nde", held, held))[1]
        held = np.einsum("snd,nde->sne", held, axes).reshape(len(held), -1)
        basis = np.hstack([grabbed.sample(rig.deltas)[:, 0], held]) / self.millimeter
        self._model = PointModel(rig.rules, basis, len(start))
        self._origin = self._model.motion(start)
        self._rows = rows = basis.shape[1]

        strokes = np.maximum(np.maximum(footprints.upper, -footprints.lower), 1e-9)
        slopes = self._slopes(start, 1.0).reshape(2, len(start), -1, 3)
        by_point = np.linalg.norm(slopes, axis=3).max(axis=0)
        reach = by_point[:, 0]
        costs = footprints.costs(grabbed.sample(rig.neutral.positions)[0], reach * strokes)
        # Weak controls all begin at one force and share the work. One after another, each would
        # cross its range in a hair of the cursor's travel.
        gains = np.maximum(by_point.max(axis=1) * strokes, _WEAKEST)
        prices = np.minimum(costs, _WEAK_ONSET * np.maximum(costs, 1) * gains) / strokes
        stiffness = np.minimum(_STIFFNESS * costs, _WEAK_SPAN * gains) / strokes**2
        coupling = np.zeros((len(start), 0))
        if covariance is not None:
            stiffness, seen, factor = split_precision(covariance, strokes)
            prices = _NATURAL_PRICE * prices
            coupling = np.zeros((len(start), len(seen)))
            coupling[seen] = factor.T
        moves = plan_moves(footprints, start, free, prices, stiffness, mirror)
        scale = np.sqrt(moves.stiffness)
        self._count = len(scale)
        self._steps = moves.steps.multiply(1 / scale[:, None]).tocsr()
        self._to_controls = (self._steps[:, : len(start)] + self._steps[:, len(start) :]).T.tocsr()
        if len(start) <= _FEW_CONTROLS:
            self._to_controls = self._to_controls.toarray()
        self._opposed = np.array(footprints.opposed, int).reshape(-1, 2)
        raises = moves.steps[:, : len(start)]
        self._raises = raises.multiply(1 / np.maximum(raises.sum(axis=1), 1)[:, None]).tocsr()

        plays, give = rows - 3, _PLAY_COMPLIANCE**0.5
        self._upper = np.concatenate([moves.lengths * scale, np.full(plays, _PIN_PLAY / give)])
        self._lower = np.concatenate([np.zeros(self._count), -self._upper[self._count :]])
        self._wish = np.concatenate([-moves.prices / scale, np.zeros(plays)])
        # Controls that disturb much and gain little are the first to give up beyond reach.
        touched = abs(moves.steps)
        worth = touched @ np.tile(gains / costs, 2) / touched.sum(axis=1)
        self._patience = np.concatenate([_BRIEFEST + _PATIENCE * worth, np.full(plays, _FADE)])
        self._effects = np.zeros((len(self._wish), rows + coupling.shape[1]))
        self._effects[: self._count, :rows] = self._steps @ self._slopes(start, 0.3)
        self._effects[: self._count, rows:] = self._to_controls.T @ coupling
        self._effects[self._count :, 3 : 3 + plays] = -give * np.eye(plays)
        self._guesses: dict[tuple[str, int], Floats] = {}
        self._latest = np.zeros(self._effects.shape[1])
        self._projected = b"", self._effects  # onto the last step's axes

    def solve(self, target: Floats, held: Floats) -> tuple[Floats, Floats]:
        """Return the controls and the points' motion, for a target within the projection `held`."""
        size = _length(target)
        if not self._exact:
            # The penalty stiffens for a short drag, which would otherwise overcome no price.
            pose = self._penalized(
                "soft", target, held, _SOFT_CURSOR * size, _SOFT_PIN * min(size, 1)
            )[0]
            return pose.controls, pose.motion
        fade = min(_FADE, _FADE_SHARE * size)
        strain = self._strain_linear if self._model.is_linear else self._strain_nonlinear
        pose, beyond, miss = strain(target, held, fade)
        if beyond > 0:
            calm = self._calm(target, held, miss + _CALM_CURSOR * size)
            if beyond < fade:
                fills = pose.fills + np.minimum(beyond / np.minimum(fade, self._patience), 1) * (
                    calm.fills - pose.fills
                )
                calm = self._pose(fills, fills)
            pose = calm
        if self._rows > 3 and (0 < beyond < fade or not self._model.is_linear):
            pose = self._corrected("pins", pose, 0 * target, 0 * held)
        return pose.controls, pose.motion

    def _strain_linear(self, target: Floats, held: Floats, fade: float) -> _Strain:
        pose = self._first("exact", self._program(target, held, _EXACT_CURSOR, _EXACT_PIN))
        miss = _length(target - held @ pose.motion[:3])
        beyond = miss - _REACHED
        if miss > _SURELY_REACHED and beyond < fade:
            beyond = max(beyond, self._distance("reach", pose, target, held) - _SURELY_REACHED)
            if miss > _REACHED:  # pull no harder than at the edge of the tolerance
                capped = self._program(target, held, _EXACT_CURSOR * miss / _REACHED, _EXACT_PIN)
                pose = self._first("capped", capped)
        return _Strain(pose, beyond, miss)

    def _strain_nonlinear(self, target: Floats, held: Floats, fade: float) -> _Strain:
        # Begin gently: the linear model may deem out of reach what the rig reaches with ease.
        size = _length(target)
        gentle = _GENTLE_CURSOR * size + _EXACT_CURSOR
        pose = self._first("exact", self._program(target, held, gentle, _PIN_SHARE * gentle))
        beyond = 0.0
        miss = _length(target - held @ pose.motion[:3])
        if miss > _DOUBT * size:
            beyond = self._distance("hope", pose, target, held) - _DOUBT * size
        if beyond < fade:
            pose = self._corrected("exact", pose, target, held)
            if _length(target - held @ pose.motion[:3]) > _SURELY_REACHED:
                distance = self._distance("reach", pose, target, held)
                beyond = max(beyond, distance - _SURELY_REACHED)
        return _Strain(pose, beyond, miss)

    def _program(self, target: Floats, held: Floats, cursor: float, pin: float) -> Program:
        """Return the program of the rig as it is at the start, with these compliances."""
        if self._projected[0] != (which := held.tobytes()):
            effects = self._effects.copy()
            effects[:, :3] = effects[:, :3] @ held
            self._projected = which, effects
        effects = self._projected[1]
        targets, compliance = np.zeros(effects.shape[1]), np.ones(effects.shape[1])
        targets[:3], compliance[:3], compliance[3 : self._rows] = target, cursor, pin
        return Program(effects, self._wish, self._lower, self._upper, targets, compliance)

    def _run(self, stage: tuple[str, int], program: Program) -> tuple[Floats, Floats]:
        guess = self._guesses.get(stage)
        if guess is None:  # a first attempt is close to the stage before it; a correction is small
            guess = 0 * self._latest if stage[1] else self._latest
        fills, loose, self._latest = program.solve(guess)
        self._guesses[stage] = self._latest
        return loose, fills

    def _first(self, name: str, program: Program) -> _Pose:
        return self._pose(*self._run((name, 0), program))

    def _pose(self, loose: Floats, fills: Floats) -> _Pose:
        controls = self._start + self._to_controls @ fills[: self._count]
        controls = np.minimum(np.maximum(controls, self._least), self._most)
        return _Pose(loose, fills, controls, self._model.motion(controls) - self._origin)

    def _distance(self, name: str, pose: _Pose, target: Floats, held: Floats) -> float:
        """Return the miss that would remain if no effort were spared."""
        program = self._program(target, held, _UTMOST_CURSOR, _EXACT_PIN)
        if not self._model.is_linear:
            program.effects = self._linearized(pose, held, 0.3)
            program.target = pose.fills @ program.effects
            program.target[:3] += target - held @ pose.motion[:3]
            program.compliance[3 : self._rows] = _PIN_SHARE * _UTMOST_CURSOR
        fills = self._run((name, 0), program)[1]
        return _length(program.target[:3] - fills @ program.effects[:, :3])

    def _penalized(
        self, name: str, target: Floats, held: Floats, cursor: float, pin: float
    ) -> tuple[_Pose, Program]:
        """Return the pose under these compliances, and the program that gave it."""
        program, rows = self._program(target, held, cursor, pin), self._rows
        pose = self._first(name, program)
        if not self._model.is_linear:  # aim off by the error of the linear model
            program.target[:rows] = (pose.fills @ program.effects + self._gap(pose, target, held))[
                :rows
            ]
            pose = self._pose(*self._run((name, 1), program))
        return pose, program

    def _calm(self, target: Floats, held: Floats, compliance: float) -> _Pose:
        """Pull gently, so that only the controls that help much will move."""
        pin = _EXACT_PIN if self._model.is_linear else _PIN_SHARE * min(compliance, 1)
        pose, program = self._penalized("calm", target, held, compliance, pin)
        raised = np.maximum(np.minimum(pose.controls - self._start, pose.controls), 0)
        clash = raised[self._opposed].min(axis=1)
        if not clash.any():
            return pose
        # Opposing controls that rose together give back what they share.
        excess = np.zeros_like(raised)
        np.maximum.at(excess, self._opposed, clash[:, None])
        cuts = self._raises @ (excess / np.maximum(raised, 1e-12))
        firmness = np.minimum(self._raises @ excess / _CLASH, 1)  # ceilings come down gradually
        count = self._count
        program.upper = self._upper.copy()
        program.upper[:count] += firmness * (pose.fills[:count] * (1 - cuts) - self._upper[:count])
        program.upper[:count] = np.maximum(program.upper[:count], 0)
        return self._first("apart", program)

    def _slopes(self, controls: Floats, width: float) -> Floats:
        """Return secants (2C, R) for going up and for going down; one-sided near the start."""
        below = np.maximum(controls - width * self._spans, self._least)
        above = np.minimum(controls + width * self._spans, self._most)
        low = np.array([np.maximum(below, np.minimum(controls, self._start)), below])
        high = np.array([above, np.minimum(above, np.maximum(controls, self._start))])
        return self._model.slopes(controls, low, high).reshape(2 * len(controls), -1)

    def _linearized(self, pose: _Pose, held: Floats, width: float) -> Floats:
        effects = self._effects.copy()
        effects[: self._count, : self._rows] = self._steps @ self._slopes(pose.controls, width)
        effects[:, :3] = effects[:, :3] @ held
        return effects

    def _gap(self, pose: _Pose, target: Floats, held: Floats) -> Floats:
        gap = np.zeros(self._effects.shape[1])
        gap[:3] = target - held @ pose.motion[:3]
        gap[3 : self._rows] = _PLAY_COMPLIANCE**0.5 * pose.fills[self._count :] - pose.motion[3:]
        return gap

    def _corrected(self, name: str, pose: _Pose, target: Floats, held: Floats) -> _Pose:
        """Remove what the rig's nonlinearity left of the misses, by damped Newton steps.

        Each is the least change from the pose before it, so unused controls stay unused.
        """
        rows = self._rows
        for index in range(1, _ROUNDS + 1):
            gap = self._gap(pose, target, held)
            cursor, pin = float(gap[:3] @ gap[:3]), float(gap[3:] @ gap[3:])
            miss = (cursor + pin) ** 0.5
            # Corrections fade out, never stop short, which would be a jump.
            close = min(_CLOSE * index, _CLOSE_AT_LAST)  # the last hair is not worth much force
            share = min(max(cursor**0.5 / close, pin**0.5 / _CLOSE) - 1, 1)
            if share <= 0:
                break
            compliance = np.ones_like(gap)
            force = min(_FIRST_FORCE * 2.0**index, _LAST_FORCE)
            compliance[:3] = _EXACT_CURSOR + cursor**0.5 / force + _DAMPING * cursor
            compliance[3:rows] = _PIN_SHARE * compliance[0] + pin**0.5 / (_PIN_FORCE * force)
            # Wide secants while the miss is large, or the pose would rattle across a kink.
            width = min(max(0.3 * 0.6**index, 0.5 * miss, 0.01), 0.3)
            effects = self._linearized(pose, held, width)
            wish = np.minimum(np.maximum(pose.loose, self._wish + self._lower), self._upper)
            goal = pose.fills @ effects + share * gap
            program = Program(effects, wish, self._lower, self._upper, goal, compliance)
            pose = self._pose(*self._run((name, index), program))
        return pose


def _length(vector: Floats) -> float:
    return float(vector @ vector) ** 0.5
