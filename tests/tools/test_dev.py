import ast
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[2] / "tools"
needs_shell_scripts = pytest.mark.skipif(
    os.name == "nt", reason="stands shell scripts in for Python"
)


@pytest.fixture
def tool(monkeypatch):
    """Import a module of tools/ the way dev.py does."""
    monkeypatch.syspath_prepend(TOOLS)
    return importlib.import_module


def dev(*arguments, tools=TOOLS):
    command = [sys.executable, tools / "dev.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def python_stand_in(path, version):
    return script(path, f'echo {version}; echo "$0"')


@pytest.fixture
def on_python_39(tool, monkeypatch, tmp_path):
    """The finder, as if run by Python 3.9 with a dead pyenv shim first on PATH."""
    interpreters = tool("interpreters")
    monkeypatch.setattr(interpreters, "RUNNING", "3.9")
    for name in ("python3.11", "python3.13"):
        script(tmp_path / "shims" / name, "echo 'pyenv: command not found' >&2; exit 127")
    python_stand_in(tmp_path / "bin" / "python3", "3.9")
    monkeypatch.setenv("PATH", f"{tmp_path / 'shims'}:{tmp_path / 'bin'}")
    monkeypatch.setenv("PYENV_ROOT", str(tmp_path / "pyenv"))
    return interpreters


@needs_shell_scripts
@pytest.mark.parametrize("place", ["bin/python3.13", "pyenv/versions/3.13.2/bin/python"])
def test_a_working_python_is_found_behind_a_dead_shim(on_python_39, tmp_path, place):
    working = python_stand_in(tmp_path / place, "3.13")
    assert on_python_39.find_python(None) == str(working)
    assert on_python_39.find_python("3.13") == str(working)
    with pytest.raises(on_python_39.DevError, match=r"Found no Python 3\.11"):
        on_python_39.find_python("3.11")


@needs_shell_scripts
def test_without_a_suitable_python_the_versions_are_named(on_python_39):
    with pytest.raises(on_python_39.DevError, match=r"This is Python 3\.9.* 3\.11 .* 3\.13 "):
        on_python_39.find_python(None)


@needs_shell_scripts
def test_a_wrong_python_option_gives_a_message(tmp_path):
    wrong = dev("test", "--python", python_stand_in(tmp_path / "python", "3.12"))
    absent = dev("--python", tmp_path / "absent", "demo")
    assert (wrong.returncode, absent.returncode) == (1, 1)
    assert "is Python 3.12, but bpy needs 3.11" in wrong.stderr
    assert "is not a Python that runs" in absent.stderr
    assert "Traceback" not in wrong.stderr + absent.stderr


@pytest.mark.parametrize("name", ["dev.py", "interpreters.py"])
def test_the_first_files_to_run_suit_python_36(name):
    tree = ast.parse((TOOLS / name).read_text(), feature_version=(3, 6))
    nodes = list(ast.walk(tree))
    annotations = [getattr(node, key, None) for node in nodes for key in ("annotation", "returns")]
    # Python 3.6 parses list[str] and str | None, but fails when it evaluates them.
    assert not [ast.unparse(a) for a in annotations if isinstance(a, ast.Subscript | ast.BinOp)]


def test_unknown_arguments_go_to_pytest_in_order(tool):
    arguments = ["-m", "not window", "tests/core", "-k", "gap", "--co"]
    options, passed_on = tool("dev").parse(["test", *arguments])
    assert (options.command, passed_on) == ("test", arguments)


@pytest.mark.parametrize("arguments", [[], ["build", "--platform", "amiga"], ["lint", "--fix"]])
def test_bad_usage_exits_with_2(arguments):
    assert dev(*arguments).returncode == 2


def test_an_unknown_benchmark_is_refused():
    done = dev("bench", "reference_data")
    assert done.returncode == 1
    assert "No benchmark is called reference_data" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere bpy brings its libraries")
def test_only_missing_libraries_are_named_with_their_packages(tool):
    packages = {"libm.so.6": "libc6", "libabsent.so.1": "libabsent1"}
    with pytest.raises(tool("interpreters").DevError, match=r"apt-get install libabsent1$"):
        tool("system_libraries").check_libraries(packages)


@pytest.fixture
def checkout(tmp_path):
    """A checkout with our tools and nothing to download."""
    root = tmp_path / "any name"
    shutil.copytree(TOOLS, root / "tools")
    (root / "__init__.py").write_text('__version__ = "2.0.0"\n')
    declare(root, "pip")
    return root


def declare(root, requirement):
    (root / "pyproject.toml").write_text(
        f'[project]\ndependencies = ["{requirement}"]\noptional-dependencies.blender = []\n'
        "[dependency-groups]\nbundled = []\n"
    )


def in_tools(root, code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, cwd=root / "tools", capture_output=True, text=True, timeout=120)


def test_a_missing_venv_module_names_the_debian_package(checkout):
    hide = "import sys; sys.modules['ensurepip'] = None"
    done = in_tools(checkout, f"{hide}; import environment; environment.prepare()")
    assert f"apt-get install python3.{sys.version_info.minor}-venv" in done.stderr
    assert not (checkout / ".dev").exists()


def test_the_environment_is_kept_across_a_move_until_the_requirements_change(checkout):
    def prepare(root):
        locate = "import facewright, os; print(os.path.realpath(facewright.__file__))"
        done = in_tools(root, f"from environment import *; prepare(); run('-c', {locate!r})")
        assert done.stdout.strip() == str(root.resolve() / "__init__.py"), done.stderr
        return "making an environment" in done.stderr, "installing packages" in done.stderr

    assert prepare(checkout) == (True, True)
    moved = checkout.rename(checkout.with_name("moved"))
    assert prepare(moved) == (False, False)
    declare(moved, "pip>=1")
    assert prepare(moved) == (False, True)


def test_a_zip_is_refused_when_the_two_versions_differ(checkout):
    (checkout / "blender_manifest.toml").write_text('version = "1.0.0"\n')
    done = in_tools(checkout, "from extension_zips import *; build_zip('linux-x64', ROOT / 'dist')")
    assert "has version 1.0.0, __init__.py 2.0.0" in done.stderr
    assert not (checkout / "dist").exists()
