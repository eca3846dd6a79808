import os
import sys

import pytest

from facewright.benchmarks import reference_data

pytest_plugins = ["facewright.tests.blender_fixtures", "facewright.tests.clip_fixtures"]


@pytest.fixture(scope="session")
def data():
    """The folder of real captures and rigs, which is not part of the project."""
    if not reference_data.DATA.is_dir():
        pytest.skip("the reference data is absent: set FACEWRIGHT_DATA to its folder")
    return reference_data.DATA


@pytest.fixture(scope="session")
def ict_rig(data):
    return reference_data.ict_rig()


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """bpy 4.5 can hang in its own shutdown, so leave before that, with the tests' status."""
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.exit_status)
