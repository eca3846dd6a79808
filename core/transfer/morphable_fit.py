"""Fitting a morphable model to points in space, and so to a scan. Millimeters inside.

Each step is Gauss-Newton on pose, scale and weights at once, with a Cauchy loss on the misses and
the model's standard normal prior on the weights. The noise is measured from the misses.
"""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats
from ..deform.registration.rigid_search import Head, search_steps
from ..deform.registration.surface import exposed, face_normals, vertex_normals
from ..deform.registration.target import Target, place_target, sample_scan
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.rigid import Similarity, rotation_matrices
from ..geometry.sampling import connected_pieces, sample_evenly, triangle_areas, welded_vertices
from ..geometry.vectors import dot, unit
from ..progress import Progress, Steps, finish, portion
from .morphable import SLIDER_LIMIT, MorphableModel
from .morphable_settings import MorphFitSettings

CAUCHY = 2.4  # standard deviations at which a miss counts half
_PROBES = 3000
_WORTH = 400  # neighbors miss alike, so a whole scan counts as this many observations
_UNITS = np.array([1.0, 10.0, 25.4, 100.0, 1000.0])  # in millimeters
_SIZE_DOUBT = 0.15
_UNLIKELY = 3.0  # root mean square of the weights


@dataclass(frozen=True, eq=False)
class MorphFit:
    weights: Floats  # (K,) in standard deviations
    placement: Similarity  # takes the scan, or the markers at rest, onto the fitted head
    distance: float  # mean meters between the data and the fitted head
    warnings: tuple[str, ...]

    def summary(self) -> str:
        return f"The fitted head is {1000 * self.distance:.2f} mm from the data on average"


class ModelSkin:
    """The model's largest piece in millimeters, wound outward, and what of it can be seen."""

    def __init__(self, model: MorphableModel) -> None:
        mesh, self.model, self.millimeters = model.mean, model, model.millimeters
        self.positions = mesh.positions.astype(np.float64) * self.millimeters
        triangles = welded_vertices(mesh)[mesh.triangles]
        owners = connected_pieces(mesh)[triangles[:, 0]]
        areas = triangle_areas(self.positions, triangles)
        if not areas.any():
            raise FacewrightError("The model has no surface. Build it from heads with faces.")
        triangles = triangles[owners == np.bincount(owners, areas).argmax()]
        arms = self.positions[triangles[:, 0]] - self.positions.mean(axis=0)
        if dot(face_normals(self.positions, triangles), arms).sum() < 0:
            triangles = triangles[:, ::-1]
        self.triangles, self.normals = triangles, vertex_normals(self.positions, triangles)
        seen = exposed(self.positions, self.normals, self.positions, mesh.triangles)
        outer = seen[triangles].all(axis=1)
        self.outer = triangles[outer] if outer.any() else triangles

    def head(self, weights: Floats) -> Floats:
        return self.model.head(weights) * self.millimeters


class Estimate:
    """The weights, and the similarity that takes the data onto the head that they make."""

    def __init__(self, count: int, prior: float) -> None:
        self.weights: Floats = np.zeros(count)
        self.to_model = Similarity(np.eye(3), np.zeros(3))
        self.prior = prior

    def step(
        self,
        points: Floats,
        modes: Floats,
        directions: Floats,
        misses: Floats,
        precisions: Floats,
        scale: tuple[float, float] = (1.0, 1e-2),
    ) -> None:
        """Reduce `misses` (N,): how far the data lie from `points` (N, 3), along `directions`.

        `modes` (K, N, 3) move the points. `scale` is the likeliest, and the precision of its log.
        """
        center = points.mean(axis=0)
        arms = points - center
        shaping = np.einsum("knd,nd->nk", modes, directions)
        rows = np.column_stack(
            [-np.cross(arms, directions), -directions, -dot(arms, directions), shaping]
        )
        stiffness = np.concatenate([np.full(6, 1e-4), [scale[1]], np.full(len(modes), self.prior)])
        state = np.concatenate(
            [np.zeros(6), [np.log(self.to_model.scale / scale[0])], self.weights]
        )
        weighted = rows.T * precisions
        step = np.linalg.solve(
            weighted @ rows + np.diag(stiffness), weighted @ misses - stiffness * state
        )
        turn, growth = rotation_matrices(step[:3]), float(np.exp(np.clip(step[6], -0.2, 0.2)))
        shift = center + step[3:6] - growth * turn @ center
        self.to_model = Similarity(turn, shift, growth).after(self.to_model)
        self.weights = np.clip(self.weights + step[7:], -SLIDER_LIMIT, SLIDER_LIMIT)


def robust_precisions(misses: Floats, noise: Floats | float) -> Floats:
    return 1 / (noise**2 + np.square(misses / CAUCHY))


def unlikely_head(weights: Floats) -> list[str]:
    if (size := float(np.sqrt(np.square(weights).mean()))) < _UNLIKELY:
        return []
    return [
        f"The fitted head is unlike the model's: its sliders are typically at {size:.1f} standard "
        "deviations. Raise the prior, or build the model from more heads."
    ]


def fit_scan(
    model: MorphableModel, scan: Mesh, settings: MorphFitSettings | None = None
) -> MorphFit:
    """Fit the model to a mesh or point cloud in any topology, pose and unit."""
    return finish(fit_scan_steps(ModelSkin(model), scan, settings))


def fit_scan_steps(
    skin: ModelSkin, scan: Mesh, settings: MorphFitSettings | None = None
) -> Steps[MorphFit]:
    settings = settings or MorphFitSettings()
    yield Progress(0.0, "Cleaning the scan")
    samples = sample_scan(scan)
    spread = sample_evenly(skin.positions, skin.outer, 20_000)
    spread = spread[np.random.default_rng(0).permutation(len(spread))]
    head = Head(spread.sample(skin.positions), unit(spread.sample(skin.normals)))
    placement = yield from portion(search_steps(head, samples.points, samples.normals), 0.1, 0.6)
    target = place_target(samples, placement, head.points, head.normals)
    fitting = _ScanFitting(skin, replace(target, exact=False))
    estimate = Estimate(len(skin.model.components), settings.prior)
    for done, least_noise in enumerate(np.geomspace(4, 0.05, 16)):
        yield Progress(0.6 + 0.02 * done, "Fitting the model")
        noise = fitting.improve(estimate, least_noise)

    # Scale and a head's size trade off, so a real unit is kept if the shape can do with it.
    units = _UNITS / placement.scale
    usual = float(units[np.abs(np.log(units / estimate.to_model.scale)).argmin()])
    if skin.model.life_size and abs(np.log(usual / estimate.to_model.scale)) < _SIZE_DOUBT:
        sized = copy(estimate)
        for _ in range(5):
            yield Progress(0.95, "Fitting the model")
            sized_noise = fitting.improve(sized, 0.05, (usual, 1e12))
        growth = np.square(sized.weights).sum() - np.square(estimate.weights).sum()
        if sized_noise < 1.1 * noise and growth < 9 + np.square(estimate.weights).sum() / 4:
            estimate = sized

    fitting.target = target
    _, _, misses, found = fitting.match(estimate)
    distance, warnings = float(np.abs(misses[found]).mean()), unlikely_head(estimate.weights)
    if distance > 3 or found.mean() < 0.1:
        warnings.append(
            f"The fit is poor: {found.mean():.0%} of the skin is near the scan, {distance:.1f} mm "
            "from it. Check that the scan shows a face at rest."
        )
    to_meters = Similarity(np.eye(3), np.zeros(3), 1 / skin.millimeters)
    placement = to_meters.after(estimate.to_model).after(placement)
    return MorphFit(estimate.weights, placement, distance / 1000, tuple(warnings))


class _ScanFitting:
    def __init__(self, skin: ModelSkin, target: Target) -> None:
        self.target = target
        # Between even by area and even by polygon: modelers spend polygons where likeness is.
        sizes = np.cumsum(np.sqrt(triangle_areas(skin.positions, skin.outer)))
        corners = skin.outer[
            np.searchsorted(sizes, (np.arange(_PROBES) + 0.5) / _PROBES * sizes[-1])
        ]
        self._rest = skin.positions[corners].mean(axis=1)
        self._normals = unit(face_normals(skin.positions, corners))
        self._modes = skin.millimeters * skin.model.components[:, corners].mean(axis=2, dtype=float)
        # What a model cannot make is largest where heads vary most, as at the shoulders.
        variation = np.sqrt(np.square(dot(self._modes, self._normals)).sum(axis=0))
        self._doubts = np.clip(variation / max(np.median(variation), 1e-9), 0.5, 3)

    def match(self, estimate: Estimate) -> tuple[Floats, Floats, Floats, Bools]:
        """Return the probes, the scan's normals and heights there, and where it has data."""
        points = self._rest + np.tensordot(estimate.weights, self._modes, axes=1)
        motion = estimate.to_model
        places, normals, found = self.target.closest(motion.inverse().apply(points), 15.0)
        normals = normals @ motion.rotation.T
        found &= dot(normals, self._normals) > 0.5
        if found.sum() < 30:
            raise FacewrightError("The scan does not resemble the model. Give a scan of a face.")
        return points, normals, dot(motion.apply(places) - points, normals), found

    def improve(
        self, estimate: Estimate, least_noise: float, scale: tuple[float, float] = (1.0, 1e-2)
    ) -> float:
        """Take one step, and return the noise before it."""
        points, normals, misses, found = self.match(estimate)
        noise = max(1.48 * float(np.median(np.abs(misses / self._doubts)[found])), least_noise)
        precisions = found * robust_precisions(misses, noise * self._doubts) * _WORTH / _PROBES
        estimate.step(points, self._modes, normals, misses, precisions, scale)
        return noise
