"""A Gaussian model of how an actor's stabilized markers move together."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.gaussian import inverse_covariance
from ..geometry.rigid import rigid_modes, squared_lengths

MM = 1e-3


@dataclass(frozen=True, eq=False)
class ShapePrior:
    """Markers are `mean` (M, 3) plus a draw from `covariance` (3M, 3M), in meters."""

    mean: Floats
    covariance: Floats

    @classmethod
    def smooth(cls, mean: Floats, motion: float = 5 * MM, noise: float = 1.5 * MM) -> "ShapePrior":
        """Return the model that knows only that nearby skin moves alike."""
        nearness = np.exp(-squared_lengths(mean[:, None] - mean) / (2 * (25 * MM) ** 2))
        return cls(mean, np.kron(motion**2 * nearness + noise**2 * np.eye(len(mean)), np.eye(3)))

    @classmethod
    def from_rig(cls, neutral: Floats, strokes: Floats, on_headgear: Bools) -> "ShapePrior":
        """Return the model in which markers move as a rig's strokes (K, M, 3) do, or nearly.

        Markers on headgear may also slip together against the skull.
        """
        modes = 0.35 * strokes.reshape(len(strokes), -1)
        slip = rigid_modes(neutral - neutral.mean(axis=0)) * on_headgear[:, None]
        slip = slip.reshape(6, -1) * np.repeat([np.radians(1), 2 * MM], 3)[:, None]
        unlike_rig = cls.smooth(neutral, 0.5 * MM, 0.4 * MM).covariance
        return cls(neutral, modes.T @ modes + slip.T @ slip + unlike_rig)

    def trained(self, frames: Floats) -> "ShapePrior":
        """Return the model learned from stabilized frames (F, M, 3), with this one as fallback."""
        motion = (frames - self.mean).reshape(len(frames), -1).astype(np.float64)
        # Few frames say little, and no take shows all that the face can do.
        fallback = 0.03 + 100 / (100 + len(frames)) * 0.5
        return ShapePrior(self.mean, motion.T @ motion / len(frames) + fallback * self.covariance)

    def doubting(self, confidences: Floats) -> "ShapePrior":
        """Return the model in which markers of low confidence (M,) are noisier."""
        extra = (0.5 * MM) ** 2 * (1 / np.maximum(confidences, 1e-4) ** 2 - 1)
        return ShapePrior(self.mean, self.covariance + np.diag(np.repeat(extra, 3)))


class Inference:
    """What a prior says about frames that are roughly aligned to its mean.

    Offsets are (F, M, 3) float32 from the mean. The head's small leftover motion is free.
    """

    def __init__(self, prior: ShapePrior) -> None:
        count = len(prior.mean)
        self.mean = prior.mean
        self.center = prior.mean.mean(axis=0)
        rigid = rigid_modes(prior.mean - self.center).reshape(6, -1)
        precision = inverse_covariance(prior.covariance)
        # A loose bound on the head's motion keeps frames with few markers solvable.
        looseness = np.diag(np.repeat([1 / 0.3**2, 1 / 0.05**2], 3))
        to_rigid = np.linalg.solve(rigid @ precision @ rigid.T + looseness, rigid @ precision)
        precision = precision - precision @ rigid.T @ to_rigid
        own = precision.reshape(count, 3, count, 3)[np.arange(count), :, np.arange(count)]
        whiten = np.linalg.inv(np.linalg.cholesky(own))
        self._to_rigid = to_rigid.T.astype(np.float32)
        self._precision = precision.astype(np.float32)
        # One marker's three coordinates to a row, since gathering rows beats gathering numbers.
        self._precision_triples = precision.reshape(-1, 3)
        self._whitened = (whiten @ precision.reshape(count, 3, -1)).reshape(3 * count, -1).T
        self._whitened = self._whitened.astype(np.float32)
        self._unwhiten = whiten.transpose(0, 2, 1).astype(np.float32)
        self.variances: Floats = np.diag(prior.covariance).reshape(-1, 3).sum(axis=1)

    def fill(self, offsets: Floats, unknown: Bools) -> Floats:
        """Return the offsets with unknown samples (F, M) set to their conditional means."""
        filled = offsets.copy()
        filled[unknown] = 0
        flat = filled.reshape(len(filled), len(self._precision))
        pulls = -(flat @ self._precision).reshape(filled.shape)
        counts = unknown.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for frames in np.array_split(
                alike, min(1 + len(alike) * count**2 // 20_000, len(alike))
            ):
                markers = np.nonzero(unknown[frames])[1].reshape(len(frames), count)
                rows = (3 * markers[:, :, None] + np.arange(3)).reshape(len(frames), -1, 1)
                triples = rows * unknown.shape[1] + markers[:, None]
                systems = self._precision_triples.take(triples, axis=0).reshape(
                    len(frames), 3 * count, -1
                )
                known = pulls[frames[:, None], markers].reshape(len(frames), -1, 1)
                filled[frames[:, None], markers] = np.linalg.solve(systems, known).reshape(
                    -1, count, 3
                )
        return filled

    def surprises(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Compare each sample with what the frame's other markers predict for it.

        Returns the squared number of standard deviations (F, M), and the whitened
        differences (F, M, 3) for `differences`.
        """
        whitened = (offsets.reshape(len(offsets), -1) @ self._whitened).reshape(offsets.shape)
        return squared_lengths(whitened), whitened

    def differences(self, whitened: Floats, chosen: Bools) -> Floats:
        """Return each of the chosen samples (F, M) less its prediction, (N, 3) in meters."""
        differences = self._unwhiten[np.nonzero(chosen)[1]] @ whitened[chosen][..., None]
        return differences[..., 0]

    def head_motion(self, offsets: Floats) -> Floats:
        """Return each frame's leftover turn about `center` and shift, (F, 6)."""
        return offsets.reshape(len(offsets), -1) @ self._to_rigid
