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

_STIFFNESS = 1.0  # of a control, against its price
_NATURAL_PRICE = 0.03
# Compliances: the miss per unit of force. A force of one moves a control that gains a millimeter.
_EXACT_CURSOR, _EXACT_PIN = 4e-4, 1e-9
_SOFT_CURSOR, _SOFT_PIN = 0.3, 0.1  # the first is per millimeter of displacement
# Without some play, a pin would veto every control that moves it by a micron.
_PIN_PLAY, _PLAY_COMPLIANCE = 0.035, 0.05
_REACHED, _GIVEN_UP = 0.08, 2.0  # misses between which the pose relaxes
_CALM_FORCE, _EFFORT = 0.7, 6.0
_ROUNDS = 16
_CLOSE = 0.004  # a nonlinear rig's corrections end here
_DAMPING = 0.1


class _Pose(NamedTuple):
    loose: Floats  # the unknowns before clipping, which remembers how near each is to moving
    fills: Floats
    controls: Floats
    motion: Floats  # of the grabbed point and the pins since the start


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
        reach = np.linalg.norm(self._slopes(start, 1.0)[:, :3], axis=1).reshape(2, -1).max(axis=0)
        costs = footprints.costs(grabbed.sample(rig.neutral.positions)[0], reach * strokes)
        prices, stiffness = costs / strokes, _STIFFNESS * costs / strokes**2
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
        self._opposed = np.array(footprints.opposed, int).reshape(-1, 2)
        raises = moves.steps[:, : len(start)]
        self._raises = raises.multiply(1 / np.maximum(raises.sum(axis=1), 1)[:, None]).tocsr()

        plays, give = (rows - 3) * exact, _PLAY_COMPLIANCE**0.5
        self._upper = np.concatenate([moves.lengths * scale, np.full(plays, _PIN_PLAY / give)])
        self._lower = np.concatenate([np.zeros(self._count), -self._upper[self._count :]])
        self._wish = np.concatenate([-moves.prices / scale, np.zeros(plays)])
        self._effects = np.zeros((len(self._wish), rows + coupling.shape[1]))
        self._effects[: self._count, :rows] = self._steps @ self._slopes(start, 0.3)
        self._effects[: self._count, rows:] = self._to_controls.T @ coupling
        self._effects[self._count :, 3 : 3 + plays] = -give * np.eye(plays)
        self._guesses: dict[tuple[str, int], Floats] = {}

    def solve(self, target: Floats, held: Floats) -> tuple[Floats, Floats]:
        """Return the controls and the points' motion, for a target within the projection `held`."""
        if not self._exact:
            pose = self._soft(target, held)
            return pose.controls, pose.motion
        pose = first = self._first("exact", self.program(target, held, _EXACT_CURSOR, _EXACT_PIN))
        if not self._model.is_linear:
            pose = self._corrected("exact", pose, target, held)
        miss = float(np.linalg.norm(target - held @ pose.motion[:3]))
        if miss > _REACHED:
            share = min((miss - _REACHED) / _GIVEN_UP, 1)
            calm = self._relaxed(target, held, miss, share)
            if pose is not first and share < 1:
                loose = calm.fills + (1 - share) * (pose.fills - first.fills)
                calm = self._pose(loose, np.minimum(np.maximum(loose, self._lower), self._upper))
            pose = calm
        if not self._model.is_linear and self._rows > 3:
            pose = self._corrected("pins", pose, 0 * target, 0 * held)
        return pose.controls, pose.motion

    def program(self, target: Floats, held: Floats, cursor: float, pin: float) -> Program:
        """Return the program of the rig as it is at the start, with these compliances."""
        effects = self._effects.copy()
        effects[:, :3] = effects[:, :3] @ held
        targets, compliance = np.zeros(effects.shape[1]), np.ones(effects.shape[1])
        targets[:3], compliance[:3], compliance[3 : self._rows] = target, cursor, pin
        return Program(effects, self._wish, self._lower, self._upper, targets, compliance)

    def _run(self, stage: tuple[str, int], program: Program) -> tuple[Floats, Floats]:
        guess = self._guesses.get(stage)
        fills, loose, self._guesses[stage] = program.solve(
            np.zeros_like(program.target) if guess is None else guess
        )
        return loose, fills

    def _first(self, name: str, program: Program) -> _Pose:
        return self._pose(*self._run((name, 0), program))

    def _pose(self, loose: Floats, fills: Floats) -> _Pose:
        controls = self._start + self._to_controls @ fills[: self._count]
        controls = np.minimum(np.maximum(controls, self._least), self._most)
        return _Pose(loose, fills, controls, self._model.motion(controls) - self._origin)

    def _relaxed(self, target: Floats, held: Floats, miss: float, share: float) -> _Pose:
        """Pull less hard, so that controls which gain little of the miss let go."""
        force = _CALM_FORCE + _EFFORT / (miss - _REACHED)
        program = self.program(target, held, _EXACT_CURSOR + miss / force, _EXACT_PIN)
        pose = self._first("calm", program)
        raised = np.maximum(np.minimum(pose.controls - self._start, pose.controls), 0)
        clash = raised[self._opposed].min(axis=1)
        if not clash.any():
            return pose
        # Opposing controls that rose together give back what they share.
        excess = np.zeros_like(raised)
        np.maximum.at(excess, self._opposed, clash[:, None])
        cuts = self._raises @ (share * excess / np.maximum(raised, 1e-12))
        cut = np.flatnonzero(cuts)
        program.upper = self._upper.copy()
        program.upper[cut] = pose.fills[cut] * (1 - cuts[cut])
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

    def _corrected(self, name: str, pose: _Pose, target: Floats, held: Floats) -> _Pose:
        """Remove what the rig's nonlinearity left of the misses, by damped Newton steps.

        Each is the least change from the pose before it, so unused controls stay unused.
        """
        rows = self._rows
        for index in range(1, _ROUNDS + 1):
            gap = np.zeros(self._effects.shape[1])
            gap[:3] = target - held @ pose.motion[:3]
            gap[3:rows] = _PLAY_COMPLIANCE**0.5 * pose.fills[self._count :] - pose.motion[3:]
            cursor, pin = float(gap[:3] @ gap[:3]), float(gap[3:] @ gap[3:])
            miss = (cursor + pin) ** 0.5
            # Corrections fade out, never stop short: once close, and once there is no hope.
            share = min(miss / _CLOSE - 1, 2 - cursor**0.5 / (40 / index**2), 1)
            if share <= 0:
                break
            compliance = np.ones_like(gap)
            compliance[:3] = _EXACT_CURSOR + _DAMPING * miss**2
            compliance[3:rows] = 1e-6 + _DAMPING * pin
            effects = self._linearized(pose, held, max(0.3 * 0.6**index, 0.01))
            wish = np.minimum(np.maximum(pose.loose, self._wish + self._lower), self._upper)
            goal = pose.fills @ effects + share * gap
            program = Program(effects, wish, self._lower, self._upper, goal, compliance)
            pose = self._pose(*self._run((name, index), program))
        return pose

    def _soft(self, target: Floats, held: Floats) -> _Pose:
        # The penalty stiffens for a short drag, which would otherwise not overcome any price.
        size = float(np.linalg.norm(target))
        program = self.program(target, held, _SOFT_CURSOR * size, _SOFT_PIN * min(size, 1))
        pose = self._first("soft", program)
        if not self._model.is_linear:
            goal, rows = program.target.copy(), self._rows
            for index in (1, 2):  # aim off by the error of the linear model
                motion = np.concatenate([held @ pose.motion[:3], pose.motion[3:]])
                program.target[:rows] = (
                    goal[:rows] - motion + pose.fills @ program.effects[:, :rows]
                )
                pose = self._pose(*self._run(("soft", index), program))
        return pose
