"""Which edges and signals each region watches, and how much each counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints
from ..geometry.rigid import squared_lengths
from .eye_signals import Signals
from .marker_graph import MarkerGraph
from .model import RigidParts
from .rbf import PoseSpace
from .rbf_fitting import fit_pose_space
from .scan_set import ScanSet
from .settings import DeformerSettings

_WATCHED = 96  # edges for each region
_WIDTH = 0.4  # of the marker set's radius: the distance at which an edge's say falls to a half
_SHARED = 0.05  # how much the rest of the face counts in a region
_QUIET = 0.15  # of the liveliest region: below this, scaling up would only amplify noise
_SOFTEN = 0.5  # of the mean spread: keeps automatic scaling from trusting edges that barely move
_SAME = 2e-6  # meters: scans whose edges all agree this well cannot be told apart
_SAMPLED = 400  # vertices that stand for a region


@dataclass(frozen=True, eq=False)
class Layout:
    """What training has settled before it fits the pose space."""

    scans: ScanSet
    rest: Floats  # (M, 3)
    moves: Floats  # (E, M, 3)
    graph: MarkerGraph
    centers: Ints  # (R,)
    vertex_regions: Ints  # (V, 3)
    parts: RigidParts
    corrections: Floats  # (E, V, 3)

    @property
    def inner(self) -> Ints:
        return self.parts.inner_regions(len(self.centers))

    @cached_property
    def places(self) -> Floats:
        """The middle (R, 3) of each region."""
        places: Floats = self.scans.neutral.positions[self.centers].astype(np.float64)
        places[self.parts.regions] = self.parts.pivots
        return places

    @cached_property
    def grams(self) -> Floats:
        """Mean inner products (R, E + 1, E + 1) of what each region must add at the poses."""
        count, neutral = len(self.moves), self.scans.neutral.positions
        grams = np.zeros((len(self.centers), count + 1, count + 1))
        for region, gram in enumerate(grams):
            members = np.flatnonzero(self.vertex_regions[:, 0] == region)
            step = len(members) // _SAMPLED + 1
            wanted = self.corrections[:, members[::step]].astype(np.float64)
            for part in np.flatnonzero(self.parts.regions == region):
                arms = neutral[members[::step]] - self.parts.pivots[part]
                wanted += np.cross(self.parts.turns[:, part, None], arms)
            flat = wanted.reshape(count, -1)
            gram[1:, 1:] = flat @ flat.T / max(wanted.shape[1], 1)
        return grams


def fit_spaces(
    layout: Layout, signals: Signals, settings: DeformerSettings
) -> tuple[PoseSpace, PoseSpace | None, tuple[str, ...]]:
    """Return the pose space of the markers, the one that also has the signals, and warnings."""
    graph = layout.graph
    poses = graph.strains(layout.rest + np.pad(layout.moves, ((1, 0), (0, 0), (0, 0))))
    changes = poses * graph.rest_lengths
    relevance = _edge_relevance(layout)
    columns = np.argsort(-relevance, axis=1, kind="stable")[:, :_WATCHED]
    if settings.auto_scale:
        spread = np.sqrt(np.square(changes).mean(axis=0))
        relevance /= np.sqrt(spread / max(float(spread.mean()), 1e-9) + _SOFTEN)
    scales = np.take_along_axis(relevance * graph.rest_lengths, columns, axis=1)
    extents = np.linalg.norm(poses[:, columns] * scales, axis=2).max(axis=0)
    scales /= np.maximum(extents, _QUIET * extents.max() + 1e-6)[:, None]
    shared = graph.rest_lengths * _SHARED / max(float(np.linalg.norm(changes, axis=1).max()), 1e-6)
    twins = _twins(changes)
    space = fit_pose_space(
        poses, columns, scales, shared, layout.grams, twins, settings.normalize, layout.inner
    )
    if not signals.names:
        return space, None, _twin_warnings(layout.scans, twins, twins)

    values = np.pad(signals.values, ((1, 0), (0, 0)))
    peaks = np.maximum(np.abs(values).max(axis=0), 1e-9)
    say = _signal_relevance(layout, signals, values)
    for region in layout.parts.regions:
        if say[region].max() > 0.9:  # an eyeball looks where it is told, whatever the lids do
            scales = scales * np.where(np.arange(len(scales)) == region, 0.02, 1)[:, None]
    extra = np.broadcast_to(len(graph.edges) + np.arange(len(peaks)), say.shape)
    signal_twins = _twins(np.hstack([changes, 1e-3 * values / peaks]))
    signal_space = fit_pose_space(
        np.hstack([poses, values]),
        np.hstack([columns, extra]),
        np.hstack([scales, say / peaks]),
        np.r_[shared, 0.2 * _SHARED / peaks],
        layout.grams,
        signal_twins,
        settings.normalize,
        layout.inner,
    )
    return space, signal_space, _twin_warnings(layout.scans, twins, signal_twins)


def _edge_relevance(layout: Layout) -> Floats:
    """Return how much a change in each edge's length counts in each region (R, G)."""
    rest, (first, second) = layout.rest, layout.graph.edges.T
    tie = second >= len(rest)
    gaps = np.sqrt(squared_lengths(layout.places[:, None] - rest))
    gaps -= gaps.min(axis=1, keepdims=True)
    gaps = (gaps[:, first] + gaps[:, np.where(tie, first, second)]) / 2
    size = np.sqrt(squared_lengths(rest - rest.mean(axis=0)).mean())
    relevance: Floats = 1 / (1 + (gaps / (_WIDTH * size)) ** 2)
    # Teeth follow the whole jaw, not the lips that are nearest: they watch more markers instead.
    relevance[layout.inner] = np.sqrt(relevance[layout.inner]) * tie
    return relevance


def _explained(gram: Floats, inputs: Floats) -> Floats:
    """Return the share (N,) of a motion, given as inner products, that each input accounts for."""
    energy = np.square(inputs).sum(axis=0) * np.trace(gram)
    shares: Floats = ((gram @ inputs) * inputs).sum(axis=0) / np.maximum(energy, 1e-300)
    return shares


def _signal_relevance(layout: Layout, signals: Signals, values: Floats) -> Floats:
    """Return each signal's say (R, N), from 0 to 1: around its eye, or where it explains most."""
    if not signals.eyeballs:
        shares = np.array([_explained(gram, values) * np.trace(gram) for gram in layout.grams])
        explained = np.array([_explained(gram, values) for gram in layout.grams])
        say = explained * np.minimum(10 * shares / np.maximum(shares.max(axis=0), 1e-300), 1)
        say /= np.maximum(say.max(axis=0), 1e-300)
        return np.where(say > 0.2, say, 0.0)
    say = np.zeros((len(layout.places), len(signals.names)))
    for column, (name, eyeball) in enumerate(zip(signals.names, signals.eyeballs, strict=True)):
        away = np.linalg.norm(layout.places - eyeball.center, axis=1) / eyeball.radius
        say[:, column] = np.interp(away, [2.5, 4], [0.7, 0])
        own = (away[layout.parts.regions] < 1e-3) & name.startswith("gaze")
        say[layout.parts.regions, column] = own
    return say


def _twins(changes: Floats) -> Ints:
    """Return, for each pose, the first that has the same inputs."""
    twins = np.arange(len(changes))
    for index, row in enumerate(changes):
        twins[index] = twins[np.argmax(np.abs(changes[: index + 1] - row).max(axis=1) < _SAME)]
    return twins


def _twin_warnings(scans: ScanSet, twins: Ints, signal_twins: Ints) -> tuple[str, ...]:
    shapes = [scans.neutral.positions, *scans.positions]
    names = ["the neutral", *(f"'{name}'" for name in scans.names)]
    return tuple(
        f"The markers are at the same places in {names[pose]} as in {names[twin]}, so "
        + (
            "only gaze, blink or other signals can bring that scan out."
            if signal_twins[pose] == pose
            else "that scan is never reached. Add a marker where the two differ."
        )
        for pose, twin in enumerate(twins)
        if twin != pose and np.abs(shapes[pose] - shapes[twin]).max() > 5e-6
    )
