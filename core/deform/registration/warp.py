"""A smooth warp of the template, fitted to landmarks and to pulls on samples of its skin."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.optimize import lsq_linear

from ...arrays import Floats
from ...geometry.rigid import rigid_modes
from ...geometry.surface_points import SurfacePoints
from .surface import sampling_matrix
from .template import Template

_EXAMPLE_DEVIATION = 0.4
_TURN_DEVIATION = 0.1
_SCALE_DEVIATION = 0.02
_SHIFT_DEVIATION = 20.0


@dataclass(frozen=True, eq=False)
class Pulls:
    """The energy x·Ax/2 - b·x on each of the warp's points."""

    matrices: Floats  # (N, 3, 3)
    vectors: Floats  # (N, 3)

    @classmethod
    def none(cls, count: int) -> "Pulls":
        return cls(np.zeros((count, 3, 3)), np.zeros((count, 3)))

    def add(
        self, points: Any, goals: Floats, weights: Floats, normals: Floats, grip: float
    ) -> None:
        """Pull points to planes through their goals, and with the share `grip` along them too."""
        matrices = normals[:, :, None] * normals[:, None] + grip * np.eye(3)
        matrices *= weights[:, None, None]
        np.add.at(self.matrices, points, matrices)
        np.add.at(self.vectors, points, (matrices @ goals[..., None])[..., 0])


class Warp:
    """rest + a small similarity + a blend of the examples + the template's smooth modes."""

    def __init__(self, template: Template, points: SurfacePoints) -> None:
        self._template, rest = template, template.positions
        arms = rest - rest.mean(axis=0)
        deviations = np.repeat([_TURN_DEVIATION, _SHIFT_DEVIATION], 3)[:, None, None]
        shapes = template.examples[:, template.vertices] * _EXAMPLE_DEVIATION
        similar = [rigid_modes(arms) * deviations, [arms * _SCALE_DEVIATION]]
        fields = np.concatenate([*similar, shapes, template.jaws * _EXAMPLE_DEVIATION])
        self._fields = np.ascontiguousarray(fields.transpose(1, 2, 0), np.float32)
        self.sampler = sampling_matrix(points, len(rest)).astype(np.float32)
        self._rest = self.sampler @ rest
        self._modes = self.sampler @ template.modes
        flat = self.sampler @ self._fields.reshape(len(rest), -1)
        self._sampled = flat.reshape(len(points), 3, -1)
        self.positions: Floats = rest
        self.straying = 0.0  # the amplitude that the broad modes took in the last fit
        self.example_weights: Floats = np.zeros(len(shapes))

    def fit(self, pulls: Pulls, mode_count: int, amplitude: float) -> None:
        """Take the likeliest shape, if skin tends to stray by `amplitude` from the examples."""
        used = pulls.matrices.any(axis=(1, 2))
        forces = (pulls.vectors - (pulls.matrices @ self._rest[..., None])[..., 0])[used]
        matrices, fields = pulls.matrices[used].astype(np.float32), self._sampled[used]
        modes = self._modes[used, :mode_count] * np.float32(amplitude)
        count, extra = modes.shape[1], fields.shape[2]
        blocks = [slice(axis * count, (axis + 1) * count) for axis in range(3)]
        system, tail = np.zeros((3 * count + extra,) * 2), slice(3 * count, None)
        weighted = matrices @ fields
        for i in range(3):
            for j in range(i, 3):
                system[blocks[i], blocks[j]] = modes.T @ (matrices[:, i, j, None] * modes)
            system[blocks[i], tail] = modes.T @ weighted[:, i]
        system[tail, tail] = fields.reshape(-1, extra).T @ weighted.reshape(-1, extra)
        # The second term outweighs the rounding of single precision.
        system[np.diag_indices_from(system)] += 1 + 2e-6 * system.diagonal()
        right = np.append(forces.T @ modes, forces.ravel() @ fields.reshape(-1, extra))

        free = 3 * count + 7
        solver = cho_factor(system[:free, :free], check_finite=False)
        amounts, blend = cho_solve(solver, right[:free]), np.zeros(0)
        if extra > 7:
            coupling = system[:free, free:]
            through = cho_solve(solver, coupling)
            root = cholesky(system[free:, free:] - coupling.T @ through)
            goal = solve_triangular(root, right[free:] - coupling.T @ amounts, trans="T")
            blend = lsq_linear(root, goal, (0, 1.2 / _EXAMPLE_DEVIATION), "bvls").x
            amounts -= through @ blend
        smooth = (amplitude * amounts[: 3 * count].reshape(3, count).T).astype(np.float32)
        others = np.append(amounts[3 * count :], blend).astype(np.float32)
        moves = (self._fields.reshape(-1, extra) @ others).reshape(-1, 3)
        self.positions = self._template.positions + moves + self._template.modes[:, :count] @ smooth
        self.example_weights = blend[: len(self.example_weights)] * _EXAMPLE_DEVIATION
        self.straying = float(np.sqrt(np.square(smooth[:60]).mean()))
