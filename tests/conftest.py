import os
import sys
import zlib

import pytest

from facewright.benchmarks import reference_data

WITHOUT_BLENDER = ("tests/core/", "tests/tools/")
pytest_plugins = [
    "facewright.tests.blender_fixtures",
    "facewright.tests.clip_fixtures",
    "facewright.tests.install_fixtures",
    "facewright.tests.window_fixtures",
]


@pytest.fixture(scope="session")
def data():
    """The folder of real captures and rigs, which is not part of the project."""
    if not reference_data.DATA.is_dir():
        pytest.skip("the reference data is absent: set FACEWRIGHT_DATA to its folder")
    return reference_data.DATA


@pytest.fixture(scope="session")
def ict_rig(data):
    return reference_data.ict_rig()


def pytest_addoption(parser):
    parser.addoption(
        "--half",
        type=int,
        choices=(1, 2),
        help=f"of the files in {', '.join(WITHOUT_BLENDER)}, run only this half",
    )


def pytest_collection_modifyitems(config, items):
    """CI's two Blender versions share the tests that use neither. Each file is in one half."""
    half = config.getoption("half")

    def is_other_half(item):
        file = item.nodeid.partition("::")[0]
        return file.startswith(WITHOUT_BLENDER) and zlib.crc32(file.encode()) % 2 + 1 != half

    if half:
        config.hook.pytest_deselected(items=[item for item in items if is_other_half(item)])
        items[:] = [item for item in items if not is_other_half(item)]


def pytest_sessionfinish(session, exitstatus):
    session.config.exit_status = int(exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure(config):
    """bpy 4.5 can hang in its own shutdown, so leave before that, with the tests' status."""
    if "bpy" in sys.modules and hasattr(config, "exit_status"):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(config.exit_status)
