"""The product as pip installs it, and a way to run programs outside the checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

PIP = (sys.executable, "-m", "pip")


def new_environment(folder):
    """Make an empty environment and return its scripts folder and site-packages."""
    venv.create(folder, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
    return Path(paths["scripts"]), Path(paths["purelib"])


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def run():
    """Run a program in a folder, insist on its exit status, and return all that it printed."""

    def run(*command, cwd, status=0, **variables):
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command,
            cwd=cwd,
            env=inherited | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=500,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    return run


@pytest.fixture(scope="session")
def git_install(checkout, run, tmp_path_factory):
    """The scripts folder and site-packages of a new environment, installed from a git URL."""
    folder = tmp_path_factory.mktemp("git_install")
    # A new repository of the work tree, so that uncommitted changes are tested too.
    repository = folder / "repository"
    run("git", "init", repository, cwd=folder)
    git = ("git", "--git-dir", repository / ".git", "--work-tree", checkout)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run(*git, "add", "--all", cwd=checkout)
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Work tree", cwd=checkout)

    # Borrowing our packages saves installing bpy again. Their .pth files are not read, so the
    # link to the checkout stays out of sight.
    scripts, site_packages = new_environment(folder / "environment")
    (site_packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    # Older pips reject a URL without a host.
    url = "facewright[all] @ " + repository.as_uri().replace("file://", "git+file://localhost")
    run(*PIP, "--python", scripts.parent, "install", "--no-compile", url, cwd=folder)

    return scripts, site_packages
