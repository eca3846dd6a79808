"""Weights of example poses: each is 1 at its own pose, and 0 at the others and at rest.

They are the cardinal functions of a linear radial basis with a constant. That basis has no width
to tune, is straight between examples on one slider, and stays exact in single precision.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..signals import eased

MOST_EXAMPLES = 200
LEAST_REACH = 0.01
SAME_POSE = 0.005  # scaled distance
_AT_REST = 2e-5


@dataclass(frozen=True, eq=False)
class PoseGroup:
    """Examples that share inputs. The first center is the rest pose."""

    examples: Ints  # (N,)
    features: Ints  # (D,)
    centers: Floats  # (N + 1, D), scaled
    cardinals: Floats  # (N + 1, N + 2): each center's weight, from all distances and then 1

    @property
    def radii(self) -> Floats:
        """How far each example (N,) is from rest."""
        radii: Floats = np.linalg.norm(self.centers[1:], axis=1)
        return radii


@dataclass(frozen=True, eq=False)
class PoseSpace:
    """Groups have no input in common, so a brow's examples never weaken a mouth's."""

    scales: Floats  # (D,): what each feature is divided by
    groups: tuple[PoseGroup, ...]
    normalize: bool

    def weights(self, features: Floats, reach: float = 1.0) -> Floats:
        """Return the examples' weights (F, E) in poses (F, D).

        An example fades between one and two times `reach` times its distance from rest.
        """
        weights = np.zeros((len(features), sum(len(group.examples) for group in self.groups)))
        for group in self.groups:
            distances = _distances((features / self.scales)[:, group.features], group.centers)
            shares = distances @ group.cardinals[:, :-1].T + group.cardinals[:, -1]
            if self.normalize:
                shares = np.maximum(shares, 0)
                shares /= shares.sum(axis=1, keepdims=True)
            gone = np.clip(distances[:, 1:] / (max(reach, LEAST_REACH) * group.radii) - 1, 0, 1)
            weights[:, group.examples] = shares[:, 1:] * (1 - eased(gone))
        return weights


def fit_pose_space(
    names: Sequence[str], poses: Floats, scales: Floats, blocks: Ints, normalize: bool = True
) -> PoseSpace:
    """Fit poses (E, D) that are 0 at rest. Features with one number in `blocks` are one input."""
    if len(names) > MOST_EXAMPLES:
        raise FacewrightError(
            f"{len(names)} examples are past the limit of {MOST_EXAMPLES}. Remove some."
        )
    scaled = poses / scales
    for index, name in enumerate(names):
        twin = same_pose(scaled[:index], scaled[index])
        if twin is not None:
            other = f"'{names[twin]}'" if twin >= 0 else "the rest pose"
            raise FacewrightError(
                f"The inputs cannot tell '{name}' from {other}. Add an input that differs between "
                "them, or remove the example."
            )
    members: list[tuple[set[int], list[int]]] = []
    for index, pose in enumerate(poses):
        used, rows = set(blocks[np.abs(pose) > _AT_REST].tolist()), [index]
        for joined in [each for each in members if each[0] & used]:
            members.remove(joined)
            used, rows = used | joined[0], rows + joined[1]
        members.append((used, rows))
    groups = []
    for used, rows in members:
        examples, features = np.sort(rows), np.flatnonzero(np.isin(blocks, list(used)))
        centers = np.vstack([np.zeros(len(features)), scaled[examples][:, features]])
        system = np.pad(_distances(centers, centers), (0, 1), constant_values=1.0)
        system[-1, -1] = 0.0
        groups.append(PoseGroup(examples, features, centers, np.linalg.inv(system)[:-1]))
    return PoseSpace(scales, tuple(groups), normalize)


def input_scales(poses: Floats, blocks: Ints, least: Floats) -> Floats:
    """Return for each feature how far its input gets from rest, but no less than `least` (D,)."""
    scales = np.array(least, float)
    for block in np.unique(blocks):
        own = blocks == block
        scales[own] = np.maximum(scales[own], np.linalg.norm(poses[:, own], axis=1).max(initial=0))
    return scales


def same_pose(poses: Floats, pose: Floats, within: float = SAME_POSE) -> int | None:
    """Return the row of scaled poses (E, D) that this one repeats, -1 for rest, or None."""
    gaps = np.linalg.norm(np.vstack([np.zeros(len(pose)), poses]) - pose, axis=1)
    return int(gaps.argmin()) - 1 if gaps.min() < within else None


def _distances(points: Floats, centers: Floats) -> Floats:
    return np.stack([np.linalg.norm(points - center, axis=1) for center in centers], axis=1)
