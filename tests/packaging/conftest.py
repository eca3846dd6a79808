import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from facewright.formats.c3d import write_c3d
from facewright.formats.curves_csv import read_curves
from facewright.formats.rig_file import write_rig
from facewright.formats.trc import write_trc
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take


@pytest.fixture(scope="session")
def shipped_files(checkout):
    """Every file of the product, worked out without the packaging's own lists."""
    folders = [
        init.parent
        for init in checkout.glob("*/__init__.py")
        if init.parent.name not in ("benchmarks", "tests", "tools")
    ]
    paths = [*checkout.glob("*.py"), *(path for folder in folders for path in folder.rglob("*"))]
    names = {path.relative_to(checkout).as_posix() for path in paths if path.is_file()}
    return {name for name in names if "__pycache__" not in name and "/." not in name}


@pytest.fixture(scope="session")
def linux_zip(checkout, run, tmp_path_factory):
    if "FACEWRIGHT_ZIP" in os.environ:
        return Path(os.environ["FACEWRIGHT_ZIP"]).resolve()
    out = tmp_path_factory.mktemp("zip")
    build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", out]
    run(sys.executable, *build, cwd=checkout)
    return next(out.glob("*.zip"))


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample head and take as files, with a check of the curves solved from them."""
    folder = tmp_path_factory.mktemp("sample")
    rig, take = sample_rig(), sample_take()
    write_rig(folder / "rig.npz", rig)
    write_c3d(folder / "take.c3d", take)
    write_trc(folder / "take.trc", take)

    def check(path):
        curves = read_curves(path)
        assert curves.names == rig.control_names
        assert len(curves.values) == len(take.positions)
        assert np.ptp(curves.values, axis=0).max() > 0.3
        return curves.values

    return SimpleNamespace(
        rig=folder / "rig.npz",
        c3d=folder / "take.c3d",
        trc=folder / "take.trc",
        markers=list(take.names),
        check=check,
    )
