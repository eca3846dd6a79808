"""Matrix products that are fast even where Blender's numpy has no tuned BLAS, as on Debian."""

from typing import Any, cast

import numpy as np
from scipy.linalg.blas import get_blas_funcs

from .arrays import Floats

_BUILD = getattr(cast(Any, np).__config__, "CONFIG", {})  # absent if numpy was built by setup.py
_BLAS = _BUILD.get("Build Dependencies", {}).get("blas", {}).get("name", "")
_IS_TUNED = any(name in _BLAS for name in ("openblas", "accelerate", "mkl"))


def product(left: Floats, right: Floats, out: Floats | None = None) -> Floats:
    """Return `left @ right` for two matrices. `out` must overlap neither."""
    # Two tuned libraries in turn would have their idle threads compete.
    return np.matmul(left, right, out=out) if _IS_TUNED else scipy_product(left, right, out)


def scipy_product(left: Floats, right: Floats, out: Floats | None = None) -> Floats:
    """As `product`, by the BLAS that SciPy carries."""
    if not (left.size and right.size):
        return np.matmul(left, right, out=out)
    # BLAS reads by columns, so the transposes pass without a copy.
    gemm = get_blas_funcs("gemm", (left, right))
    result: Floats = gemm(1.0, right.T, left.T, c=None if out is None else out.T, overwrite_c=1).T
    if out is None:
        return result
    if not np.may_share_memory(result, out):
        out[...] = result
    return out
