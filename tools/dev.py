"""Run, test and build Facewright from a checkout. Each command installs what it needs in .dev/."""

# This file and interpreters.py must run on Python 3.6, far enough to find a newer one.
import argparse
import subprocess
import sys

from interpreters import DevError, find_python

PLATFORMS = ("linux-x64", "windows-x64", "macos-arm64", "macos-x64")


def parse(argv: "list[str]") -> "tuple[argparse.Namespace, list[str]]":
    """Return our own options, and the arguments meant for the program that a command runs."""
    parser = argparse.ArgumentParser(
        description=__doc__, parents=[_python_option()], allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in (
        ("demo", "solve the sample take onto the sample head; takes --out DIR"),
        ("test", "run the tests; other arguments go to pytest"),
        ("lint", "check style, types and the import rules"),
        ("build", "make the extension zips"),
        ("bench", "run the benchmark named first, or all; other arguments go to it"),
    ):
        commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    build = commands.choices["build"]
    build.add_argument(
        "--platform", action="append", choices=PLATFORMS, help="may be repeated (default: all)"
    )
    build.add_argument("--out", metavar="DIR", help="where the zips go (default: dist/)")

    options, passed_on = parser.parse_known_args(argv)
    if options.command is None:
        parser.error("name a command: " + ", ".join(commands.choices))
    if passed_on and options.command in ("lint", "build"):
        parser.error("unrecognized arguments: " + " ".join(passed_on))
    return options, passed_on


def _python_option() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--python", help="3.11, 3.13 or the path of one (default: the first found)")
    return parser


def main() -> int:
    chosen, argv = _python_option().parse_known_args()
    options, passed_on = parse(argv)
    python = find_python(chosen.python)
    if python != sys.executable:
        return subprocess.call([python, __file__, *argv])

    import commands

    if options.command == "build":
        return commands.build(options.platform or PLATFORMS, options.out)
    if options.command == "lint":
        return commands.lint()
    return {"demo": commands.demo, "test": commands.test, "bench": commands.bench}[options.command](
        passed_on
    )


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (DevError, OSError) as error:
        sys.exit(f"dev.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
