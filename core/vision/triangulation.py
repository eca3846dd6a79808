"""Points in space from their pixels in two or more cameras."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from .camera import Camera

_REFINEMENTS = 2
_PARALLEL = 1e-9  # two rays at a small angle a give a determinant of 2 a²


def triangulate(
    cameras: Sequence[Camera], pixels: Floats | Sequence[Floats]
) -> tuple[Floats, Floats]:
    """Return the points (..., 3) that best explain pixels (cameras, ..., 2), and their errors.

    An unseen pixel is NaN. The error (...) is the RMS distance in pixels over the cameras that
    see the point, and the point minimizes it. Both are NaN where fewer than two cameras see it,
    or where their rays are parallel or meet behind one of them.
    """
    pixels = np.asarray(pixels, float)
    if pixels.ndim < 2 or len(pixels) != len(cameras) or pixels.shape[-1] != 2:
        raise FacewrightError(
            f"Pixels for {len(cameras)} cameras must have the shape ({len(cameras)}, ..., 2), "
            f"not {pixels.shape}."
        )
    shape, flat = pixels.shape[1:-1], pixels.reshape(len(cameras), -1, 2)
    rays = np.stack([camera.rays(view) for camera, view in zip(cameras, flat, strict=True)])
    seen = np.isfinite(rays).all(axis=-1)
    across = np.where(seen[..., None, None], np.eye(3) - rays[..., None] * rays[..., None, :], 0)
    centers = np.stack([camera.center for camera in cameras])
    points = _solve(across.sum(axis=0), np.einsum("cnij,cj->ni", across, centers))
    for _ in range(_REFINEMENTS):
        views, slopes = zip(*(each.project_with_jacobian(points) for each in cameras), strict=True)
        misses = np.where(seen[..., None], flat - views, 0)
        jacobians = np.where(seen[..., None, None], slopes, 0)
        normal = (jacobians.swapaxes(-1, -2) @ jacobians).sum(axis=0)
        points = points + _solve(normal, np.einsum("cnki,cnk->ni", jacobians, misses))
    misses = np.where(seen[..., None], flat - [each.project(points) for each in cameras], 0)
    errors = np.sqrt((misses**2).sum(axis=(0, 2)) / np.maximum(seen.sum(axis=0), 1))
    lost = np.isnan(errors) | np.isnan(points[:, 0])
    points[lost], errors[lost] = np.nan, np.nan
    return points.reshape(*shape, 3), errors.reshape(shape)


def epipolar_distances(first: Camera, second: Camera, pixels: Floats, others: Floats) -> Floats:
    """Return how far, in pixels, each pair (N, M) is from showing one point.

    `pixels` (N, 2) are in the first camera and `others` (M, 2) in the second. The distance is
    from the epipolar line, averaged over the two undistorted pictures.
    """
    baseline = second.center - first.center
    rays = [
        camera.normalize(view) @ camera.rotation[:2] + camera.rotation[2]
        for camera, view in ((first, pixels), (second, others))
    ]
    planes = [np.cross(baseline, each) for each in rays]
    per_pixel = [
        np.linalg.norm(plane @ camera.rotation[:2].T / camera.focal, axis=-1)
        for plane, camera in zip(planes, (second, first), strict=True)
    ]
    return np.abs(planes[0] @ rays[1].T) * (0.5 / per_pixel[0][:, None] + 0.5 / per_pixel[1])


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    """Solve symmetric 3x3 systems by their cofactors; a singular one gives NaN."""
    cofactors = np.cross(matrices[:, [1, 2, 0]], matrices[:, [2, 0, 1]])
    determinants = (cofactors[:, 0] * matrices[:, 0]).sum(axis=-1)
    size = np.einsum("nii->n", matrices) / 4
    determinants = np.where(determinants > _PARALLEL * size**3, determinants, np.nan)
    return np.einsum("nij,nj->ni", cofactors, vectors) / determinants[:, None]
