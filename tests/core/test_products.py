import subprocess
import sys
from importlib.util import find_spec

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


_WITH_SETUP_PY_CONFIG = """
import numpy as np
import scipy.linalg
from numpy.distutils.misc_util import generate_config_py

generate_config_py("./old_config.py")
import old_config

np.__config__, np.show_config = old_config, old_config.show
from facewright.core.products import product

assert product(np.ones((1, 3)), np.ones((3, 1))) == 3
"""


@pytest.mark.skipif(not find_spec("numpy.distutils"), reason="this numpy has no setup.py build")
def test_it_works_with_a_numpy_built_by_setup_py(tmp_path):
    subprocess.run([sys.executable, "-c", _WITH_SETUP_PY_CONFIG], cwd=tmp_path, check=True)
