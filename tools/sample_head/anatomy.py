"""Eyeballs, teeth and gums of our own, which move as MakeHuman's rough stand-ins do."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from facewright.core.arrays import Floats

from .source import Part, Source

MM = 0.001
EYE_RADIUS = 14.6 * MM  # larger than life, as MakeHuman's lids are modeled for it
# Degrees from the line of sight, closest where the eye shows.
_EYE_RINGS = (1.0, 8, 16, 23, 31, 40, 50, 62, 76, 92, 115, 145, 175)
# From the middle outward, in millimeters: width, thickness and height of the crown.
_UPPER_TEETH = ((8.6, 5.5, 10.5), (6.6, 5, 9.2), (7.4, 7, 10), (6.8, 8, 8.4), (6.6, 8, 7.8),
                (9.8, 10, 7.2), (9.2, 10, 6.8))  # fmt: skip
_LOWER_TEETH = ((5.4, 5, 9), (5.8, 5, 9), (6.6, 6.5, 9.6), (6.8, 7.5, 8.2), (7, 8, 7.8),
                (10.4, 10, 7.2), (10, 10, 6.8))  # fmt: skip
# The outer face of half the upper arch, from between the front teeth: across and back.
_ARCH = ((0, 0), (8.5, 1.2), (14.6, 4.6), (19.4, 10.6), (23.6, 21), (27.4, 36), (29.5, 52))


def eye_center(source: Source, side: str) -> Floats:
    """Return the center of the left ("l") or right ("r") eyeball."""
    return source.part(f"joint-{side}-eye", shapes=False).positions.mean(axis=0)


def eyeball(source: Source, side: str) -> Part:
    """Return a sphere that turns about its own center with the eyeLook shapes."""
    polar = np.radians(_EYE_RINGS)[:, None]
    turn = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    across, up = np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn)
    rings = EYE_RADIUS * np.stack([across, -np.cos(polar) + 0 * turn, up], axis=-1)
    ball = _tube(rings)
    # Seen from the front, with the hidden back squeezed into the margin.
    reach = np.repeat(np.sqrt(np.sin(polar / 2) * np.sin(np.minimum(polar, 1.2) / 2)), len(turn))
    flat = ball.positions[:, [0, 2]]
    uvs = (flat * (reach / np.linalg.norm(flat, axis=1))[:, None])[ball.quads]
    back = (ball.quads >= len(reach) - len(turn)).all(axis=1)
    uvs[back] = 0.05 * uvs[back] + 0.9 * reach.max()
    stand_in = source.part(f"helper-{side}-eye")
    deltas = {
        name: ball.positions @ rigid_motion(stand_in.positions, delta)[0].T - ball.positions
        for name, delta in stand_in.deltas.items()
    }
    return Part(ball.positions + eye_center(source, side), ball.quads, uvs, deltas)


def dental_arch(source: Source, jaw: str) -> tuple[Part, Part]:
    """Return the teeth and the gum of the "upper" or "lower" jaw."""
    upper = jaw == "upper"
    sizes = np.array(_UPPER_TEETH if upper else _LOWER_TEETH) * MM
    rootward = np.array([0.0, 0.0, 1.0 if upper else -1.0])
    front_teeth = source.part("helper-upper-teeth", shapes=False).positions
    # The upper teeth bite in front of and over the lower ones.
    bite = np.array([0.0, -0.2, -2.6] if upper else [0.0, 2.8, -0.8]) * MM
    origin = np.array([0.0, *front_teeth[:, 1:].min(axis=0)]) + bite
    half = np.array(_ARCH) * MM * (1.0 if upper else 0.93)
    outline = np.concatenate([half[:0:-1] * [-1, 1], half])
    outline = origin + np.column_stack([outline, 0.11 * outline[:, 1]])
    along = np.concatenate([[0], np.linalg.norm(np.diff(outline, axis=0), axis=1).cumsum()])
    arch = CubicSpline(along - along[-1] / 2, outline)

    def place(distance: Floats, inward: Floats, height: Floats) -> Floats:
        normal = np.cross([0.0, 0.0, 1.0], arch(distance, 1))
        return arch(distance) + inward[..., None] * normal + height[..., None] * rootward

    middles = sizes[:, 0].cumsum() - sizes[:, 0] / 2
    crowns = []
    for index, (middle, size) in enumerate(zip(middles, sizes, strict=True)):
        distance, inward, height = _crown(index, size, upper)
        crowns += [_tube(place(side * middle + distance, inward, height)) for side in (1, -1)]
    teeth, gum = _joined(crowns), _tube(place(*_gum(middles, sizes)))
    stand_in = source.part(f"helper-{jaw}-teeth")
    return _carried(teeth, stand_in), _carried(gum, stand_in)


def tongue(source: Source) -> Part:
    """Return MakeHuman's tongue, lying lower so that it does not fill an open mouth."""
    part, drop = source.part("helper-tongue"), np.array([0.0, 0.0, 3.5 * MM])
    deltas = part.deltas | {"tongueOut": part.deltas["tongueOut"] + drop}
    return Part(part.positions - drop, part.quads, part.uvs, deltas)


def rigid_motion(positions: Floats, delta: Floats) -> tuple[Floats, Floats]:
    """Return the rotation and translation that come closest to moving points by `delta`."""
    if np.abs(delta).max() < 0.2 * MM:
        return np.eye(3), np.zeros(3)
    moved = positions + delta
    before, after = positions.mean(axis=0), moved.mean(axis=0)
    rotation = Rotation.align_vectors(moved - after, positions - before)[0].as_matrix()
    return rotation, after - rotation @ before


def _crown(index: int, size: Floats, upper: bool) -> tuple[Floats, Floats, Floats]:
    """Return one tooth's rings, from its edge to its root: along the arch, inward and height."""
    width, thickness, height = size
    across = np.array([-1, -0.62, 0.62, 1, 1, 0.55, -0.55, -1])
    depth = np.array([0.2, 0, 0, 0.2, 0.7, 1, 1, 0.7])
    edge_width = 0.45 if index == 2 else 0.88  # the canine is pointed
    edge_thickness = (0.22, 0.22, 0.3, 0.65, 0.7, 0.8, 0.8)[index]
    widths = np.array([edge_width, 0.99, 1.03, 0.92])[:, None]
    thicknesses = np.array([edge_thickness, edge_thickness + 0.15, 0.95, 1.0])[:, None]
    setbacks = np.array([0.5, 0.1, 0.0, 0.9])[:, None] * MM
    lift = 0.6 * MM if upper and index == 1 else 0.0
    heights = lift + height * np.array([0.0, 0.09 + 0.12 * (index == 2), 0.55, 1.12])[:, None]
    return (
        across * widths * width / 2,
        setbacks + depth * thicknesses * thickness,
        heights + 0 * across,
    )


def _gum(middles: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return cross sections of a ridge whose margin dips between the teeth."""
    stations = (middles[:, None] + sizes[:, :1] * [-0.22, 0.22, 0.5]).ravel()
    margin = (sizes[:, 2:] * [0.9, 0.9, 0.72]).ravel()
    thickness = np.repeat(sizes[:, 1], 3)
    stations = np.concatenate([-stations[::-1], [0], stations])
    margin, thickness = (np.concatenate([v[::-1], v[2:3], v]) for v in (margin, thickness))
    one = np.full_like(stations, MM)
    inward = [0.3 * one, -0.3 * one, 1.5 * one, thickness + 6 * one, thickness + one, thickness]
    height = [margin, 12 * one, 18 * one, 18 * one, 11 * one, margin]
    return stations[:, None] + np.zeros(6), np.stack(inward, 1), np.stack(height, 1)


def _tube(rings: Floats) -> Part:
    """Return rings (R, N, 3), N even, as a closed surface of quads that faces outward."""
    count, size = rings.shape[:2]
    row, column = np.divmod(np.arange((count - 1) * size), size)
    rows, columns = row[:, None] + [0, 0, 1, 1], column[:, None] + [0, 1, 1, 0]
    step = np.arange(size // 2 - 1)
    cap = np.stack([step, step + 1, size - 2 - step, size - 1 - step], axis=1)
    quads = np.concatenate([rows * size + columns % size, cap[:, ::-1], cap + (count - 1) * size])
    # The caps are disks at either end of the unrolled wall.
    angle = 2 * np.pi * cap / size
    disk = 0.1 * np.stack([np.cos(angle), np.sin(angle)], axis=-1)
    wall = np.stack([columns / size, 0.72 * rows / (count - 1)], axis=-1)
    uvs = np.concatenate([wall, disk[:, ::-1] + [0.25, 0.86], disk + np.array([0.75, 0.86])])
    positions = rings.reshape(-1, 3)
    a, b, c, d = positions[quads].transpose(1, 0, 2)
    if np.sum((a + b + c + d) * np.cross(c - a, d - b)) < 0:
        quads, uvs = quads[:, ::-1], uvs[:, ::-1]
    return Part(positions, quads, uvs, {})


def _joined(parts: Sequence[Part]) -> Part:
    """Return the parts as one, with their UVs side by side in two rows."""
    starts = np.cumsum([0, *(len(part.positions) for part in parts[:-1])])
    return Part(
        np.concatenate([part.positions for part in parts]),
        np.concatenate([part.quads + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.uvs + 1.15 * np.array(divmod(i, 2)) for i, part in enumerate(parts)]),
        {},
    )


def _carried(part: Part, stand_in: Part) -> Part:
    deltas = {}
    for name, delta in stand_in.deltas.items():
        rotation, translation = rigid_motion(stand_in.positions, delta)
        deltas[name] = part.positions @ rotation.T + translation - part.positions
    return Part(part.positions, part.quads, part.uvs, deltas)
