"""How like an example's pose each frame is, one region of the face at a time.

Distances are between marker motions, relative to the larger of the two. So the neutral is 1 away
from every pose, and a large expression reaches further than a subtle one. Lengths are the actor's
millimeters.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.rigid import squared_lengths
from ..rig.skin import stroke_controls
from ..signals import smoothstep
from .marker_rig import MarkerRig

_AT_REST = 1.0  # millimeters: about as closely as skin returns to its neutral
_SAME, _UNLIKE = 0.2, 0.7  # the distances between which a correction fades, at a reach of 1
_RISE = (0.2, 0.7)  # of the example's size: at any reach, a correction fades toward the neutral


class PoseLikeness:
    """Compares the frames' motion (F, M, 3) with examples. `regions` has one name a control."""

    def __init__(self, markers: MarkerRig, regions: Sequence[str], motion: Floats) -> None:
        self._motion, self._squares = motion.reshape(len(motion), -1), squared_lengths(motion)
        strokes = stroke_controls(markers.rig)
        travel = markers.travel(strokes) * (markers.weights > 0)
        owners = np.array(regions)[np.abs(strokes).argmax(axis=1)]
        moves = {name: travel[owners == name].max(axis=0) ** 2 for name in sorted(set(owners))}
        total = np.sum(list(moves.values()), axis=0) + 1e-9
        # A marker speaks for a region that moves it much, and more than other regions do.
        self._says = {
            name: markers.weights * np.sqrt(move) * (move / total) ** 2
            for name, move in moves.items()
        }

    def cue(self, region: str, motion: Floats, known: Bools) -> Floats | None:
        """Return the weights (M,) of the markers by which to know the pose; None if at rest.

        A correction of a still region, such as a squint added to a smile, follows the region
        that moves most.
        """
        weights = {
            name: (say * known / say[known].sum()).astype(np.float32)
            for name, say in self._says.items()
            if say[known].sum() > 1e-3
        }
        sizes = {name: np.sqrt(each @ squared_lengths(motion)) for name, each in weights.items()}
        if sizes.get(region, 0) < _AT_REST:
            region = max(sizes, key=sizes.__getitem__, default=region)
        return weights[region] if sizes.get(region, 0) >= _AT_REST else None

    def gaps(self, motion: Floats, weights: Floats) -> Floats:
        """Return each frame's distance (F,) from the pose (M, 3), in millimeters."""
        products = self._motion @ (weights[:, None] * motion).ravel()
        squares = self._squares @ weights - 2 * products + weights @ squared_lengths(motion)
        gaps: Floats = np.sqrt(np.maximum(squares, 0))
        return gaps

    def compare(self, motion: Floats, weights: Floats, reach: float) -> tuple[Floats, Floats]:
        """Return each frame's likeness (F,) to the pose, from 0 to 1, and its distance (F,)."""
        size, sizes = np.sqrt(weights @ squared_lengths(motion)), np.sqrt(self._squares @ weights)
        distances = self.gaps(motion, weights) / np.maximum(sizes, size)
        near = 1 - smoothstep(_SAME, _UNLIKE, distances / reach)
        return near * smoothstep(*_RISE, sizes / size), distances
