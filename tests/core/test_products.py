import numpy as np
import pytest

from facewright.core.products import scipy_product


@pytest.mark.parametrize("types", ["ff", "dd", "fd"])
@pytest.mark.parametrize("columns", [0, 1, 7])
def test_it_matches_numpy_in_any_layout(types, columns):
    random = np.random.default_rng(0)
    left = random.normal(size=(5, 3)).astype(types[0]).T
    right = random.normal(size=(5, 2 * columns)).astype(types[1])[:, ::2]
    wanted = left @ right
    assert scipy_product(left, right).dtype == wanted.dtype
    np.testing.assert_allclose(scipy_product(left, right), wanted, atol=1e-5)
    for order in "CF":
        out = np.full(wanted.shape, np.nan, wanted.dtype, order)
        assert scipy_product(left, right, out) is out
        np.testing.assert_allclose(out, wanted, atol=1e-5)
