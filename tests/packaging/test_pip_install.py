import email
import shutil
import sys
import tarfile
import zipfile

import numpy as np
import pytest
from packaging.requirements import Requirement

import facewright
from facewright.tests.install_fixtures import PIP, new_environment


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def dist(checkout, run, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--directory", out, cwd=checkout)
    return out


@pytest.fixture(scope="module")
def wheel(dist):
    return dist / f"facewright-{facewright.__version__}-py3-none-any.whl"


@pytest.fixture(scope="module")
def without_bpy(wheel, run, tmp_path_factory):
    """The command, installed from the wheel with only the dependencies that it declares."""
    folder = tmp_path_factory.mktemp("without_bpy")
    scripts, site_packages = new_environment(folder)
    run(*PIP, "--python", folder, "install", "--no-compile", wheel, cwd=folder)
    installed = {path.name.partition("-")[0] for path in site_packages.glob("*.dist-info")}
    assert not installed & {"bpy", "onnx", "pocketsphinx"}
    yield scripts / "facewright"
    shutil.rmtree(folder)


def test_the_wheel_holds_the_product_and_nothing_else(wheel, shipped_files):
    names = {name for name in contents(wheel) if ".dist-info/" not in name}
    assert names == {f"facewright/{name}" for name in shipped_files}


def test_the_sdist_builds_the_same_wheel(dist, wheel, run, tmp_path):
    (sdist,) = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    names -= {"tools/hatch_build.py", "tools/face_model_files.py"}  # the build runs these
    assert not {name.split("/")[0] for name in names} & {"tests", "benchmarks", "tools", ".dev"}
    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--no-cache-dir", sdist, cwd=tmp_path)
    assert contents(tmp_path / wheel.name) == contents(wheel)


@pytest.mark.parametrize("extra", ["all", "blender"])
@pytest.mark.parametrize(
    ("python", "expected"),
    [("3.11", ["==4.5.*"]), ("3.12", []), ("3.13", ["==5.2.*"]), ("3.14", [])],
)
def test_an_extra_asks_for_bpy_only_where_it_exists(wheel, extra, python, expected):
    metadata = contents(wheel)[f"facewright-{facewright.__version__}.dist-info/METADATA"]
    required = map(Requirement, email.message_from_bytes(metadata).get_all("Requires-Dist"))
    where = {"extra": extra, "python_version": python}
    assert [
        str(each.specifier)
        for each in required
        if each.name == "bpy" and each.marker.evaluate(where)
    ] == expected


def test_without_bpy_it_solves_its_own_files(without_bpy, sample, run, tmp_path):
    run(without_bpy, "solve", sample.c3d, "--rig", sample.rig, "-o", "c3d.csv", cwd=tmp_path)
    run(without_bpy, "solve", sample.trc, "--rig", sample.rig, "-o", "trc.csv", cwd=tmp_path)
    difference = sample.check(tmp_path / "c3d.csv") - sample.check(tmp_path / "trc.csv")
    assert np.abs(difference).mean() < 0.01


def test_without_bpy_the_demo_finds_its_sample_data(without_bpy, sample, run, tmp_path):
    run(without_bpy, "demo", "--out", "out", cwd=tmp_path)
    sample.check(tmp_path / "out" / "demo.csv")


def test_without_bpy_a_blend_file_says_what_to_install(without_bpy, sample, run, tmp_path):
    (tmp_path / "head.blend").write_bytes(b"BLENDER-v405")
    for rig, out in ((sample.rig, "out.blend"), ("head.blend", "out.csv")):
        said = run(
            without_bpy, "solve", sample.c3d, "--rig", rig, "-o", out, cwd=tmp_path, status=1
        )
        assert "pip install" in said
        assert "bpy" in said
        assert not (tmp_path / out).exists()


def test_a_git_url_installs_the_whole_product(git_install, shipped_files, run, tmp_path):
    """tests/jobs/test_pipeline_engineer.py goes on to use it."""
    scripts, site_packages = git_install
    locate = "import facewright; print(facewright.__file__)"
    assert run(scripts / "python", "-c", locate, cwd=tmp_path).startswith(str(site_packages))
    assert [
        name for name in shipped_files if not (site_packages / "facewright" / name).exists()
    ] == []
