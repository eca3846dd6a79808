import errno
import re
from pathlib import Path

import pytest

from facewright import __version__
from facewright.pipeline import info_command
from facewright.pipeline.arguments import parse_arguments

SOLVE = "solve take.c3d --rig rig.npz -o out.csv"


def test_help_and_version_return_instead_of_exiting(facewright):
    assert facewright("--version").out == f"facewright {__version__}\n"
    for command in ("demo", "info", "convert", "solve"):
        outcome = facewright(command, "--help")
        assert (outcome.status, outcome.out.split()[:3]) == (0, ["usage:", "facewright", command])


def test_the_help_lists_every_command_on_a_line_of_a_terminal(facewright):
    lines = facewright("--help").out.splitlines()
    listed = [line.split()[0] for line in lines if re.match(r"  \w", line)]
    modules = Path(info_command.__file__).parent.glob("*_command.py")
    assert sorted(listed) == sorted(module.stem.removesuffix("_command") for module in modules)
    assert max(map(len, lines)) < 80


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "COMMAND --help"),
        ("dance", "no command 'dance'"),
        ("bach", "Did you mean 'batch'?"),
        ("batch show.toml --rig a.npz --rig b.npz", "[character.NAME]"),
        ("solve take.c3d -o out.csv", "--rig"),
        (f"{SOLVE} --frames 9:2", "ends before it starts"),
        (f"{SOLVE} --frames 12", "not a range"),
        (f"{SOLVE} --neutral-frame -1", "first frame is 0"),
        (f"{SOLVE} --landmark Chin", "like Chin=1234"),
        (f"{SOLVE} --landmark a=1 --landmark a=2", "same marker twice"),
        (f"{SOLVE} --refit", "needs --binding"),
        (f"{SOLVE} --region mouth", "needs --previous"),
        (f"{SOLVE} --previous old.csv", "needs --region or --frames"),
        (f"{SOLVE} --key-tolerance 0.01", "needs a .blend"),
        (f"{SOLVE} --key-tolerance nan", "not a number from 0 to 1"),
    ],
)
def test_bad_usage_gives_status_2(facewright, line, cause):
    outcome = facewright(*line.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("text", "ends"), [("3:8", (3, 8)), ("3-8", (3, 8)), ("3:", (3, None)), (":0", (0, 0))]
)
def test_frame_ranges(text, ends):
    assert parse_arguments([*SOLVE.split(), "--frames", text]).frames == ends


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (OSError(errno.EIO, "Input/output error", "a.c3d"), "Input/output error: 'a.c3d'"),
        (MemoryError(), "not enough memory"),
        (KeyboardInterrupt(), "Interrupted"),
    ],
)
def test_system_failures_are_messages(facewright, monkeypatch, failure, message):
    def fail(arguments):
        raise failure

    monkeypatch.setattr(info_command, "run", fail)
    outcome = facewright("info", "a.c3d")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_the_module_passes_on_the_status_without_a_traceback(python):
    outcome = python("-m", "facewright", "info", "gone.c3d")
    assert outcome.status == 1
    assert outcome.err.startswith("facewright: error: There is no file or folder 'gone.c3d'")


@pytest.mark.parametrize("name", ["take.c3d", "rig.npz"])
def test_info_loads_neither_scipy_nor_bpy(python, inputs, name):
    script = (
        "import sys; from facewright.pipeline.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status or sorted({'scipy', 'bpy'} & set(sys.modules)) or None)"
    )
    outcome = python("-c", script, "info", inputs / name)
    assert (outcome.status, outcome.err) == (0, "")
