"""A simulated actor whose skin moves in ways that no deformer's own model contains.

On top of a rig's shapes: muscles that saturate, a jaw that swings on an arc and carries the
expression with it, combinations, bulging under compression, skin that slides over the curve of
the skull, and lips that press on each other. It works on the ICT head and on the sample head.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..core.arrays import Bools, Floats, Ints
from ..core.deform.scan_set import ScanSet
from ..core.geometry.mesh import Mesh
from ..core.geometry.rigid import fit_rigid_frames, move_frames, rotation_matrices
from ..core.geometry.sampling import connected_pieces, triangle_areas
from ..core.geometry.surface_points import SurfacePoints
from ..core.geometry.vectors import farthest_first
from ..core.markers.take import MarkerTake
from ..core.rig.anatomy import find_anatomy
from ..core.rig.face_rig import FaceRig
from ..core.rig.skin import find_skin
from .reference_data import SCAN_SESSION, ict_rig, live_link_controls

ICT_FACE_VERTICES = 9409  # the part that ICT calls the face; they come first
_BULGE, _SKULL_RADIUS, _COMBINATIONS = 4e-3, 0.06, 24


class Actor:
    """Poses a head from the rig's controls, nonlinearly. `rig` must have a `jawOpen` shape."""

    def __init__(self, rig: FaceRig, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.rig, self.neutral = rig, rig.neutral
        rest = self._rest = rig.neutral.positions.astype(np.float32)
        deltas = (rig.pose(np.eye(len(rig.controls))) - rest).astype(np.float32)
        self._saturation = random.uniform(0.5, 2.0, len(deltas))
        pieces = connected_pieces(rig.neutral)
        self._jaw = rig.control_names.index("jawOpen")
        travel = np.linalg.norm(deltas, axis=2)
        self.skin: Bools = pieces == np.bincount(pieces, travel.sum(axis=0)).argmax()
        smooth = _Smoother(rig.neutral)
        normals = smooth(rig.neutral.vertex_normals, 4) * self.skin[:, None]
        self._normals = normals.astype(np.float32)

        opening = deltas[self._jaw].copy()
        chin = travel[self._jaw] > 0.8 * travel[self._jaw].max()
        (turn,), (shift,) = fit_rigid_frames(
            rest[None, chin], (rest + opening)[chin], np.ones((1, chin.sum()))
        )
        self._swing = Rotation.from_matrix(turn).as_rotvec()
        self._hinge = np.linalg.lstsq(np.eye(3) - turn, shift, rcond=1e-6)[0].astype(np.float32)
        swung = (rest - self._hinge) @ (turn - np.eye(3)).T
        carried = (opening * swung).sum(axis=1) / np.maximum(np.square(swung).sum(axis=1), 1e-5)
        self._on_jaw = np.clip(carried, 0, 1).astype(np.float32)

        self._strains = smooth(_area_strains(rig.neutral, deltas).T, 8).T.astype(np.float32)
        self._lip_gaps, self._lip_push = self._lips(deltas, opening[chin].mean(axis=0), smooth)
        deltas[self._jaw] -= self._on_jaw[:, None] * swung

        # Shapes that move the same skin hold each other back, and heap it up.
        shares = (travel / np.maximum(travel.max(axis=1, keepdims=True), 1e-9)) * self.skin
        shares[[name.startswith(("eyeLook", "Pupil")) for name in rig.control_names]] = 0
        shares[self._jaw] = 0
        overlap = np.triu((shares * travel) @ (shares * travel).T, 1)
        order = random.permutation(np.argsort(overlap, axis=None)[-3 * _COMBINATIONS :])
        self._pairs = np.unravel_index(order[:_COMBINATIONS], overlap.shape)
        combinations = [
            (shares[a] * shares[b])[:, None]
            * (random.uniform(1e-3, 3e-3) * normals - 0.3 * (deltas[a] + deltas[b]))
            for a, b in zip(*self._pairs, strict=True)
        ]
        self._shapes = np.concatenate([deltas, combinations], dtype=np.float32)

    def _lips(self, deltas: Floats, down: Floats, smooth: "_Smoother") -> tuple[Floats, Floats]:
        """Return how each shape parts the lips near each vertex (C, V), and their give (V, 3)."""
        down = down / np.linalg.norm(down)
        sides = [self.skin & (self._on_jaw < 0.25), self.skin & (self._on_jaw > 0.6)]
        (above, upper), (below, lower) = (
            cKDTree(self._rest[side]).query(self._rest) for side in sides
        )
        upper, lower = np.flatnonzero(sides[0])[upper], np.flatnonzero(sides[1])[lower]
        near = np.exp(-np.square((above + below) / 0.01)) * self.skin
        gaps = smooth(((deltas[:, lower] - deltas[:, upper]) @ down).T, 4).T
        push = near[:, None] * (np.clip(self._on_jaw - 0.5, -0.4, 0.4)[:, None] * down)
        push += 0.3 * near[:, None] * self._normals
        return gaps.astype(np.float32), smooth(push, 2).astype(np.float32)

    def pose(self, controls: Floats, vertices: Ints | slice = slice(None)) -> Floats:
        """Return the positions (F, V, 3) of the vertices, on the skull, for controls (F, C)."""
        active = (np.expm1(-self._saturation * controls) / np.expm1(-self._saturation)).astype("f4")
        weights = np.hstack([active, active[:, self._pairs[0]] * active[:, self._pairs[1]]])
        motion = np.tensordot(weights, self._shapes[:, vertices], axes=1)
        normals = self._normals[vertices]

        squeeze = np.maximum(-active @ self._strains[:, vertices], 0)
        sliding = np.square(motion).sum(axis=2) - np.square((motion * normals).sum(axis=2))
        lift = _BULGE * np.tanh(2 * squeeze) ** 2 - sliding / (2 * _SKULL_RADIUS)
        pressed = np.maximum(-active @ self._lip_gaps[:, vertices], 0)
        motion += lift[..., None] * normals + pressed[..., None] * self._lip_push[vertices]

        posed = self._rest[vertices] + motion
        turns = rotation_matrices(active[:, self._jaw, None] * self._swing) - np.eye(3)
        swung = (posed - self._hinge) @ turns.transpose(0, 2, 1).astype(np.float32)
        positions: Floats = posed + self._on_jaw[vertices, None] * swung
        return positions

    def pose_points(self, controls: Floats, points: SurfacePoints) -> Floats:
        """Return the positions (F, N, 3) of surface points, on the skull."""
        corners = self.pose(controls, points.triangles.ravel()).reshape(len(controls), -1, 3, 3)
        positions: Floats = np.einsum("fnkd,nk->fnd", corners, points.weights.astype(np.float32))
        return positions


class _Smoother:
    """Averages per-vertex values (V, D) with their neighbors, a number of times."""

    def __init__(self, mesh: Mesh) -> None:
        count, ends = len(mesh.positions), np.roll(mesh.triangles, 1, axis=1).ravel()
        links = csr_matrix((np.ones(len(ends)), (mesh.triangles.ravel(), ends)), (count, count))
        links = links + links.T + diags(np.ones(count))
        self._average = diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links

    def __call__(self, values: Floats, rounds: int) -> Floats:
        for _ in range(rounds):
            values = self._average @ values
        return values


def _area_strains(mesh: Mesh, deltas: Floats) -> Floats:
    """Return the rate (C, V) at which each shape changes the skin's area around each vertex."""

    def areas(positions: Floats) -> Floats:
        each = np.repeat(triangle_areas(positions, mesh.triangles), 3)
        return np.bincount(mesh.triangles.ravel(), each, len(positions)) + 1e-12

    rest = areas(mesh.positions)
    rates = [(areas(mesh.positions + 0.2 * delta) / rest - 1) / 0.2 for delta in deltas]
    return np.clip(rates, -1, 1)


def ict_actor(seed: int = 0) -> Actor:
    return Actor(ict_rig(arkit_only=True), seed)


def made_up_controls(rig: FaceRig, frames: int, seed: int = 0) -> Floats:
    """Return a performance (F, C) that needs no data: a new expression every 12 frames."""
    random = np.random.default_rng(seed)
    shape = (frames // 12 + 2, len(rig.controls))
    keys = random.uniform(0.2, 0.9, shape) * (random.random(shape) < 0.1)
    keys[:, rig.control_names.index("jawOpen")] = np.maximum(random.uniform(-0.5, 0.8, shape[0]), 0)
    keys[:, [name == "mouthClose" for name in rig.control_names]] = 0
    before, along = np.divmod(np.arange(frames), 12)
    eased = (0.5 - 0.5 * np.cos(np.pi * along / 12))[:, None]
    controls: Floats = (1 - eased) * keys[before] + eased * keys[before + 1]
    return controls


@dataclass(frozen=True, eq=False)
class ScanSession:
    scans: ScanSet  # each with its own rigid motion
    aligned: ScanSet  # the truth: on the neutral's skull
    controls: Floats  # (S, C)


def simulate_scans(
    actor: Actor, count: int = 60, seed: int = 0, controls: Floats | None = None
) -> ScanSession:
    """Return scans of the most different poses among `controls`, or of a real range of motion."""
    random = np.random.default_rng(seed)
    if controls is None:
        controls = live_link_controls(actor.rig, SCAN_SESSION)[seed % 3 :: 3]
    probes = np.flatnonzero(actor.skin)[:: max(actor.skin.sum() // 600, 1)]
    poses = (actor.pose(controls, probes) - actor.neutral.positions[probes]).reshape(
        len(controls), -1
    )
    chosen, gaps = [], np.linalg.norm(poses, axis=1)
    for _ in range(count):
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(poses - poses[chosen[-1]], axis=1))
    aligned = actor.pose(controls[chosen])
    turns = rotation_matrices(random.normal(size=(count, 3)) * np.radians(6))
    moved = move_frames(aligned, turns, random.normal(size=(count, 3)) * 0.02)
    names = tuple(f"scan_{index:02d}" for index in range(count))
    return ScanSession(
        ScanSet(actor.neutral, names, moved),
        ScanSet(actor.neutral, names, aligned),
        controls[chosen],
    )


def marker_places(actor: Actor, count: int = 150, seed: int = 0) -> SurfacePoints:
    """Return points between vertices, spread over the visible front of the face, in no order."""
    random = np.random.default_rng(seed)
    skin = find_skin(actor.rig)
    x, y, z = find_anatomy(skin).to_face.apply(skin.positions).T
    face = (skin.normals @ skin.front > 0.1) & (np.hypot(x / 70, (y - 38) / 88) < 1) & (z > -60)
    pool = random.permutation(np.flatnonzero(face))[: 10 * count]
    chosen = pool[farthest_first(skin.positions[pool], count)]
    # Not the skin's own samples, among which the automatic binding chooses.
    triangles = skin.points.triangles[random.permutation(chosen)]
    return SurfacePoints(triangles, random.dirichlet(np.ones(3), count))


def simulate_take(
    actor: Actor,
    places: SurfacePoints,
    controls: Floats,
    seed: int = 0,
    *,
    noise: float = 0.1e-3,
    gap_share: float = 0.02,
    headband: int = 0,
    shuffled: bool = False,
    rate: float = 60.0,
) -> MarkerTake:
    """Return unnamed markers with free head motion in any orientation, noise and gaps.

    The truth is `actor.pose(controls)`. Columns follow `places`, then the headband's markers,
    unless they are shuffled.
    """
    random = np.random.default_rng(seed)
    frames = len(controls)
    blocks = np.array_split(controls, 1 + frames // 2000)
    face = np.concatenate([actor.pose_points(block, places) for block in blocks])
    if headband:
        band = _headband(actor, places, headband)
        face = np.concatenate([face, np.broadcast_to(band, (frames, headband, 3))], axis=1)
    phases = np.arange(frames)[:, None] / rate * random.uniform(0.4, 2.0, 6) + random.random(6) * 6
    turns = Rotation.random(random_state=seed).as_matrix() @ rotation_matrices(
        0.3 * np.sin(phases[:, :3])
    )
    shifts = 0.05 * np.sin(phases[:, 3:]) + random.uniform(-1.5, 1.5, 3)
    positions = move_frames(face.astype(np.float32), turns, shifts)
    positions += noise * random.standard_normal(positions.shape, np.float32)
    count, longest = positions.shape[1], max(min(round(0.5 * rate), frames // 4), 2)
    for _ in range(round(gap_share * frames * count / (longest / 2))):
        start = random.integers(frames)
        positions[start : start + random.integers(1, longest), random.integers(count)] = np.nan
    if shuffled:
        positions = positions[:, random.permutation(count)]
    names = [f"M{index:03d}" for index in range(count)]
    return MarkerTake.measured(names, positions, rate, name=f"simulated take {seed}")


def _headband(actor: Actor, places: SurfacePoints, count: int) -> Floats:
    """Return points (count, 3) that stand 25 mm off the top of the forehead."""
    rest = places.sample(actor.neutral.positions)
    jaw = places.sample(actor._on_jaw[:, None])[:, 0] > 0.6
    height = rest @ (rest.mean(axis=0) - rest[jaw].mean(axis=0))
    top = np.argsort(-height)[: 2 * count : 2]
    band: Floats = rest[top] + 0.025 * places.sample(actor.neutral.vertex_normals)[top]
    return band
