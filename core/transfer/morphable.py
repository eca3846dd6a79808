"""A morphable model: the mean of a set of heads, and their principal components."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..deform.scan_checks import Topology
from ..errors import FacewrightError
from ..geometry.mesh import Mesh
from ..geometry.rigid import Similarity, fit_similarity
from ..progress import Progress, Steps, finish
from .morphable_settings import MAX_COMPONENTS, MorphableSettings

MAX_HEADS, MAX_POSITIONS = 2_000, 100_000_000
SLIDER_LIMIT = 10.0  # standard deviations: as far as a shape key goes
_SAME = 1e-5  # of a head's radius: less variation than this is rounding
_INCH_RATIOS = (1.0, 2.54, 1 / 2.54)
_BLOCK = 30_000


@dataclass(frozen=True, eq=False)
class MorphableModel:
    """A head is `mean + weights @ components`, with standard normal weights."""

    mean: Mesh  # in meters, in the first head's axes
    components: Floats  # (K, V, 3) float32, each one standard deviation long, the largest first
    explained: float = 1.0  # the share of the heads' variance that the components hold
    unit: float = 1.0  # meters in a unit of the files that it was built from

    def head(self, weights: Floats) -> Floats:
        """Return the positions (..., V, 3) for weights (..., K) in standard deviations."""
        offsets = np.tensordot(np.asarray(weights, np.float32), self.components, axes=1)
        return self.mean.positions + offsets

    def random_weights(self, seed: int, spread: float = 1.0) -> Floats:
        weights = spread * np.random.default_rng(seed).standard_normal(len(self.components))
        return np.clip(weights, -SLIDER_LIMIT, SLIDER_LIMIT)

    @property
    def life_size(self) -> bool:
        return bool(0.12 < np.ptp(self.mean.positions, axis=0).max() < 0.6)

    @property
    def millimeters(self) -> float:
        """How many are in a unit of the mean. One that is not life size is taken as a head."""
        return 1000.0 if self.life_size else 280 / float(np.ptp(self.mean.positions, axis=0).max())

    def summary(self) -> str:
        return f"{len(self.components)} components hold {self.explained:.1%} of the variance"


def build_morphable(
    heads: Iterable[tuple[str, Mesh]], settings: MorphableSettings | None = None
) -> MorphableModel:
    """Return the model of named heads in one topology, each in any pose.

    The first is in meters, and gives the model its axes. The others may be in any unit.
    """
    heads = list(heads)
    return finish(build_steps(heads, len(heads), settings))


def build_steps(
    heads: Iterable[tuple[str, Mesh]], count: int, settings: MorphableSettings | None = None
) -> Steps[MorphableModel]:
    """Do `build_morphable`, taking the `count` heads one at a time."""
    settings = settings or MorphableSettings()
    if count < 2:
        raise FacewrightError(f"A morphable model needs two heads or more, not {count}. Add some.")
    for number, (name, mesh) in enumerate(heads):
        if number == 0:
            first_name, first, topology = name, mesh, Topology(mesh)
            _check_first(name, mesh, count)
            stack = np.empty((count, len(mesh.positions), 3), np.float32)
            center = mesh.positions.mean(axis=0)
        _check_head(name, mesh, first_name, first, topology)
        stack[number] = _aligned(mesh.positions, first.positions - center, settings.keep_size)
        yield Progress(0.8 * number / count, "Reading the heads")

    for _ in range(2):  # onto their mean, so that the first head has no more say than the others
        mean = stack.mean(axis=0, dtype=np.float64)
        for head in stack:
            head[:] = _aligned(head, mean, settings.keep_size)
            yield Progress(0.8, "Aligning the heads")
    mean = stack.mean(axis=0, dtype=np.float64)
    stack -= mean.astype(np.float32)
    rows, gram = stack.reshape(count, -1), np.zeros((count, count))
    for start in range(0, rows.shape[1], _BLOCK):
        yield Progress(0.9, "Finding the components")
        block = rows[:, start : start + _BLOCK].astype(np.float64)
        gram += block @ block.T / (count - 1)
    variances, blends = (each[..., ::-1] for each in np.linalg.eigh(gram))
    variances = variances[variances > _SAME**2 * np.square(mean).sum()]
    if not len(variances):
        raise FacewrightError("The heads all have the same shape. Give heads of different people.")
    shares = np.cumsum(variances) / variances.sum()
    wanted = settings.components or int(np.searchsorted(shares, settings.variance - 1e-9)) + 1
    kept = min(wanted, len(variances), MAX_COMPONENTS)
    components = (blends[:, :kept].T / np.sqrt(count - 1)).astype(np.float32) @ rows
    # An eigenvector's sign is arbitrary; a slider's direction should not be.
    components *= np.sign(components[np.arange(kept), np.abs(components).argmax(axis=1)])[:, None]
    return MorphableModel(
        replace(first, positions=mean + center),
        components.reshape(kept, -1, 3),
        float(shares[kept - 1]),
    )


def moved_onto(model: MorphableModel, name: str, head: Mesh) -> MorphableModel:
    """Return the model in the pose and size of a head in its topology."""
    _check_head(name, head, "the model", model.mean, Topology(model.mean))
    motion = fit_similarity(model.mean.positions, head.positions)
    return replace(
        model,
        mean=replace(head, positions=motion.apply(model.mean.positions)),
        components=motion.turn(model.components).astype(np.float32),
    )


def _aligned(positions: Floats, target: Floats, keep_size: bool) -> Floats:
    """Return the head laid on a target about the origin. A change of unit is never its size."""
    positions = positions - positions.mean(axis=0, dtype=np.float64)
    motion = fit_similarity(positions, target)
    units = [10.0 ** round(np.log10(motion.scale / ratio)) * ratio for ratio in _INCH_RATIOS]
    unit = min(units, key=lambda each: abs(np.log(each / motion.scale)))
    scale = unit if keep_size else motion.scale
    return Similarity(motion.rotation, np.zeros(3), scale).apply(positions)


def _check_first(name: str, mesh: Mesh, count: int) -> None:
    if count > MAX_HEADS or count * len(mesh.positions) > MAX_POSITIONS:
        raise FacewrightError(
            f"There are too many heads: the limits are {MAX_HEADS:,}, and {MAX_POSITIONS:,} "
            "vertices in all. Use fewer, or a lighter mesh."
        )
    if not len(mesh.triangles):
        raise FacewrightError(f"'{name}' has no faces. The first head must be a surface.")


def _check_head(name: str, mesh: Mesh, first_name: str, first: Mesh, topology: Topology) -> None:
    remedy = "Every head needs the same vertices in the same order: register it first."
    if len(mesh.positions) != len(first.positions):
        raise FacewrightError(
            f"'{name}' has {len(mesh.positions):,} vertices, but '{first_name}' has "
            f"{len(first.positions):,}. {remedy}"
        )
    if not np.isfinite(mesh.positions).all() or not np.ptp(mesh.positions, axis=0).any():
        raise FacewrightError(f"'{name}' has no size, or positions that are not finite. Repair it.")
    if topology.mismatch(name, mesh):
        raise FacewrightError(f"'{name}' has another vertex order than '{first_name}'. {remedy}")
    own, theirs = (each.positions - each.positions.mean(axis=0) for each in (mesh, first))
    if np.linalg.det(own.T @ theirs) < 0:
        raise FacewrightError(
            f"'{name}' is mirrored, compared with '{first_name}'. Export it with the same axes."
        )
