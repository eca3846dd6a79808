"""Training a deformer from scans, and adding one more to it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.laplacian import surface_graph
from ..geometry.rigid import squared_lengths
from ..geometry.surface_points import SurfacePoints
from ..progress import Progress, Steps, finish
from .eye_signals import Signals, find_eyeballs, measure_eyes
from .interpolation import free_nodes, mark_skin, skin_weights
from .loose_pieces import Solid, carriers, find_solids, fit_solid, grow_solids, solid_weights
from .marker_graph import build_marker_graph, facing
from .model import Deformer, RigidParts, leftovers
from .region_inputs import Layout, fit_spaces
from .scan_checks import check_positions
from .scan_set import ScanSet
from .settings import LEAST_MARKERS, MOST_EXAMPLES, DeformerSettings
from .skin_regions import spread_regions, strongest_regions

_DEFAULTS = DeformerSettings()
_AMPLE_SCANS = 40
_STILL = 1e-6  # meters: rounding, not motion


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
    return finish(train_deformer_steps(scans, markers, settings, names=names, signals=signals))


def train_deformer_steps(
    scans: ScanSet,
    markers: SurfacePoints,
    settings: DeformerSettings = _DEFAULTS,
    *,
    names: Sequence[str] | None = None,
    signals: Mapping[str, Floats] | None = None,
) -> Steps[Deformer]:
    """`train_deformer`, with progress."""
    names = tuple(f"marker{n + 1}" for n in range(len(markers))) if names is None else tuple(names)
    _check_scans(scans)
    _check_markers(scans, markers, names)
    given = None if signals is None else _signal_table(signals, len(scans.names))
    yield Progress(0.0, "Spreading the markers over the skin")
    neutral, deltas = scans.neutral.positions.astype(np.float64), scans.deltas
    rest = markers.sample(neutral)
    moves = markers.sample(scans.positions) - rest
    travel = _travel(deltas)
    skin = mark_skin(surface_graph(scans.neutral), markers, rest)
    # It takes many scans to put back the shape that smoothing removes along with the noise.
    smoothing = settings.smoothing * min(len(deltas) / _AMPLE_SCANS, 1) ** 2
    base = skin_weights(skin, free_nodes(skin, travel), smoothing)
    centers, shares = spread_regions(skin, travel, int(settings.regions))

    yield Progress(0.5, "Finding the teeth, eyes and lashes")
    graph = build_marker_graph(rest, skin.neighbors, facing(scans.neutral, markers))
    eyeballs = find_eyeballs(neutral, skin.surface.pieces, rest)
    solids = find_solids(neutral, deltas, skin, eyeballs)
    solids, stretched = grow_solids(neutral, deltas, skin, solids)
    parts = _rigid_parts(solids, len(centers), deltas)
    riders = np.flatnonzero(~skin.on_skin & (parts.of_vertex < 0) & (travel > _STILL))
    if len(riders):
        blend = carriers(neutral, deltas, skin, riders)
        base[riders], shares[riders] = blend @ base, blend @ shares
    regions, masks = strongest_regions(shares)
    for solid, region in zip(solids, parts.regions, strict=True):
        base[solid.vertices] = solid_weights(solid, rest, moves)
        regions[solid.vertices], masks[solid.vertices] = region, (1, 0, 0)
    for region, (part, vertices, following) in enumerate(stretched, len(centers) + len(solids)):
        base[vertices] = np.outer(following, base[solids[part].vertices[0]])
        regions[vertices], masks[vertices] = region, (1, 0, 0)
    masks[(travel <= _STILL) & ~base.any(axis=1) & (parts.of_vertex < 0)] = 0
    inner = [solid.vertices for solid in solids] + [vertices for _, vertices, _ in stretched]
    centers = np.array([*centers, *(_middle(neutral, vertices) for vertices in inner)])

    yield Progress(0.8, "Fitting the pose space")
    measured = given or measure_eyes(scans, eyeballs, skin.on_skin, rest, graph.outward(rest))
    corrections = leftovers(scans, moves, base, parts)
    layout = Layout(scans, rest, moves, graph, centers, regions, parts, corrections)
    space, signal_space, warnings = fit_spaces(layout, measured, settings)
    return Deformer(
        scans, markers, names, settings, base, regions, masks, centers, parts, graph, space,
        measured.names, signal_space, warnings,
    )  # fmt: skip


def add_example(
    deformer: Deformer, name: str, positions: Floats, signals: Mapping[str, float] | None = None
) -> Deformer:
    """Return the deformer with one more stabilized scan (V, 3), keeping its base and regions.

    Gaze and blink are measured on the scan; any other signal that is not given is 0.
    """
    old, rest, graph = deformer.scans, deformer.rest_markers, deformer.graph
    check_positions(name, np.asarray(positions), len(old.neutral.positions))
    if name in old.names:
        raise FacewrightError(f"There is already a scan named '{name}'. Choose another name.")
    if unknown := sorted(set(signals or ()) - set(deformer.signal_names)):
        raise FacewrightError(f"The deformer has no signal '{unknown[0]}'. Train it with one.")
    stacked = np.concatenate([old.positions, np.asarray(positions, old.positions.dtype)[None]])
    scans = ScanSet(old.neutral, (*old.names, name), stacked)
    _check_scans(scans)
    neutral = old.neutral.positions.astype(np.float64)
    delta = (stacked[-1] - neutral)[None]
    turns = [
        fit_solid(neutral, delta, members, pivot).turns[0]
        for members, pivot in zip(deformer.parts.members, deformer.parts.pivots, strict=True)
    ]
    turned = np.concatenate([deformer.parts.turns, np.reshape(turns, (1, -1, 3))])
    parts = replace(deformer.parts, turns=turned)
    masks = deformer.region_masks.copy()
    masks[(_travel(delta) > _STILL) & ~masks.any(axis=1), 0] = 1

    values = np.vstack([deformer.example_signals, np.zeros(len(deformer.signal_names))])
    measured = Signals(deformer.signal_names, values)
    if measured.names:
        pieces = surface_graph(old.neutral).pieces
        on_skin = np.isin(pieces, pieces[deformer.markers.triangles])
        eyeballs = find_eyeballs(neutral, pieces, rest)
        eyes = measure_eyes(scans, eyeballs, on_skin, rest, graph.outward(rest))
        measured = eyes if set(eyes.names) >= set(measured.names) else measured
    for signal, value in (signals or {}).items():
        measured.values[-1, measured.names.index(signal)] = value
    _signal_table(dict(zip(measured.names, measured.values.T, strict=True)), len(stacked))

    moves = deformer.markers.sample(stacked) - rest
    if (offsets := deformer.marker_offsets) is not None:
        offsets = np.pad(offsets, ((0, 1), (0, 0), (0, 0)))
        moves += offsets
    corrections = leftovers(scans, moves, deformer.base_weights, parts)
    centers, regions = deformer.region_centers, deformer.vertex_regions
    layout = Layout(scans, rest, moves, graph, centers, regions, parts, corrections)
    space, signal_space, warnings = fit_spaces(layout, measured, deformer.settings)
    return replace(
        deformer, scans=scans, region_masks=masks, parts=parts, space=space, marker_offsets=offsets,
        signal_names=measured.names, signal_space=signal_space, warnings=warnings,
    )  # fmt: skip


def _travel(deltas: Floats) -> Floats:
    travel: Floats = np.sqrt(squared_lengths(deltas).max(axis=0))
    return travel


def _middle(neutral: Floats, vertices: Ints) -> int:
    points = neutral[vertices]
    return int(vertices[squared_lengths(points - points.mean(axis=0)).argmin()])


def _rigid_parts(solids: list[Solid], first_region: int, deltas: Floats) -> RigidParts:
    of_vertex, turns = np.full(deltas.shape[1], -1), np.zeros((len(deltas), len(solids), 3))
    for part, solid in enumerate(solids):
        of_vertex[solid.vertices], turns[:, part] = part, solid.turns
    pivots = np.reshape([solid.pivot for solid in solids], (-1, 3))
    return RigidParts(of_vertex, first_region + np.arange(len(solids)), pivots, turns)


def _check_scans(scans: ScanSet) -> None:
    if not scans.names:
        raise FacewrightError("There are no scans to train on. Add one besides the neutral.")
    if len(scans.names) > MOST_EXAMPLES:
        raise FacewrightError(
            f"There are {len(scans.names):,} scans, past the limit of {MOST_EXAMPLES}. "
            "Pick the most different ones."
        )
    if not len(scans.neutral.triangles):
        raise FacewrightError("The neutral has no faces. Use a mesh, not a point cloud.")
    count = len(scans.neutral.positions)
    check_positions("the neutral", scans.neutral.positions, count)
    for name, positions in zip(scans.names, scans.positions, strict=True):
        check_positions(name, positions, count)


def _check_markers(scans: ScanSet, markers: SurfacePoints, names: tuple[str, ...]) -> None:
    if len(names) != len(markers):
        raise FacewrightError(f"There are {len(names)} names for {len(markers)} markers.")
    neutral, corners = scans.neutral.positions, markers.triangles
    if ((corners < 0) | (corners >= len(neutral))).any() or not np.isfinite(markers.weights).all():
        raise FacewrightError("Some markers do not lie on this neutral. Place them on it again.")
    if len(np.unique(markers.sample(neutral).round(6), axis=0)) < LEAST_MARKERS:
        raise FacewrightError(
            f"A deformer needs markers at {LEAST_MARKERS} or more different places. Add markers."
        )


def _signal_table(signals: Mapping[str, Floats], scans: int) -> Signals:
    values = np.zeros((scans, len(signals)))
    for column, (name, given) in enumerate(signals.items()):
        if np.shape(given) != (scans,) or not np.isfinite(given).all():
            raise FacewrightError(f"The signal '{name}' needs a number for each of {scans} scans.")
        values[:, column] = given
    return Signals(tuple(signals), values)
