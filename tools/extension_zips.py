"""Build the extension zips with Blender's own builder, from a staged copy of the product."""

import json
import runpy
import shutil
import tempfile
import tomllib
from pathlib import Path

from environment import ROOT, SITE_PACKAGES, STATE, pyproject, run, say
from interpreters import BLENDER_FOR_PYTHON, DevError

# The oldest system that each zip runs on; pip also accepts wheels made for older ones.
_WHEEL_PLATFORMS = {
    "linux-x64": "manylinux_2_28_x86_64",
    "windows-x64": "win_amd64",
    "macos-arm64": "macosx_12_0_arm64",
    "macos-x64": "macosx_11_0_x86_64",
}
_MANIFEST = "blender_manifest.toml"


def build_zip(platform: str, out: Path) -> Path:
    """Write the validated zip for one of Blender's platforms into `out`, and return it."""
    manifest = (ROOT / _MANIFEST).read_text(encoding="utf-8")
    version = _version(manifest)
    out.mkdir(parents=True, exist_ok=True)
    archive = out / f"facewright-{version}-{platform.replace('-', '_')}.zip"
    wheels = [wheel for python in BLENDER_FOR_PYTHON for wheel in _wheels(platform, python)]
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        _stage(stage, manifest, platform, wheels)
        _builder("build", "--source-dir", stage, "--output-filepath", archive)
    _builder("validate", archive)
    return archive


def _version(manifest: str) -> str:
    version = runpy.run_path(str(ROOT / "__init__.py"))["__version__"]
    listed = tomllib.loads(manifest)["version"]
    if listed != version:
        raise DevError(f"{_MANIFEST} has version {listed}, __init__.py {version}. Make them agree.")
    return version


def _stage(stage: Path, manifest: str, platform: str, wheels: list[Path]) -> None:
    for name in [*pyproject()["tool"]["hatch"]["build"]["only-include"], "LICENSE"]:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, stage / name)
    (stage / "wheels").mkdir()
    for wheel in wheels:
        shutil.copy(wheel, stage / "wheels")
    listed = sorted({f"./wheels/{wheel.name}" for wheel in wheels})
    # Top-level keys must come before the first table.
    added = f"platforms = {json.dumps([platform])}\nwheels = {json.dumps(listed)}\n"
    (stage / _MANIFEST).write_text(added + manifest, encoding="utf-8")


def _wheels(platform: str, python: str) -> list[Path]:
    wheels = []
    for requirement in pyproject()["dependency-groups"]["bundled"]:
        cached = STATE / "wheels" / f"{requirement}-py{python}-{_WHEEL_PLATFORMS[platform]}"
        if not any(cached.glob("*.whl")):
            _download(requirement, platform, python, cached)
        wheels += cached.glob("*.whl")
    return wheels


def _download(requirement: str, platform: str, python: str, cached: Path) -> None:
    say(f"downloading {requirement} for Python {python} on {platform}")
    cached.mkdir(parents=True, exist_ok=True)
    # An interrupted download must not leave half a wheel in the cache.
    with tempfile.TemporaryDirectory(dir=cached) as partial:
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"]
        target = ["--platform", _WHEEL_PLATFORMS[platform], "--python-version", python]
        if run("-m", "pip", "download", *options, *target, "--dest", partial, requirement):
            raise DevError(f"pip could not download {requirement}; its reason is above.")
        for wheel in Path(partial).glob("*.whl"):
            wheel.replace(cached / wheel.name)


def _builder(*arguments: str | Path) -> None:
    script = next(SITE_PACKAGES.glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    if run(script, *arguments):
        raise DevError(f"Blender's builder failed to {arguments[0]} the zip; its reason is above.")
