import pytest

from facewright.core.errors import FacewrightError
from facewright.core.solve.settings import SolveSettings


def test_nested_tables_override_only_what_they_name():
    settings = SolveSettings.from_mapping({"sliders": {"sparsity": 2, "locked": ["jawLeft"]}})
    assert (settings.sliders.sparsity, settings.sliders.locked) == (2, ("jawLeft",))
    assert settings.clean == SolveSettings().clean


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sliders": {"sparsety": 2}}, "Did you mean 'sparsity'"),
        ({"sliders": {"smoothing": -1}}, "'smoothing' must be a number from 0 to 10"),
        ({"sliders": {"smoothing": float("nan")}}, "'smoothing' must be a number"),
        ({"sliders": {"locked": "jawOpen"}}, "a list of names"),
        ({"clean": {"fix_swaps": 1}}, "true or false"),
        ({"clean": 3}, "must be a table"),
    ],
)
def test_bad_settings_are_named(values, message):
    with pytest.raises(FacewrightError, match=message):
        SolveSettings.from_mapping(values)
