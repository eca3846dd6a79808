"""Training a deformer from scans."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.laplacian import surface_graph
from ..geometry.rigid import squared_lengths
from ..geometry.sampling import _welded_vertices
from ..geometry.surface_points import SurfacePoints
from .interpolation import free_nodes, mark_skin, skin_weights
from .loose_pieces import carriers, find_solids, solid_weights
from .marker_graph import build_marker_graph
from .model import Deformer, RigidParts, leftovers
from .rbf_fitting import fit_pose_space
from .scan_set import ScanSet
from .settings import DeformerSettings
from .skin_regions import spread_regions, strongest_regions

_DEFAULTS = DeformerSettings()


def train_deformer(
    scans: ScanSet,
    markers: SurfacePoints,
    settings: DeformerSettings = _DEFAULTS,
    *,
    names: Sequence[str] | None = None,
    signals: Mapping[str, Floats] | None = None,
) -> Deformer:
    """Return the deformer that the markers drive through the stabilized scans.

    `names` are the markers'. `signals` maps a name to its value (E,) in each scan, with 0 at
    the neutral; without them, gaze and blink are measured on the scans' eyeballs and lids.
    """
    if len(markers) < 3 or not scans.names:
        raise FacewrightError("A deformer needs at least one scan and three markers.")
    names = tuple(names or (f"marker{index + 1}" for index in range(len(markers))))
    neutral, deltas = scans.neutral.positions.astype(np.float64), scans.deltas
    rest = markers.sample(neutral)
    moves = markers.sample(scans.positions) - rest
    travel = np.sqrt(squared_lengths(deltas).max(axis=0))
    skin = mark_skin(surface_graph(scans.neutral, _welded_vertices(scans.neutral)), markers, rest)
    base = skin_weights(skin, free_nodes(skin, travel), int(settings.smoothing))
    centers, shares = spread_regions(skin, travel, int(settings.regions))
    solids = find_solids(neutral, deltas, skin)
    of_vertex = np.full(len(neutral), -1)
    for part, solid in enumerate(solids):
        of_vertex[solid.vertices] = part
        base[solid.vertices] = solid_weights(solid, rest, moves)
    riders = np.flatnonzero(~skin.on_skin & (of_vertex < 0) & (travel > 1e-6))
    if len(riders):
        blend = carriers(neutral, deltas, skin, riders)
        base[riders], shares[riders] = blend @ base, blend @ shares
    regions, masks = strongest_regions(shares)
    parts = RigidParts(
        of_vertex,
        len(centers) + np.arange(len(solids)),
        np.reshape([solid.pivot for solid in solids], (-1, 3)),
        np.reshape([solid.turns for solid in solids], (-1, len(deltas), 3)).transpose(1, 0, 2),
    )
    for solid, region in zip(solids, parts.regions, strict=True):
        regions[solid.vertices], masks[solid.vertices] = region, (1, 0, 0)
        centers = np.r_[centers, solid.vertices[0]]
    masks[(travel < 1e-6) & ~base.any(axis=1) & (of_vertex < 0)] = 0
    outward = markers.sample(scans.neutral.vertex_normals).sum(axis=0)
    graph = build_marker_graph(rest, skin.neighbors, outward / np.linalg.norm(outward))
    poses = graph.strains(np.concatenate([rest[None], rest + moves]))
    corrections = leftovers(scans, moves, base, parts)
    grams = np.zeros((len(centers), len(poses), len(poses)))
    for region in range(len(centers)):
        own = corrections[:, regions[:, 0] == region].reshape(len(deltas), -1)
        grams[region, 1:, 1:] = own @ own.T
    gaps = np.linalg.norm(neutral[centers][:, None] - rest, axis=2)[:, graph.edges[:, 0]]
    relevance = graph.rest_lengths / (1 + ((gaps - gaps.min(1)[:, None]) / (2 * skin.spacing)) ** 2)
    lengths = poses * graph.rest_lengths
    distinct: Ints = np.flatnonzero(
        [not (np.abs(lengths[:i] - row).max(axis=1) < 2e-6).any() for i, row in enumerate(lengths)]
    )
    space = fit_pose_space(poses, relevance, grams, distinct, settings.normalize)
    return Deformer(
        scans, markers, names, settings, base, regions, masks, centers, parts, graph, space
    )
