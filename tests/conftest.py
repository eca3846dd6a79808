import pytest

from facewright.benchmarks import reference_data

pytest_plugins = ["facewright.tests.blender_fixtures"]


@pytest.fixture(scope="session")
def data():
    """The folder of real captures and rigs, which is not part of the project."""
    if not reference_data.DATA.is_dir():
        pytest.skip("the reference data is absent: set FACEWRIGHT_DATA to its folder")
    return reference_data.DATA


@pytest.fixture(scope="session")
def ict_rig(data):
    return reference_data.ict_rig()
