"""Build the extension zips with Blender's own builder, from a staged copy of the product."""

import hashlib
import json
import runpy
import shutil
import tempfile
import tomllib
from pathlib import Path

from environment import ROOT, SITE_PACKAGES, STATE, pyproject, run, say
from interpreters import BLENDER_FOR_PYTHON, DevError

# The oldest system that each zip runs on. On macOS, pip also accepts wheels for older ones.
_WHEEL_PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_13_0_arm64",),
    "macos-x64": ("macosx_13_0_x86_64",),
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
    requirements = pyproject()["dependency-groups"]["bundled"]
    wanted = repr((requirements, _WHEEL_PLATFORMS[platform])).encode()
    cached = STATE / "wheels" / f"{platform}-py{python}-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if not cached.exists():
        _download(requirements, platform, python, cached)
    return sorted(cached.glob("*.whl"))


def _download(requirements: list[str], platform: str, python: str, cached: Path) -> None:
    say(f"downloading the bundled packages for Python {python} on {platform}")
    cached.parent.mkdir(parents=True, exist_ok=True)
    # An interrupted download must not leave half the wheels in the cache.
    with tempfile.TemporaryDirectory(dir=cached.parent) as temporary:
        partial = Path(temporary) / "wheels"
        options = ["--quiet", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"]
        options += [f"--platform={tag}" for tag in _WHEEL_PLATFORMS[platform]]
        options += ["--python-version", python]
        if run("-m", "pip", "download", *options, "--dest", partial, *requirements):
            raise DevError("pip could not download the bundled packages; its reason is above.")
        partial.replace(cached)


def _builder(*arguments: str | Path) -> None:
    script = next(SITE_PACKAGES.glob("bpy/*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    if run(script, *arguments):
        raise DevError(f"Blender's builder failed to {arguments[0]} the zip; its reason is above.")
