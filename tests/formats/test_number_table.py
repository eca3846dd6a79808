import numpy as np
import pytest

from facewright.formats.number_table import format_rows


def test_cells_are_as_short_as_they_can_be():
    values = np.array([[0, -0.0001, 0.9999, -12.5], [np.nan, 100, 0.05, np.inf]])
    assert format_rows([(values, 3)], ",") == "0,0,1,-12.5\n,100,0.05,\n"


@pytest.mark.parametrize("decimals", [0, 1, 4, 8])
def test_values_match_pythons_rounding(decimals):
    rng = np.random.default_rng(decimals)
    values = rng.normal(size=(200, 3)) * 10.0 ** rng.integers(-9, 5, (200, 3))
    found = [
        list(map(float, row.split())) for row in format_rows([(values, decimals)], " ").splitlines()
    ]
    assert found == [[round(value, decimals) for value in row] for row in values.tolist()]
