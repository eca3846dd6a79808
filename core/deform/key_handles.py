"""A few markers that pose all the others, the way that the scans do."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError
from ..geometry.surface_points import SurfacePoints
from ..rig.face_rig import FaceRig
from ..rig.handles import key_handles
from .scan_set import ScanSet

_NEAR = 6  # handles that each marker listens to
_UNNAMED = 12  # handles on a mesh that is not recognized as a face
# As shares of the markers' spread, which is about 50 mm on a face:
_FARTHEST = 0.35  # a place with no free marker this near gets no handle
_PRIOR = 0.03  # motion in the scans that outweighs plain interpolation
_BLUR = 2e-4  # poses closer than this count as one


@dataclass(frozen=True, eq=False)
class KeyHandles:
    """Each marker's offset is linear in its nearest handles', plus an RBF through the scans."""

    names: tuple[str, ...]
    markers: Ints  # (H,), the marker that each handle holds
    near: Ints  # (M, K) handles
    emphasis: Floats  # (M, K), the weight of each in a squared distance between poses
    linear: Floats  # (M, K, 3, 3), from a handle's axis to the marker's
    poses: Floats  # (S, H, 3), the handles' offsets in the scans
    coefficients: Floats  # (M, S, 3)

    def marker_offsets(self, offsets: Floats) -> Floats:
        """Return the markers' offsets (M, 3) for the handles' (H, 3)."""
        kernel = _kernel(offsets[None], self.poses, self.near, self.emphasis)[:, 0]
        straight = np.einsum("mki,mkij->mj", offsets[self.near], self.linear)
        return np.asarray(straight + np.einsum("ms,msj->mj", kernel, self.coefficients))


def choose_handles(scans: ScanSet, markers: SurfacePoints) -> dict[str, int]:
    """Return the markers at the lips, chin, cheeks, lids and brows, by the name of each place."""
    paths = np.concatenate([scans.neutral.positions[None], scans.positions], dtype=np.float32)
    tracks = markers.sample(paths)
    try:
        shapes = [str(number) for number in range(len(scans.names))]
        places = key_handles(FaceRig.linear(scans.neutral, shapes, scans.deltas))
    except FacewrightError:
        return _most_telling(tracks[1:] - tracks[0])
    # The farthest that they ever part, so that one lip's handle never holds the other's marker.
    apart = np.array(
        [np.linalg.norm(tracks - paths[:, [at]], axis=2).max(axis=0) for at in places.values()]
    )
    chosen, farthest = {}, _FARTHEST * np.sqrt(tracks[0].var(axis=0).sum())
    for _ in range(min(apart.shape)):
        place, marker = np.unravel_index(apart.argmin(), apart.shape)
        if apart[place, marker] > farthest:
            break
        chosen[int(place)] = int(marker)
        apart[place], apart[:, marker] = np.inf, np.inf
    named = {name: chosen[place] for place, name in enumerate(places) if place in chosen}
    return named or _most_telling(tracks[1:] - tracks[0])


def fit_handles(scans: ScanSet, markers: SurfacePoints, chosen: Mapping[str, int]) -> KeyHandles:
    """Learn how all markers follow the chosen ones, which themselves move exactly as asked."""
    held = np.array(list(chosen.values()))
    rest = markers.sample(scans.neutral.positions).astype(float)
    moves = markers.sample(scans.positions) - rest
    spread = max(float(np.sqrt(rest.var(axis=0).sum())), 1e-6)
    tracks = np.concatenate([rest[None], rest + moves])
    apart = np.linalg.norm(tracks[:, :, None] - tracks[:, None, held], axis=3).max(axis=0) / spread
    near = np.argsort(apart, axis=1)[:, :_NEAR]
    emphasis = 1 / (np.take_along_axis(apart, near, axis=1) ** 2 + 1e-3)
    emphasis /= emphasis.sum(axis=1, keepdims=True)

    # Ridge regression toward a falloff, which is all there is for a direction that no scan shows.
    poses = moves[:, held]
    falloff = emphasis * np.exp(-((apart.min(axis=1, keepdims=True) / 0.6) ** 2))
    linear = (falloff[..., None, None] * np.eye(3)).reshape(len(rest), -1, 3)
    inputs = poses[:, near].swapaxes(0, 1).reshape(len(rest), len(moves), -1)
    targets = moves.swapaxes(0, 1)
    ridge = (_PRIOR * spread) ** 2 / np.repeat(emphasis, 3, axis=1)
    normal = inputs.swapaxes(1, 2) @ inputs + ridge[:, None] * np.eye(ridge.shape[1])
    linear += np.linalg.solve(normal, inputs.swapaxes(1, 2) @ (targets - inputs @ linear))
    gram = _kernel(poses, poses, near, emphasis) + _BLUR * spread * np.eye(len(poses))
    coefficients = np.linalg.solve(gram, targets - inputs @ linear)

    linear = linear.reshape(*near.shape, 3, 3)
    linear[held], coefficients[held] = 0.0, 0.0
    linear[held, 0], near[held, 0] = np.eye(3), np.arange(len(held))
    return KeyHandles(tuple(chosen), held, near, emphasis, linear, poses, coefficients)


def _kernel(first: Floats, second: Floats, near: Ints, emphasis: Floats) -> Floats:
    """Return |a| + |b| - |a - b| as (M, A, B). It is zero at rest, and bounded far away."""

    def length(poses: Floats) -> Floats:
        return np.sqrt(np.einsum("abmk,mk->mab", (poses**2).sum(axis=3)[:, :, near], emphasis))

    a, b = first[:, None], second[None]
    return np.asarray(length(a) + length(b) - length(a - b))


def _most_telling(moves: Floats) -> dict[str, int]:
    """Pick markers one by one, each moving most in ways that the earlier ones do not explain."""
    left = moves.swapaxes(0, 1).reshape(moves.shape[1], -1).astype(float)
    chosen: dict[str, int] = {}
    least = 1e-6 * (left**2).sum(axis=1).max()
    while len(chosen) < _UNNAMED and ((sizes := (left**2).sum(axis=1)).max() > least or not chosen):
        best = chosen[str(len(chosen) + 1)] = int(sizes.argmax())
        left -= np.outer(left @ left[best], left[best]) / max(sizes[best], 1e-30)
    return chosen
