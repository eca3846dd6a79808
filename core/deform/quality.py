"""How good a deformer is: leave-one-out errors, holes in its pose space, and test motion."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.rigid import squared_lengths
from .model import Deformer
from .rbf_fitting import caution

_MOVING = 0.02  # of the largest travel: stiller vertices would only flatter the means
_HOLE = 0.3  # in a region's pose space, where its farthest scan lies at about 1
_NOTICEABLE = 1e-3  # meters by which some edge must differ from the nearest scan
_BLOCK = 1024
_MOST_BLEND_FRAMES = 100_000


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    """Errors in meters when each scan is predicted from its markers and the other scans."""

    names: tuple[str, ...]
    errors: Floats  # (E, V)
    laplacian_errors: Floats  # (E, V): from the base alone
    moving: Ints  # the vertices that the figures for each scan cover

    @property
    def per_scan(self) -> Floats:
        """Mean error (E,)."""
        return np.asarray(self.errors[:, self.moving].mean(axis=1))

    @property
    def laplacian_per_scan(self) -> Floats:
        return np.asarray(self.laplacian_errors[:, self.moving].mean(axis=1))

    @property
    def worst_per_scan(self) -> Floats:
        """Largest error (E,)."""
        return np.asarray(self.errors.max(axis=1))

    @property
    def per_vertex(self) -> Floats:
        """Mean error (V,) over the scans, for a heat map."""
        return np.asarray(self.errors.mean(axis=0))

    def summary(self) -> str:
        return (
            f"Leave-one-out error {1000 * self.per_scan.mean():.2f} mm "
            f"(Laplacian only: {1000 * self.laplacian_per_scan.mean():.2f} mm)"
        )


@dataclass(frozen=True)
class Hole:
    """A pose in a take that no scan is near. One sculpted fix at `frame` fills it."""

    frame: int  # the worst, counted from 0
    region: int
    vertex: int  # in the middle of the region
    marker: str  # the one that is farthest from its place in the nearest scan
    distance: float  # to the nearest scan, where the region's farthest scan is about 1 from neutral
    gap: float  # how far that marker is from there, in meters
    nearest: str | None  # that scan; None for the neutral
    frames: int  # how many frames the fix would help


def leave_one_out(deformer: Deformer) -> LeaveOneOut:
    """Return the errors with each scan taken out of the pose space, in closed form.

    The base, the regions and the inputs' scales stay as they were trained on all the scans.
    """
    space, markers, scans = deformer.space, deformer.example_markers, deformer.scans.positions
    own = np.arange(len(scans)), slice(None), np.arange(len(scans)) + 1
    rows = space.solvers[:, 1:].transpose(1, 0, 2)
    pivots = rows[own][..., None]
    weights = -rows / np.where(pivots == 0, 1, pivots)
    weights[own] = 0
    distances = space.distances(space.poses[1:])
    distances[own] = np.inf
    # A scan with the same markers as an earlier one has no weight to take away.
    unused = ~pivots.any(axis=(1, 2))
    weights[unused, :, 0] = 1
    weights = space.limited(weights, distances.min(axis=2))[..., 1:]
    if unused.any():
        weights[unused] = deformer.weights(markers[unused])

    errors = np.empty((2, *scans.shape[:2]), np.float32)
    travel = np.zeros(scans.shape[1])
    for block in deformer.blocks(len(scans)):
        meshes = np.empty(scans[block].shape, np.float32)
        for kind, used in enumerate((weights[block], None)):
            deformer.blend(markers[block], used, meshes)
            errors[kind, block] = np.sqrt(squared_lengths(meshes - scans[block]))
        moved = squared_lengths(scans[block] - deformer.neutral.positions.astype(np.float32))
        travel = np.maximum(travel, np.sqrt(moved.max(axis=0)))
    moving = np.flatnonzero(travel >= _MOVING * travel.max())
    return LeaveOneOut(deformer.example_names, errors[0], errors[1], moving)


def find_holes(deformer: Deformer, marker_positions: Floats, count: int = 10) -> list[Hole]:
    """Return up to `count` holes that stabilized markers (F, M, 3) fall into, the worst first.

    Each hole counts as filled before the next is sought, so no two ask for the same fix.
    """
    take, space, graph = deformer.checked(marker_positions), deformer.space, deformer.graph
    unit = caution(len(deformer.example_names))
    wide = _HOLE * unit
    nearest = np.zeros((len(take), len(space.columns)))
    for start in range(0, len(take), _BLOCK):
        block = slice(start, start + _BLOCK)
        nearest[block] = space.distances(graph.strains(take[block])).min(axis=2)
    nearest[:, deformer.parts.inner_regions(len(space.columns))] = 0  # teeth are not sculpted
    frames = np.flatnonzero((nearest > wide).any(axis=1))
    nearest = nearest[frames]
    poses = np.concatenate([deformer.rest_markers[None], deformer.example_markers])
    holes: list[Hole] = []
    for _ in range(4 * count):
        if len(holes) == count or not len(frames):
            break
        row, region = divmod(int(nearest.argmax()), nearest.shape[1])
        frame = int(frames[row])
        inputs = graph.strains(take[frame][None])
        distances = space.distances(inputs)[0, region]
        pose = int(distances.argmin())
        watched = space.columns[region]
        blame = np.square(space.scales[region] * (inputs[0] - space.poses[pose])[watched])
        ends = np.repeat(blame, 2)
        marker = int(np.bincount(graph.edges[watched].ravel(), ends)[: take.shape[1]].argmax())
        gap = float(np.linalg.norm(take[frame, marker] - poses[pose, marker]))

        helped = 0
        for start in range(0, len(frames), _BLOCK):
            block = slice(start, start + _BLOCK)
            apart = np.sqrt(np.square(graph.strains(take[frames[block]]) - inputs) @ space.metric.T)
            before = nearest[block]
            helped += int(((before > wide) & (apart < before))[:, region].sum())
            nearest[block] = np.where(apart < 0.6 * before, 0, np.minimum(before, apart))
        still_open = (nearest > wide).any(axis=1)
        frames, nearest = frames[still_open], nearest[still_open]
        if gap > _NOTICEABLE:
            holes.append(
                Hole(
                    frame=frame,
                    region=region,
                    vertex=int(deformer.region_centers[region]),
                    marker=deformer.marker_names[marker],
                    distance=float(distances[pose]) / unit,
                    gap=gap,
                    nearest=deformer.example_names[pose - 1] if pose else None,
                    frames=helped,
                )
            )
    return holes


def random_blends(
    deformer: Deformer, frames: int = 240, frames_per_pose: int = 20, seed: int = 0
) -> Floats:
    """Return markers (F, M, 3) that ease from the neutral through random blends of the scans."""
    if not 1 <= frames <= _MOST_BLEND_FRAMES or frames_per_pose < 1:
        raise FacewrightError(
            f"Choose from 1 to {_MOST_BLEND_FRAMES:,} frames, and at least one for each pose."
        )
    random, count = np.random.default_rng(seed), len(deformer.example_names)
    keys = np.zeros((frames // frames_per_pose + 2, count))
    for key in keys[1:]:
        chosen = random.choice(count, min(count, random.integers(2, 4)), replace=False)
        key[chosen] = random.dirichlet(np.ones(len(chosen))) * random.uniform(0.7, 1)
    before, along = np.divmod(np.arange(frames), frames_per_pose)
    eased = (0.5 - 0.5 * np.cos(np.pi * along / frames_per_pose))[:, None]
    shares = (1 - eased) * keys[before] + eased * keys[before + 1]
    rest = deformer.rest_markers
    blends: Floats = rest + np.tensordot(shares, deformer.example_markers - rest, axes=1)
    return blends
