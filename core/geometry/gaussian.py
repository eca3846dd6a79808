"""Linear algebra for Gaussian models."""

import numpy as np
from scipy.linalg import lapack

from ..arrays import Floats


def inverse_covariance(matrix: Floats) -> Floats:
    """Return the inverse of a positive definite matrix, in a third of a general inverse's time."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    triangle = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse: Floats = np.add(triangle, triangle.T, order="C")
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse
