"""The head's color texture, painted from each texel's place on the neutral."""

import io

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates
from scipy.spatial import KDTree

from facewright.core.arrays import Floats

from .assembly import Head
from .lids import lid_edge
from .source import MAKEHUMAN, Source

SIZE = 2048
# Colors are sRGB, and places are in millimeters.
SKIN = (205, 158, 132)
FLUSH = (200, 126, 112)
LIP = (178, 108, 100)
HAIR = (52, 40, 34)
GUM = (190, 98, 102)
THROAT = (48, 16, 18)
# The left brow from its inner end: across, height above the eye's center, and half its thickness.
_BROW = np.array([(10, 12.6, 2.6), (16, 14.0, 3.5), (28, 16.4, 3.3), (42, 17.4, 2.6),
                  (50, 15.2, 1.7), (56, 11.6, 0.6)])  # fmt: skip
# The hairline's height by degrees around the head from the front.
_HAIRLINE = np.array([(0, 99), (20, 100), (35, 100), (43, 87), (50, 72), (60, 58), (66, 30),
                      (73, 28), (77, 48), (90, 54), (102, 46), (114, 14), (135, -14),
                      (180, -22)])  # fmt: skip


def paint(head: Head, source: Source) -> Image.Image:
    random = np.random.default_rng(0)
    quads, places, source_uvs = _texels(head)
    colors = np.zeros((SIZE, SIZE, 3))

    def on(*pieces: str) -> tuple[np.ndarray, ...]:
        return np.nonzero(np.isin(quads, np.concatenate([head.pieces[name] for name in pieces])))

    lip_file = io.BytesIO(source.read(MAKEHUMAN + "textures/mpfb_lips.jpg"))
    lips = gaussian_filter(np.asarray(Image.open(lip_file).convert("L")) / 255, 1.2)
    skin = on("head", "neck")
    u, v = source_uvs[skin].T
    lip = map_coordinates(lips, [(1 - v) * len(lips) - 0.5, u * len(lips) - 0.5], order=1)
    grain = gaussian_filter(random.normal(size=(SIZE, SIZE)), 1.1)
    colors[skin] = _skin(head, places[skin], lip, (grain / grain.std())[skin])
    colors[on("sockets")] = (186, 112, 104)

    for side, center in zip(("left", "right"), 1000 * head.eye_centers, strict=True):
        eye = on(f"{side} eye")
        colors[eye] = _eye(places[eye] - center, random)
    # The mouth darkens inward, since the solid viewport casts no shadows there.
    front = 1000 * head.mesh.positions[head.vertices("upper teeth"), 1].min()
    for pieces, color, reach in (
        (("lining",), LIP, 16),
        (("upper gum", "lower gum"), GUM, 40),
        (("tongue",), (190, 100, 102), 58),
        (("upper teeth", "lower teeth"), (242, 232, 218), 85),
    ):
        inside = on(*pieces)
        colors[inside] = _mix(color, THROAT, _ease(places[inside][:, 1] - front, -2, reach))

    # Each island bleeds outward, so that seams do not show.
    nearest = distance_transform_edt(quads < 0, return_distances=False, return_indices=True)
    return Image.fromarray(colors[tuple(nearest)].clip(0, 255).round().astype(np.uint8))


def _skin(head: Head, places: Floats, lip: Floats, grain: Floats) -> Floats:
    mirrored = np.column_stack([np.abs(places[:, 0]), places[:, 1:]])
    eye = 1000 * head.eye_centers[0]

    def patch(center: tuple[float, float, float], radii: tuple[float, float, float]) -> Floats:
        return np.exp(-np.sum(((mirrored - center) / radii) ** 2, axis=1))

    flush = 0.45 * patch((44, -82, 6), (22, 30, 20)) + 0.4 * patch((0, -118, 2), (17, 20, 16))
    flush += 0.55 * patch((84, 0, 22), (13, 26, 36))
    colors = _mix(SKIN, FLUSH, flush)
    colors = _mix(
        colors, (160, 112, 100), 0.45 * patch((eye[0] - 2, eye[1] - 13, eye[2]), (19, 16, 11))
    )
    colors = _mix(colors, (168, 134, 122), 0.15 * patch((0, -92, -52), (48, 50, 30)))
    colors = _mix(colors * (1 + 0.006 * grain[:, None]), LIP, 0.85 * _ease(lip, 0.1, 0.9))

    # Lashes: a dark line along the edge of the lids, stronger on the upper one.
    margin = 1000 * _lid_margin(head)
    distance = KDTree(margin).query(mirrored, distance_upper_bound=5)[0]
    upper = _ease(mirrored[:, 2] - margin[:, 2].mean(), -1.5, 1)
    outward = _ease(mirrored[:, 0] - margin[:, 0].min(), 1, 7)
    lashes = (1 - _ease(distance, 0.5 + 0.5 * upper, 1.2 + upper)) * (0.4 + 0.55 * upper) * outward
    colors = _mix(colors, HAIR, lashes)
    colors = _mix(colors, HAIR, _brows(mirrored - [0, 0, eye[2]]))

    around = np.degrees(np.arctan2(mirrored[:, 0], -places[:, 1]))
    turns = np.arange(181)
    hairline = gaussian_filter(np.interp(turns, *_HAIRLINE.T), 2)
    above = places[:, 2] - np.interp(around, turns, hairline)
    cropped = _ease(above + 0.7 * grain, -5, 10) * (0.62 + 0.24 * _ease(places[:, 2], 30, 105))
    return _mix(colors, HAIR, cropped * (1 + 0.06 * grain))


def _lid_margin(head: Head) -> Floats:
    """Return points close together along the left lids' edge."""
    loop = head.mesh.positions[lid_edge(head, "Left")]
    shares = np.linspace(0, 1, 12, endpoint=False)[:, None, None]
    return (loop + shares * (np.roll(loop, 1, axis=0) - loop)).reshape(-1, 3)


def _brows(places: Floats) -> Floats:
    """Return how much brow covers each place. Hairs are drawn as seen from the front."""
    random, per_mm = np.random.default_rng(1), 16
    canvas = Image.new("L", (70 * per_mm, 30 * per_mm))
    draw = ImageDraw.Draw(canvas)
    for across in random.uniform(_BROW[0, 0], _BROW[-1, 0] - 2, 520):
        middle, half = (np.interp(across, _BROW[:, 0], _BROW[:, k]) for k in (1, 2))
        offset = random.triangular(-1.15, 0, 1.15)
        # Hairs stand up at the inner end, lie flat farther out, and lean toward the middle.
        degrees = np.interp(across, (10, 17, 30, 44, 56), (72, 36, 14, -8, -30)) - 14 * offset
        angle = np.radians(degrees + random.normal(0, 6))
        reach = random.uniform(1.2, 2.2) * np.array([np.cos(angle), np.sin(angle)])
        center = np.array([across, middle + half * offset])
        ends = per_mm * np.concatenate([center - reach, center + reach])
        draw.line(ends.tolist(), fill=int(random.uniform(170, 255)), width=2)
    hairs = np.asarray(canvas) / 255
    hairs = 0.75 * gaussian_filter(hairs, 1.6) + 0.6 * gaussian_filter(hairs, 9)
    cover = map_coordinates(hairs, per_mm * places[:, [2, 0]].T, order=1)
    return np.minimum(cover, 0.92) * (places[:, 1] < -50)


def _eye(places: Floats, random: np.random.Generator) -> Floats:
    radius = np.where(places[:, 1] < 0, np.hypot(places[:, 0], places[:, 2]), 15.0)
    angle = np.arctan2(places[:, 2], places[:, 0])
    spokes = np.linspace(-np.pi, np.pi, 140, endpoint=False)
    fibers = np.interp(angle, spokes, random.uniform(0.78, 1.2, len(spokes)), period=2 * np.pi)
    iris = _mix((122, 84, 44), (96, 84, 58), _ease(radius, 2.4, 4.6)) * fibers[:, None]
    iris = _mix(iris, (34, 34, 32), _ease(radius, 4.9, 5.8))
    iris = _mix((6, 6, 8), iris, _ease(radius, 1.9, 2.2))
    white = _mix((232, 226, 220), (214, 168, 160), _ease(radius, 8, 15))
    return _mix(iris, white, _ease(radius, 5.7, 6.2))


def _texels(head: Head) -> tuple[np.ndarray, Floats, Floats]:
    """Return each texel's quad (-1 for none), its place in millimeters and its source UV."""
    quads, values = np.full((SIZE, SIZE), -1), np.zeros((SIZE, SIZE, 5))
    pixels = (head.mesh.uvs * [1, -1] + [0, 1]) * SIZE - 0.5
    corners = np.dstack([1000 * head.mesh.positions[head.mesh.quads], head.source_uvs])
    for quad in range(len(pixels)):
        for triangle in ([0, 1, 2], [0, 2, 3]):
            flat = pixels[quad, triangle]
            matrix = np.column_stack([flat, np.ones(3)])
            if abs(np.linalg.det(matrix)) < 1e-9:
                continue
            low, high = np.floor(flat.min(axis=0)), np.ceil(flat.max(axis=0))
            x, y = np.mgrid[low[0] : high[0] + 1, low[1] : high[1] + 1].reshape(2, -1).astype(int)
            weights = np.column_stack([x, y, np.ones(len(x))]) @ np.linalg.inv(matrix)
            inside = (weights > -1e-6).all(axis=1)
            quads[y[inside], x[inside]] = quad
            values[y[inside], x[inside]] = weights[inside] @ corners[quad, triangle]
    return quads, values[..., :3], values[..., 3:]


def _ease(values: Floats, start: Floats | float, end: Floats | float) -> Floats:
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def _mix(under: Floats | tuple[int, ...], over: Floats | tuple[int, ...], share: Floats) -> Floats:
    return np.asarray(under) + share[:, None] * (np.asarray(over) - np.asarray(under))
