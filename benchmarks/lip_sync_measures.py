"""The room between a head's lips, measured without anything that lip sync itself finds.

The axes and the mouth's place come from each head's own landmarks, and the teeth from its named
parts. Lips are dense cross-sections of the skin, and distances are true ones, in millimeters.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from ..core.arrays import Bools, Floats
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import FaceRig
from ..core.speech.timings import Phone, Timings
from ..core.transfer.contacts import slice_at
from ..sample_scenes.head import piece_polygons
from ..sample_scenes.marker_set import sample_marker_places
from .reference_data import ict_arrays

_MIDDLE, _SIDES = 0.5, (-10.0, 10.0)
_SAME_DEPTH = 0.15


class Gauge:
    """Measures poses of any rig on the same mesh. `axes` has left, up and forward as rows."""

    def __init__(
        self, rig: FaceRig, axes: Floats, mouth: Floats, skin: Bools, teeth: Bools
    ) -> None:
        self._to_mouth = lambda positions: 1000 * (positions - mouth) @ axes.T
        rest = self._to_mouth(rig.neutral.positions)
        opened = rig.pose(np.array(rig.control_names) == "jawOpen")
        drops = (rest - self._to_mouth(opened))[:, 1:2]
        triangles = rig.neutral.triangles
        triangles = triangles[(np.abs(rest) < [30, 14, 22]).all(axis=1)[triangles].any(axis=1)]

        def section(part: Bools, x: float) -> tuple[SurfacePoints, SurfacePoints]:
            cut, ends = slice_at(rest, triangles[part[triangles[:, 0]]], x)
            steps = np.linspace(0, 1, 30)[:, None]
            weights = ((1 - steps) * ends[:, :1] + steps * ends[:, 1:]).reshape(-1, 3)
            points = SurfacePoints(np.repeat(cut, len(steps), axis=0), weights)
            points = points[np.abs(points.sample(rest)[:, 1]) < 6]
            falls = points.sample(drops)[:, 0] > 14
            return points[~falls], points[falls]

        self._lips = {x: section(skin, x) for x in (_MIDDLE, *_SIDES)}
        self._teeth = section(teeth, 3.0)[0], section(skin, 3.0)[1]

    @classmethod
    def of_sample_head(cls, rig: FaceRig) -> "Gauge":
        names, places = sample_marker_places()
        lips = places[np.array([names.index("UpperLip"), names.index("LowerLip")])]
        corners = rig.neutral.corner_vertices.reshape(-1, 4)
        skin, teeth = (
            np.isin(np.arange(len(rig.neutral.positions)), corners[piece_polygons(*pieces)])
            for pieces in (("head", "lining"), ("upper teeth",))
        )
        axes = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
        return cls(rig, axes, lips.sample(rig.neutral.positions).mean(axis=0), skin, teeth)

    @classmethod
    def of_ict_head(cls, rig: FaceRig) -> "Gauge":
        stored, positions = ict_arrays(), rig.neutral.positions
        parts = np.searchsorted(stored["part_starts"], np.arange(len(positions)), "right") - 1
        names = stored["part_names"][parts]
        mouth = positions[stored["landmarks68"][[62, 66]]].mean(axis=0)
        return cls(
            rig, np.eye(3), mouth, np.isin(names, ["face", "mouth_socket"]), names == "teeth"
        )

    def gaps(self, rig: FaceRig, poses: Floats, x: float = _MIDDLE) -> Floats:
        """Return the least distance (F,) between the lips, or minus how deep they overlap."""
        gaps = []
        for upper, lower in zip(*self._posed(rig, poses, self._lips[x]), strict=True):
            above = upper[:, None, 0] - lower[:, 0]
            stacked = np.abs(upper[:, None, 1] - lower[:, 1]) < _SAME_DEPTH
            overlap = above[stacked].min(initial=0)
            gaps.append(overlap if overlap < 0 else cdist(upper, lower).min())
        return np.array(gaps)

    def side_gaps(self, rig: FaceRig, poses: Floats) -> Floats:
        """Return the wider (F,) of the gaps 10 mm to the left and to the right."""
        return np.asarray(np.max([self.gaps(rig, poses, x) for x in _SIDES], axis=0))

    def to_teeth(self, rig: FaceRig, poses: Floats) -> Floats:
        """Return the least distance (F,) from the lower lip to the upper teeth."""
        pairs = zip(*self._posed(rig, poses, self._teeth), strict=True)
        return np.array([cdist(teeth, lip).min() for teeth, lip in pairs])

    def _posed(self, rig: FaceRig, poses: Floats, parts: tuple[SurfacePoints, ...]) -> list[Floats]:
        return [self._to_mouth(rig.pose_points(points, poses))[..., 1:] for points in parts]


def middle_rows(timings: Timings, phones: str) -> list[int]:
    """Return the row nearest to the middle of each of these phones."""
    chosen = (each for each in timings.phones if each.name in phones.split())
    return [round(30 * (each.start + each.end)) for each in chosen]


def evenly_spoken(phones: str, seconds: float, start: float = 0.3) -> Timings:
    """Return simulated timings in which each phone takes as long, and silence follows."""
    spoken = [
        Phone(name, start + index * seconds, start + (index + 1) * seconds)
        for index, name in enumerate(phones.split())
    ]
    return Timings((*spoken, Phone("SIL", spoken[-1].end, spoken[-1].end + 0.4)))


def with_unknown_names(rig: FaceRig) -> FaceRig:
    controls = (replace(each, name=f"Key {index}") for index, each in enumerate(rig.controls))
    return replace(rig, controls=tuple(controls))


def with_vowel_shapes(rig: FaceRig) -> FaceRig:
    """Return a simulated VRM rig: five vowels and no other control, mixed from ARKit's shapes."""
    mixes = {
        "A": {"jawOpen": 0.45, "mouthUpperUp": 0.2},
        "I": {"jawOpen": 0.05, "mouthStretch": 0.5, "mouthLowerDown": 0.6, "mouthUpperUp": 0.3},
        "U": {"jawOpen": 0.1, "mouthPucker": 1.0},
        "E": {"jawOpen": 0.25, "mouthStretch": 0.4},
        "O": {"jawOpen": 0.3, "mouthPucker": 0.5, "mouthFunnel": 0.4},
    }
    poses = [
        [sum(mix[shape] for shape in mix if name.startswith(shape)) for name in rig.control_names]
        for mix in mixes.values()
    ]
    return FaceRig.linear(
        rig.neutral, list(mixes), rig.pose(np.array(poses)) - rig.neutral.positions
    )
