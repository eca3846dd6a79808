"""The rig's controls and the head's pose, solved against markers that one camera sees."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..geometry.rigid import nearest_rotations, rotation_matrices
from ..geometry.surface_points import SurfacePoints
from ..progress import Progress, Steps
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from .camera import Camera

_LEAST_MARKERS = 6
_BLOCK = 64
_ROUNDS = 6
# Lengths are shares of the markers' spread, which is about 5 cm on a face.
_NOISE = 0.003
_POSE_FREEDOM = np.repeat([0.004, 0.004], 3)  # radians, then lengths, from the smoothed pose
_POSE_SMOOTHING = 2.0  # frames
_CONTROL_FREEDOM, _CONTROL_COST = 0.4, 3.0


@dataclass(frozen=True, eq=False)
class SingleCameraFit:
    """A point `p` of the posed rig is at `rotations[f] @ p + translations[f]` in the world.

    One camera cannot tell size from distance, so the actor is taken to be the rig's size.
    """

    controls: Floats  # (F, C)
    rotations: Floats  # (F, 3, 3)
    translations: Floats  # (F, 3)
    positions: Floats  # (F, N, 3): on a seen marker's ray at the rig's depth, else on the rig
    errors: Floats  # (F, N): pixels from the rig's point to the marker; NaN where unseen
    solved: Bools  # (F,): other frames show too few markers; their positions are NaN


def solve_single_camera(
    rig: FaceRig,
    points: SurfacePoints,
    camera: Camera,
    pixels: Floats,
    neutral_frame: int | None = None,
) -> Steps[SingleCameraFit]:
    """Fit the rig's `points` to their tracks (F, N, 2), which are NaN where unseen.

    The cost is the robust distance of each point from its ray, with the controls bounded and
    drawn to rest. Given a neutral frame, the points first move onto their rays in it, so that an
    actor whose proportions differ from the rig's does not get them as a lasting expression.
    """
    if pixels.ndim != 3 or pixels.shape[1:] != (len(points), 2):
        raise FacewrightError(f"Give one 2D track for each of the {len(points)} points on the rig.")
    plane = camera.normalize(pixels)
    seen = np.isfinite(plane).all(axis=2)
    solved = seen.sum(axis=1) >= _LEAST_MARKERS
    if not solved.any():
        raise FacewrightError(
            f"Camera '{camera.name}' never sees {_LEAST_MARKERS} markers at once, which a solve "
            "from one camera needs. Track more markers."
        )
    if neutral_frame is not None and not (0 <= neutral_frame < len(seen) and solved[neutral_frame]):
        raise FacewrightError(
            f"Frame {neutral_frame} cannot be the neutral: choose one from 0 to {len(seen) - 1} "
            "that shows the markers."
        )
    model = _Model(rig, points)
    if neutral_frame is not None:
        model.move_onto_rays(plane[neutral_frame])
    frames = np.flatnonzero(solved)
    controls = np.zeros((len(frames), len(rig.controls)))
    turns, shifts = np.empty((len(frames), 3, 3)), np.empty((len(frames), 3))
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(frames), _BLOCK)]
    for done, block in enumerate(blocks):
        yield Progress(0.6 * done / len(blocks), "Solving from one camera")
        rays = plane[frames[block]]
        turns[block], shifts[block] = zip(*map(model.rigid_pose, rays), strict=True)
        model.refine(rays, controls[block], turns[block], shifts[block], 0 * _POSE_FREEDOM)

    # Depth is weakly seen, so the pose is steadied by its neighbors, though never across a gap.
    for run in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames) > 1) + 1):
        turns[run] = nearest_rotations(_steadied(turns[run]))
        shifts[run] = _steadied(shifts[run])
    positions = np.full((*seen.shape, 3), np.nan)
    errors = np.full(seen.shape, np.nan)
    for done, block in enumerate(blocks):
        yield Progress(0.6 + 0.4 * done / len(blocks), "Steadying the head")
        rows = frames[block]
        model.refine(plane[rows], controls[block], turns[block], shifts[block], _POSE_FREEDOM**-2)
        local = model.place(controls[block], turns[block], shifts[block]) * model.size
        fitted = (local - camera.translation) @ camera.rotation
        errors[rows] = np.linalg.norm(camera.project(fitted) - pixels[rows], axis=2)
        local[..., :2] = np.where(seen[rows, :, None], plane[rows] * local[..., 2:], local[..., :2])
        positions[rows] = (local - camera.translation) @ camera.rotation

    latest = np.maximum(np.cumsum(solved) - 1, 0)
    origins = shifts * model.size - turns @ model.middle
    return SingleCameraFit(
        controls[latest],
        (camera.rotation.T @ turns)[latest],
        ((origins - camera.translation) @ camera.rotation)[latest],
        positions,
        errors,
        solved,
    )


def _steadied(values: Floats) -> Floats:
    """Smooth over time, then add back the smooth part of what was lost, to keep real motion."""
    smooth = gaussian_filter1d(values, _POSE_SMOOTHING, axis=0, mode="nearest")
    return np.asarray(smooth + gaussian_filter1d(values - smooth, _POSE_SMOOTHING, axis=0))


class _Model:
    """The rig at its markers, centered and of unit spread. Poses lead to the camera's axes."""

    def __init__(self, rig: FaceRig, points: SurfacePoints) -> None:
        rest = points.sample(rig.neutral.positions)
        self.middle = rest.mean(axis=0)
        self.size = float(np.sqrt(np.square(rest - self.middle).sum(axis=1).mean()))
        if np.linalg.matrix_rank(rest - self.middle, tol=1e-6 * self.size) < 2:
            raise FacewrightError(f"The markers lie on one line of '{rig.name}'. Spread them out.")
        self._rest = (rest - self.middle) / self.size
        self._basis = points.sample(rig.deltas).reshape(len(rig.deltas), -1) / self.size
        self._rules, (self._lower, self._upper) = rig.rules, rig.limits
        self._range = np.maximum(np.maximum(self._upper, -self._lower), 1e-9)

    def place(self, controls: Floats, turns: Floats, shifts: Floats) -> Floats:
        motion = (shape_weights(self._rules, controls) @ self._basis).reshape(len(controls), -1, 3)
        return np.asarray((self._rest + motion) @ turns.transpose(0, 2, 1) + shifts[:, None])

    def rigid_pose(self, plane: Floats) -> tuple[Floats, Floats]:
        seen = np.isfinite(plane).all(axis=1)
        try:
            found, turn, shift = cv2.solvePnP(
                self._rest[seen], plane[seen], np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_SQPNP
            )
        except cv2.error:
            found = False
        if not found:
            raise FacewrightError(
                "No pose of the head fits the markers of a frame, as they lie on one spot or line. "
                "Check that the tracks are in pixels."
            )
        return rotation_matrices(np.asarray(turn, float).ravel()), np.asarray(shift, float).ravel()

    def move_onto_rays(self, plane: Floats) -> None:
        turn, shift = self.rigid_pose(plane)
        local, seen = self._rest @ turn.T + shift, np.isfinite(plane).all(axis=1)
        local[seen, :2] = plane[seen] * local[seen, 2:]
        self._rest = (local - shift) @ turn

    def refine(
        self, plane: Floats, controls: Floats, turns: Floats, shifts: Floats, stiffness: Floats
    ) -> None:
        """Improve a block of frames in place by Gauss-Newton steps, held to the starting pose."""
        count, seen = len(plane), np.isfinite(plane).all(axis=2)
        plane = np.nan_to_num(plane)
        ridge = np.concatenate([stiffness + 1e-6, (_CONTROL_FREEDOM * self._range) ** -2])
        # A cost on the size of a one-sided control keeps look-alike shapes from sharing a motion.
        side = (self._lower >= 0).astype(float) - (self._upper <= 0)
        cost = np.concatenate([np.zeros(6), _CONTROL_COST * side / self._range])
        strayed, free = np.zeros((count, 6)), np.full((count, 6), np.inf)
        for round_ in range(_ROUNDS):
            local = self.place(controls, turns, shifts)
            flat = local[..., :2] / local[..., 2:]
            depth = shifts[:, None, 2:] / _NOISE
            misses = (flat - plane) * depth
            by_point = np.concatenate(
                [np.broadcast_to(np.eye(2), (*flat.shape, 2)), -flat[..., None]], axis=3
            )
            by_point *= (depth / local[..., 2:])[..., None]
            by_turn = np.cross((local - shifts[:, None])[:, :, None], by_point)
            by_control = by_point @ turns[:, None] @ self._slopes(controls)
            lengths = np.where(seen, np.linalg.norm(misses, axis=2), np.nan)
            # Early on a large miss is an expression that is yet to be fitted, not a wrong label.
            reach = np.maximum(3 * np.nanmedian(lengths, axis=1), 2 + 60 * 0.3**round_)[:, None]
            weights = np.nan_to_num(1 / np.sqrt(1 + (lengths / reach) ** 2))[..., None]
            jacobian = np.concatenate([by_turn, by_point, by_control], axis=3) * weights[..., None]
            jacobian = jacobian.reshape(count, -1, len(ridge))
            gradient = ((misses * weights).reshape(count, 1, -1) @ jacobian)[:, 0]
            step = _bounded_steps(
                jacobian.transpose(0, 2, 1) @ jacobian + np.diag(ridge),
                gradient + ridge * np.hstack([strayed, controls]) + cost,
                np.hstack([-free, self._lower - controls]),
                np.hstack([free, self._upper - controls]),
            )
            turns[:] = rotation_matrices(step[:, :3]) @ turns
            shifts += step[:, 3:6]
            strayed += step[:, :6]
            controls[:] = np.clip(controls + step[:, 6:], self._lower, self._upper)

    def _slopes(self, controls: Floats) -> Floats:
        """Return the points' derivatives (F or 1, N, 3, C) by the controls, toward the inside."""
        if all(rule.is_plain for rule in self._rules):
            controls = controls[:1]
        nudges = 1e-4 * self._range * np.where(controls < self._upper - 1e-4 * self._range, 1, -1)
        nudged = controls[:, None] + nudges[:, None] * np.eye(controls.shape[1])
        change = shape_weights(self._rules, nudged) - shape_weights(self._rules, controls)[:, None]
        slopes = self._basis.T @ (change / nudges[..., None]).transpose(0, 2, 1)
        return np.asarray(slopes.reshape(len(controls), -1, 3, controls.shape[1]))


def _bounded_steps(hessians: Floats, gradients: Floats, lower: Floats, upper: Floats) -> Floats:
    """Minimize `x'Hx / 2 + g'x` within bounds for each frame, by primal-dual active sets.

    `BoxQP` needs one Hessian for all frames; here each frame sees other markers from another side.
    """
    steps, pulls = np.zeros_like(gradients), gradients.copy()
    diagonals, identity = np.einsum("fii->fi", hessians), np.eye(gradients.shape[1])
    states = np.full(gradients.shape, 2)
    for _ in range(12):
        wanted = steps - pulls / diagonals
        now = (wanted > upper).astype(int) - (wanted < lower)
        rows = np.flatnonzero((now != states).any(axis=1))
        if not len(rows):
            break
        states, held = now, now[rows] != 0
        sides = np.where(held, np.clip(wanted, lower, upper)[rows], -gradients[rows])
        systems = np.where(held[..., None], identity, hessians[rows])
        steps[rows] = np.linalg.solve(systems, sides[..., None])[..., 0]
        pulls[rows] = (hessians[rows] @ steps[rows, :, None])[..., 0] + gradients[rows]
    return np.asarray(np.clip(steps, lower, upper))
