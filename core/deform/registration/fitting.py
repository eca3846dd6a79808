"""Non-rigid closest-point fitting: from stiff and tolerant to supple and strict."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from ...arrays import Floats
from ...geometry.rigid import fit_rigid_frames, move_frames
from ...geometry.sampling import triangle_areas
from ...geometry.surface_points import SurfacePoints
from ...geometry.vectors import dot, length, unit
from ...progress import Progress, Steps
from .surface import exposed, vertex_normals
from .target import Target
from .template import Template
from .warp import Pulls, Warp

_SAMPLES = 4000
_LARGEST_EXAMPLES = 12


class _Stage(NamedTuple):
    rounds: int
    modes: int
    tolerance: float  # misses well past this are outliers
    turn: float  # the distance that a radian between normals counts as
    grip: float  # share of the pull that acts along the surface
    trust: float  # weight of a sample against the warp's stiffness


STAGES = (
    _Stage(6, 60, 14.0, 16.0, 0.1, 0.003),
    _Stage(6, 120, 8.0, 12.0, 0.1, 0.015),
    _Stage(6, 200, 4.0, 8.0, 0.1, 0.08),
    _Stage(4, 300, 2.0, 5.0, 0.05, 0.4),
    _Stage(3, 400, 1.0, 0.0, 0.0, 2.0),
)
_AMPLITUDE = 5.0
_LANDMARK_WEIGHT = 4.0
_RIM_WEIGHT = 3.0


class Fitting:
    """The warp of one template onto one placed scan."""

    def __init__(
        self,
        template: Template,
        anchors: SurfacePoints,
        goals: Floats,
        stiffness: float = 1.0,
        floating: bool = False,
    ) -> None:
        """`anchors` are landmarks on the template's skin, and `goals` where they belong.

        `floating` goals are known only up to a rigid motion, which is found along the way.
        """
        self._floating = floating
        self._template, self.goals, self._amplitude = template, goals, _AMPLITUDE / stiffness
        samples = _skin_samples(template)
        self._rim, self._loops = _rim_loops(template)
        # The last stage goes by vertices: the flat faces of a light template lie inside the skin.
        corners = np.unique(samples.triangles[np.arange(_SAMPLES), samples.weights.argmax(axis=1)])
        self._corners = _SAMPLES + len(self._rim) + np.arange(len(corners))
        sets = samples, SurfacePoints.at_vertices(np.append(self._rim, corners)), anchors
        points = SurfacePoints(
            np.concatenate([each.triangles for each in sets]),
            np.concatenate([each.weights for each in sets]),
        )
        self._count, self._anchors = len(points), np.arange(len(points) - len(anchors), len(points))
        self.warp = Warp(template, points)
        self._freedom = self.warp.sampler @ template.freedom
        on_rim = np.zeros(len(template.positions))
        on_rim[template.rim.corners[:, :2]] = 1
        self._at_rim = (self.warp.sampler @ on_rim)[: _SAMPLES + len(self._rim)] > 0.5

    def warp_by_landmarks(self) -> None:
        """Carry the landmarks to their goals, and the rest of the skin smoothly with them."""
        pulls = Pulls.none(self._count)
        pulls.add(self._anchors, self.goals, np.ones(len(self.goals)), 0 * self.goals, 1.0)
        self.warp.fit(pulls, STAGES[-1].modes, self._amplitude)

    def fit_steps(self, target: Target) -> Steps[Floats]:
        """Return the skin's positions (N, 3) on the scan, but for its fine relief."""
        template, warp = self._template, self.warp
        has_prior = len(template.examples) + len(template.jaws) > 0
        if len(self.goals):
            self.warp_by_landmarks()
        elif has_prior:
            yield from self._blend_examples_steps(target)
        rim_points, rim_outward = _rim_samples(target)
        for number, stage in enumerate(STAGES):
            features = np.hstack([target.points, stage.turn * target.normals])
            tree = cKDTree(features[:20_000], balanced_tree=False)
            rim_tree = cKDTree(np.hstack([rim_points, max(stage.turn, 5) * rim_outward]))
            for step in range(stage.rounds):
                yield Progress((number + step / stage.rounds) / len(STAGES), "Warping")
                points = warp.sampler @ warp.positions
                normals = unit(warp.sampler @ vertex_normals(warp.positions, template.triangles))
                if step == 0 and number in (0, 2):
                    seen = exposed(
                        points, normals, warp.positions, template.triangles, template.eye_points
                    )
                    shares = self._freedom * seen
                pulls = Pulls.none(self._count)
                if stage.turn:
                    self._pull_both_ways(pulls, stage, target, tree, points, normals, shares)
                else:
                    own = self._corners
                    places, facing, found = target.closest(points[own], 5 * stage.tolerance)
                    weights = _weights(stage, places - points[own], facing, normals[own])
                    pulls.add(own, places, 2 * weights * found * shares[own], facing, 0.0)
                if len(rim_points) and len(self._rim):
                    self._pull_rims(pulls, stage, rim_tree, points)
                if self._floating:
                    even = np.ones((1, len(self.goals)))
                    motion = fit_rigid_frames(self.goals[None], points[self._anchors], even)
                    self.goals = move_frames(self.goals[None], *motion)[0]
                misses = length(points[self._anchors] - self.goals) / (3 * stage.tolerance)
                weights = _LANDMARK_WEIGHT * max(stage.trust, 0.1) ** 0.5 / (1 + misses**2)
                pulls.add(self._anchors, self.goals, weights, 0 * self.goals, 1.0)
                # The examples get the first say, before the warp can settle on wrong matches.
                held = has_prior and number == 0 and not len(self.goals)
                share = 0.15 if held else 1.0
                if number > 2:  # a face that has hardly moved gets no freedom to follow noise
                    share = float(np.clip(3 * warp.straying / _AMPLITUDE, 0.05, 1))
                warp.fit(pulls, stage.modes, self._amplitude * share)
        return warp.positions

    def _blend_examples_steps(self, target: Target) -> Steps[None]:
        """Start from the examples that bring the skin nearest, since small steps miss a jaw."""
        template, warp, stage = self._template, self.warp, STAGES[1]
        features = np.hstack([target.points, stage.turn * target.normals])[:8000]
        tree, cap = cKDTree(features), 2 * stage.tolerance

        def cost(positions: Floats) -> float:
            normals = unit(warp.sampler @ vertex_normals(positions, template.triangles))
            own = np.hstack([warp.sampler @ positions, stage.turn * normals])[:_SAMPLES][shown]
            there = tree.query(own[::2], eps=0.5, distance_upper_bound=cap)[0]
            back = cKDTree(own).query(features[:1500], eps=0.5, distance_upper_bound=cap)[0]
            return float(np.minimum(there, cap).mean() + np.minimum(back, cap).mean())

        shown = (warp.sampler @ (template.exposed * template.freedom))[:_SAMPLES] > 0.5
        deltas = template.examples[:_LARGEST_EXAMPLES, template.vertices]
        deltas = np.concatenate([deltas, template.jaws])
        for share in (1.0, 0.5):
            yield Progress(0.0, "Trying the known expressions")
            warp.positions = min([warp.positions, *(warp.positions + share * deltas)], key=cost)

    def _pull_both_ways(
        self,
        pulls: Pulls,
        stage: _Stage,
        target: Target,
        tree: cKDTree,
        points: Floats,
        normals: Floats,
        shares: Floats,
    ) -> None:
        """Pair skin with scan, and scan with skin, which is what draws a chin down after a jaw."""
        own = np.hstack([points, stage.turn * normals])[: len(self._at_rim)]
        reach = 3 * stage.tolerance + 3
        for forward in (True, False):
            if forward:
                distances, nearest = tree.query(own[:_SAMPLES], eps=0.3, distance_upper_bound=reach)
                skin = np.flatnonzero(np.isfinite(distances))
                scan = nearest[skin]
                usable = ~target.at_rim[scan]
            else:
                asked = tree.data[:_SAMPLES]
                distances, nearest = cKDTree(own).query(asked, eps=0.3, distance_upper_bound=reach)
                scan = np.flatnonzero(np.isfinite(distances))
                skin = nearest[scan]
                usable = ~self._at_rim[skin]
            goals, facing = target.points[scan], target.normals[scan]
            weights = _weights(stage, goals - points[skin], facing, normals[skin])
            # The mean normal cancels the error that curvature makes between unlike samples.
            between = unit(facing + normals[skin])
            pulls.add(skin, goals, weights * usable * shares[skin], between, stage.grip)

    def _pull_rims(self, pulls: Pulls, stage: _Stage, tree: cKDTree, points: Floats) -> None:
        """Draw the template's openings, such as a mouth's slit, to like openings of the scan."""
        own, turn = _SAMPLES + np.arange(len(self._rim)), max(stage.turn, 5)
        outward = self._template.rim.outward(self.warp.positions)[self._rim]
        found = tree.data[tree.query(np.hstack([points[own], turn * outward]))[1]]
        goals, facing = found[:, :3], found[:, 3:] / turn
        offsets = goals - points[own]
        weights = _weights(stage, offsets, facing, outward) * self._freedom[own]
        # An opening counts only if the scan has all of it, and not just a hole or a crop nearby.
        alike = (length(offsets) < 1.5 * stage.tolerance + 1) & (dot(facing, outward) > 0.5)
        sizes = np.bincount(self._loops)
        whole = np.bincount(self._loops, alike) > 0.7 * sizes
        # A scan that is cut shorter or longer than the template misses to one side all around.
        one_sided = np.abs(np.bincount(self._loops, dot(offsets, outward))) > 1.5 * sizes
        whole[0] &= not one_sided[0] and stage.tolerance < 5
        pulls.add(own, goals, _RIM_WEIGHT * weights * whole[self._loops], facing, stage.grip)


def _weights(stage: _Stage, offsets: Floats, facing: Floats, normals: Floats) -> Any:
    agreement = np.maximum(dot(facing, normals), 0) ** 2
    return stage.trust * agreement / (1 + dot(offsets, offsets) / (2 * stage.tolerance) ** 2) ** 2


def _skin_samples(template: Template) -> SurfacePoints:
    """Return samples that crowd where the template's polygons do, at the eyes and the mouth."""
    shown = template.exposed[template.triangles].mean(axis=1)
    areas = triangle_areas(template.positions, template.triangles)
    ends = np.cumsum(areas**0.7 * (0.3 + shown))
    chosen = np.searchsorted(ends, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * ends[-1])
    weights = np.random.default_rng(0).dirichlet(np.ones(3), _SAMPLES)
    return SurfacePoints(template.triangles[chosen], weights)


def _rim_loops(template: Template) -> tuple[Any, Any]:
    """Return the rim's vertices and their loops' numbers; the widest loop is 0."""
    starts, ends = template.rim.corners.T[:2]
    count, vertices = len(template.positions), np.unique(starts)
    graph = csr_matrix((np.ones(len(starts)), (starts, ends)), (count, count))
    vertices = vertices[:: 1 + len(vertices) // 600]
    loops = np.unique(connected_components(graph, False)[1][vertices], return_inverse=True)[1]
    widths = [
        np.ptp(template.positions[vertices[loops == n]], axis=0).max()
        for n in range(len(set(loops)))
    ]
    return vertices, np.argsort(np.argsort(-np.array(widths)))[loops]


def _rim_samples(target: Target) -> tuple[Floats, Floats]:
    """Return points along the scan's open edges, and the directions in which it ends there."""
    ends, outward = target.rim.corners[:, :2], target.rim.outward(target.positions)
    shares = np.array([[1, 0], [0.75, 0.25], [0.5, 0.5], [0.25, 0.75]])
    points, directions = (shares @ each[ends] for each in (target.positions, outward))
    return points.reshape(-1, 3), unit(directions.reshape(-1, 3))
