import io
import json
import os
import shutil
import sys
import sysconfig
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import facewright

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="installs the Linux zip")


def test_the_committed_manifest_is_valid(checkout, run):
    site_packages = Path(sysconfig.get_path("purelib"))
    (builder,) = site_packages.glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    run(sys.executable, builder, "validate", cwd=checkout)
    manifest = tomllib.loads((checkout / "blender_manifest.toml").read_text())
    assert manifest["version"] == facewright.__version__


def test_the_zip_holds_the_product_and_scipy_for_both_pythons(linux_zip, shipped_files):
    with zipfile.ZipFile(linux_zip) as archive:
        names = set(archive.namelist())
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    wheels = {wheel.removeprefix("./") for wheel in manifest["wheels"]}
    assert names == shipped_files | wheels | {"blender_manifest.toml", "LICENSE"}
    assert manifest["platforms"] == ["linux-x64"]
    tags = [Path(wheel).name.split("-")[0:3:2] for wheel in wheels]
    assert sorted(python for name, python in tags if name == "scipy") == ["cp311", "cp313"]
    assert "numpy" not in dict(tags)


def test_the_bundled_packages_need_nothing_that_blender_lacks(checkout, linux_zip):
    declared = tomllib.loads((checkout / "pyproject.toml").read_text())
    texts, bundled = declared["project"]["dependencies"], set()
    for wheel in zipfile.Path(linux_zip, "wheels/").iterdir():
        inside = zipfile.Path(io.BytesIO(wheel.read_bytes()))
        (folder,) = (each for each in inside.iterdir() if each.name.endswith(".dist-info"))
        package = metadata.PathDistribution(folder)
        bundled.add(canonicalize_name(package.name))
        texts += package.requires or []
    needed = {
        canonicalize_name(requirement.name)
        for requirement in map(Requirement, texts)
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""})
    }
    # sounddevice serves only pocketsphinx's live microphone, and docopt num2words' command line.
    assert needed - bundled == {"docopt", "numpy", "sounddevice"}


@linux_only
def test_a_clean_blender_installs_the_zip_and_solves(linux_zip, run, tmp_path):
    # Like the application, this Blender has numpy but neither SciPy nor Facewright.
    packages, user = tmp_path / "packages", tmp_path / "user"
    packages.mkdir()
    user.mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("scipy", "facewright")):
            (packages / entry.name).symlink_to(entry)

    script = Path(__file__).with_name("solve_in_clean_blender.py")
    variables = {"PYTHONPATH": packages, "BLENDER_USER_RESOURCES": user}
    run(sys.executable, "-S", "-P", script, linux_zip, "report.json", cwd=tmp_path, **variables)

    report = json.loads((tmp_path / "report.json").read_text())
    assert report["importable_before"] == []
    assert Path(report["scipy"]).is_relative_to(user)
    assert Path(report["facewright"]).is_relative_to(user)
    assert not Path(report["numpy"]).is_relative_to(user)
    assert report["largest_swing"] > 0.3
    shutil.rmtree(user)


@linux_only
@pytest.mark.window
@pytest.mark.skipif(not os.environ.get("FACEWRIGHT_BLENDER"), reason="set FACEWRIGHT_BLENDER")
def test_the_application_runs_the_command(linux_zip, sample, run, tmp_path):
    application = Path(shutil.which(os.environ["FACEWRIGHT_BLENDER"])).absolute()
    user = tmp_path / "user"
    user.mkdir()

    def blender(*arguments, status=0):
        return run(
            application, "-c", *arguments, cwd=tmp_path, status=status, BLENDER_USER_RESOURCES=user
        )

    # A Blender in a container may see only its current folder.
    for path in (linux_zip, sample.c3d, sample.rig):
        shutil.copy(path, tmp_path)
    take, rig = sample.c3d.name, sample.rig.name
    blender("extension", "install-file", "--repo", "user_default", "--enable", linux_zip.name)

    said = blender("facewright", "info", take, "--json")
    described, _ = json.JSONDecoder().raw_decode(said, said.index("{"))
    assert described["markers"] == sample.markers

    blender("facewright", "solve", take, "--rig", rig, "-o", "curves.csv")
    sample.check(tmp_path / "curves.csv")

    assert "absent.c3d" in blender("facewright", "info", "absent.c3d", status=1)
    assert "--rig" in blender("facewright", "solve", take, status=2)
    shutil.rmtree(user)
