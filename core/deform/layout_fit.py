"""Sliding markers over the scans' own surface until they explain a take.

Gauss-Newton on each marker's place and height above the skin, and on the take's scale. Each
frame's head pose and expression are integrated out under `ScanMotion`, so no frame need be at
rest. A place is told by the skin's shape and by how its motion varies from place to place.
"""

from copy import deepcopy

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Bools, Floats, Ints
from ..geometry.closest import closest_point
from ..geometry.gaussian import inverse_covariance
from ..geometry.nearest import NearestSurface
from ..geometry.rigid import squared_lengths
from ..geometry.sampling import connected_pieces, sample_evenly
from ..geometry.surface_points import SurfacePoints
from ..markers.frame_repair import RepairedFrames, repair_frames
from ..markers.prior import MM, Inference
from ..markers.settings import CleanSettings
from .layout_motion import ScanMotion, head_free_precision
from .scan_set import ScanSet

# Frames that are expressive, quiet or at rest: their share of the usual variance, and how many
# observations they can be worth. Expressive frames repeat one mismatch; noise does not repeat.
_FRAME_KINDS = ((1.0, 20), (0.1, 20), (1e-3, 30))
_USUAL_AMOUNTS = np.array([1, 3e-3, 3e-4, 3e-3, 3e-3, 5e-3])
_LONGEST_STEP = 3 * MM
_STEEPEST, _RINGS = 1.5, 3  # change of motion for each distance slid, and rings of triangles
_CANDIDATES, _SAMPLES = 48, 60_000
_AS_RECORDED = CleanSettings(fix_swaps=False, fix_spikes=False)


class ScanSurface:
    """The pieces of the scans' mesh that some points lie on, near those points."""

    def __init__(self, scans: ScanSet, points: SurfacePoints) -> None:
        mesh = scans.neutral
        self.positions, self.normals = mesh.positions.astype(np.float64), mesh.vertex_normals
        self.deltas = scans.deltas
        pieces, places = connected_pieces(mesh), points.sample(self.positions)
        reach = 0.5 * np.sqrt(squared_lengths(places - places.mean(axis=0)).max())
        near = cKDTree(places).query(self.positions)[0] < reach
        near &= np.isin(pieces, pieces[points.triangles])
        triangles = mesh.triangles[near[mesh.triangles].any(axis=1)]
        self._triangles, self._nearest = triangles, NearestSurface(self.positions, triangles)
        self.samples = sample_evenly(self.positions, triangles, _SAMPLES)

    def locate(self, frames: Floats, weights: Floats, lift: float) -> tuple[SurfacePoints, Floats]:
        """Return the sample that best follows each of the tracks (F, N, 3), and its RMS miss.

        `weights` (F, S) are the frames' expressions, and `lift` the markers' height.
        """
        usual = np.tensordot(weights.mean(axis=0).astype(np.float32), self.deltas, axes=1)
        posed = self.samples.sample(self.positions + usual + lift * self.normals)
        found = cKDTree(posed, balanced_tree=False).query(frames.mean(axis=0), _CANDIDATES)[1]
        misses = np.array([self.misses(self.samples[c], frames, weights, lift) for c in found.T])
        best = found[np.arange(len(found)), misses.argmin(axis=0)]
        return self.samples[best], misses.min(axis=0)

    def misses(self, points: SurfacePoints, frames: Floats, weights: Floats, lift: float) -> Floats:
        rest = points.sample(self.positions) + lift * points.sample(self.normals)
        posed = rest + np.tensordot(weights, points.sample(self.deltas), axes=1)
        return np.sqrt(squared_lengths(posed - frames).mean(axis=0))

    def slid(self, points: SurfacePoints, slides: Floats) -> SurfacePoints:
        """Return the points moved by about `slides` (M, 3), each on its own lip or lid."""
        goals = points.sample(self.positions) + slides
        found = self._nearest.query(goals)[0]
        changes = squared_lengths(found.sample(self.deltas) - points.sample(self.deltas))
        # Where lips touch, the nearest skin may be the other's, which moves quite differently.
        hopped = changes.mean(axis=0) > _STEEPEST**2 * squared_lengths(slides) + (0.1 * MM) ** 2
        for marker in np.flatnonzero(hopped):
            around = points.triangles[[marker]]
            for _ in range(_RINGS):
                around = self._triangles[np.isin(self._triangles, around).any(axis=1)]
            own = closest_point(self.positions, around, goals[marker])
            found.triangles[marker], found.weights[marker] = own.triangles[0], own.weights[0]
        return found

    def slopes(self, points: SurfacePoints) -> tuple[Floats, Floats]:
        """Return two unit tangents (M, 2, 3), and the scans' change (S, M, 2, 3) along them."""
        corners = self.positions[points.triangles]
        left, sizes, tangents = np.linalg.svd(corners[:, 1:] - corners[:, :1], full_matrices=False)
        per_side = left.transpose(0, 2, 1) / np.maximum(sizes, 1e-6)[..., None]
        moved = self.deltas[:, points.triangles]
        return tangents, per_side @ (moved[:, :, 1:] - moved[:, :, :1])


class LayoutFit:
    """Markers at `points`, which `improve` moves. Raw frames are (F, M, 3), NaN where missing."""

    def __init__(
        self, surface: ScanSurface, points: SurfacePoints, scale: float = 1.0, lift: float = 0.0
    ) -> None:
        self.surface, self.points = surface, points
        self.scale = scale  # of the take
        self.lift = lift  # the markers' common height, as of balls' centers above the skin
        self.free_scale = self.free_lift = False
        self.still_at_rest: bool | None = None  # for a take of one pose: is it the neutral?
        self.cost = np.inf  # twice the negative log evidence, before the last step
        self.heights: Floats = np.zeros(len(points))
        self.roughness = 2 * MM  # how far the heights typically stray from the lift
        self._height_variances = np.full(len(points), self.roughness**2)
        self.motion = ScanMotion(*self._places())

    def _places(self) -> tuple[Floats, Floats]:
        points, surface = self.points, self.surface
        lifted = self.heights[:, None] * points.sample(surface.normals)
        return points.sample(surface.positions) + lifted, points.sample(surface.deltas)

    def copy(self) -> "LayoutFit":
        return deepcopy(self, {id(self.surface): self.surface})

    def stabilize(self, raw: Floats, settings: CleanSettings = _AS_RECORDED) -> RepairedFrames:
        return repair_frames(self.scale * raw, Inference(self.motion.prior()), settings)

    def expressions(self, frames: Floats) -> Floats:
        """Return the scans' weights (F, S) in stabilized frames, without heeding wrong markers."""
        deltas, offsets = self.motion.deltas, frames - self.motion.rest
        errors = np.full(len(self.points), MM**2)
        for _ in range(4):
            weighted = (deltas / (errors + np.median(errors))[:, None]).reshape(len(deltas), -1)
            normal = weighted @ deltas.reshape(len(deltas), -1).T + np.eye(len(deltas))
            weights = np.linalg.solve(normal, weighted @ offsets.reshape(len(frames), -1).T).T
            misses = offsets - np.tensordot(weights, deltas, axes=1)
            errors = squared_lengths(misses).mean(axis=0) + (0.05 * MM) ** 2
        return weights

    def jump(self, raw: Floats) -> None:
        """Move the markers that a far place suits much better, as from one lip to the other."""
        frames = self.stabilize(raw).positions
        known = frames, self.expressions(frames), self.lift
        found, misses = self.surface.locate(*known)
        better: Bools = misses < 0.7 * self.surface.misses(self.points, *known)
        self.points = SurfacePoints(
            np.where(better[:, None], found.triangles, self.points.triangles),
            np.where(better[:, None], found.weights, self.points.weights),
        )
        self.heights[better] = self.lift
        self.motion.move(*self._places())

    def improve(self, raw: Floats, share: float = 1.0) -> None:
        """Take this share of one step."""
        offsets = self.stabilize(raw).positions - self.motion.rest
        tangents, slopes = self.surface.slopes(self.points)
        hessian, gradient, cost, expressive = self._normal_equations(offsets, tangents, slopes)

        # The unknowns: two slides and a height for each marker, then the scale and the lift.
        count, stiffness = len(self.points), 1 / self._height_variances
        hessian, gradient = np.pad(hessian, (0, 1)), np.pad(gradient, (0, 1))
        heights = 3 * np.arange(count) + 2
        for slide in (heights - 2, heights - 1):
            hessian[slide, slide] += 1 / _LONGEST_STEP**2
        hessian[heights, heights] += stiffness
        hessian[heights, -1] = hessian[-1, heights] = -stiffness
        hessian[-1, -1] += stiffness.sum()
        strain = stiffness * (self.heights - self.lift)
        gradient[heights] -= strain
        gradient[-1] += strain.sum()
        hessian[-2, -2] += 1 / (0.05 if self.free_scale else 1e-7) ** 2
        hessian[-1, -1] += 1 / (2 * MM if self.free_lift else 1e-8) ** 2
        self.cost = cost + np.linalg.slogdet(hessian[:-2, :-2])[1] - np.log(stiffness).sum()
        self.cost += strain @ (self.heights - self.lift)
        covariance = inverse_covariance(hessian)
        step, variances = share * covariance @ gradient, np.diag(covariance)

        moves = step[:-2].reshape(count, 3)
        slides = np.einsum("mk,mkd->md", moves[:, :2], tangents)
        lengths = np.sqrt(squared_lengths(slides))[:, None]
        slides *= _LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP)
        self.points = self.surface.slid(self.points, slides)
        self.heights = self.heights + moves[:, 2]
        self.scale *= 1 + self.free_scale * float(step[-2])
        self.lift += self.free_lift * float(step[-1])

        # Heights are heavy-tailed, so that a marker off the skin drags no other with it.
        strays = np.square(self.heights - self.lift)
        informed = np.clip(1 - variances[heights] * stiffness, 0.05, 1)
        self.roughness = max(float(1.48 * np.sqrt(np.median(strays / informed))), 0.03 * MM)
        self._height_variances = (3 * self.roughness**2 + strays / informed) / 4
        self.motion.move(*self._places())
        if self.still_at_rest is None:
            self.motion.learn((self.stabilize(raw).positions - self.motion.rest)[expressive], 2)
        else:
            # The slides can absorb most of one pose, so it says nothing about the amounts.
            self.motion.amounts = self.motion.amounts**0.6 * _USUAL_AMOUNTS**0.4

    def _normal_equations(
        self, offsets: Floats, tangents: Floats, slopes: Floats
    ) -> tuple[Floats, Floats, float, Ints]:
        """Return the data's Hessian, gradient and cost, and the frames with the most motion."""
        count, rows = len(self.points), offsets.reshape(len(offsets), -1)
        priors = [self.motion.prior(size) for size, _ in _FRAME_KINDS]
        precisions = [head_free_precision(prior) for prior in priors]
        costs = [
            np.einsum("fd,fd->f", rows @ precision, rows) + np.linalg.slogdet(prior.covariance)[1]
            for prior, precision in zip(priors, precisions, strict=True)
        ]
        kinds = np.argmin(costs, axis=0)
        if self.still_at_rest is not None:
            kinds[:] = len(_FRAME_KINDS) - 1 if self.still_at_rest else 0
        normals = self.points.sample(self.surface.normals)
        hessian, gradient = np.zeros((3 * count + 1, 3 * count + 1)), np.zeros(3 * count + 1)
        for kind in np.unique(kinds):
            (size, worth), precision = _FRAME_KINDS[kind], precisions[kind]
            own = offsets[kinds == kind]
            frames, weight = len(own), min(worth / len(own), 1)
            pulls = (own.reshape(frames, -1) @ precision).reshape(own.shape)
            blends = size * self.motion.scan_weights(pulls)
            ways = np.empty((frames, count, 3, 3))  # how each unknown of a marker moves it
            ways[:, :, :2] = tangents + np.einsum("fms,smkd->fmkd", blends, slopes, optimize=True)
            ways[:, :, 2] = normals
            flat = ways.reshape(frames, -1)
            products = (flat.T @ flat).reshape(count, 3, 3, count, 3, 3)
            blocks = precision.reshape(count, 3, count, 3)
            summed = sum(
                products[:, :, i, :, :, j] * blocks[:, i, None, :, j, None]
                for i in range(3)
                for j in range(3)
            )
            shrink = -(own + self.motion.rest - self.motion.rest.mean(axis=0))
            resisted = (shrink.reshape(frames, -1) @ precision).reshape(own.shape)
            coupling = weight * np.einsum("fmkd,fmd->mk", ways, resisted).ravel()
            hessian[:-1, :-1] += weight * np.reshape(summed, (3 * count, -1))
            hessian[:-1, -1] += coupling
            hessian[-1, :-1] += coupling
            hessian[-1, -1] += weight * np.vdot(shrink, resisted)
            gradient[:-1] += weight * np.einsum("fmkd,fmd->mk", ways, pulls).ravel()
            gradient[-1] += weight * np.vdot(shrink, pulls)
            gradient[-1] += weight * own.size  # or a smaller take would always seem likelier
        mean_cost = np.choose(kinds, costs).mean() - 2 * rows.shape[1] * np.log(self.scale)
        cost = float(min(len(rows), _FRAME_KINDS[0][1]) * mean_cost)
        return hessian, gradient, cost, np.flatnonzero(kinds == kinds.min())
