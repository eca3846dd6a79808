"""The manual lists the public surface, so these also guard it."""

import argparse
import importlib
import inspect
import re
from functools import reduce
from pathlib import Path

from facewright.pipeline.arguments import COMMANDS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def text(path):
    return path.read_text(encoding="utf-8")


def rows(page):
    """The cells of each table row that starts with code."""
    lines = (line for line in text(DOCS / page).splitlines() if line.startswith("| `"))
    return [line.split("|")[1:-1] for line in lines]


def code(cell):
    return re.findall(r"`([^`]+)`", cell)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "", text(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere_and_reach_every_page_and_picture():
    reached, broken = set(), []
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
            if target != page:
                reached.add(target)
    assert broken == []
    assert {path.resolve() for path in DOCS.rglob("*.*")} - reached == set()


def test_every_listed_python_name_exists_with_its_arguments():
    listed = [(code(row[0])[0], call) for row in rows("api.md") for call in code(row[1])]
    assert len(listed) > 200
    wrong = {}
    for module, call in listed:
        name, _, arguments = call.partition("(")
        found = reduce(getattr, name.split("."), importlib.import_module(f"facewright.{module}"))
        if wanted := re.findall(r"\w+", arguments):
            present = [each for each in inspect.signature(found).parameters if each in wanted]
            if present != wanted:
                wrong[f"{module}.{name}"] = str(inspect.signature(found))
    assert wrong == {}


def test_the_public_operators_are_those_listed_with_their_arguments(operators):
    import bpy

    def arguments(name):
        known = getattr(operators, name).get_rna_type().properties
        return {each.identifier for each in known if not each.is_hidden} - {"rna_type"}

    table = rows("operators.md")
    listed = {name: set(re.findall(r"\w+", row[1])) for row in table for name in code(row[0])}
    kinds = {name: getattr(bpy.types, f"FACEWRIGHT_OT_{name}") for name in dir(operators)}
    public = {name for name, kind in kinds.items() if "INTERNAL" not in kind.bl_options}
    assert public <= set(listed) <= set(kinds)
    assert {name: left for name in listed if (left := arguments(name) - listed[name])} == {}


def flags_by_command(parser, command):
    flags = {flag for action in parser._actions for flag in action.option_strings}
    assert len(flags & {"-o", "--out", "--output"}) in (0, 3), command
    found = {command: flags - {"-h", "--help", "-o", "--output"}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, each in action.choices.items():
                found |= flags_by_command(each, f"{command} {name}")
    return found


def test_every_command_is_listed_with_its_flags():
    page, flags = text(DOCS / "commands.md"), {}
    assert set(COMMANDS) == set(re.findall(r"\| \[`(\w+)", page))
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"facewright.pipeline.grammar.{command}").add_options(parser)
        flags |= flags_by_command(parser, command)
    table = dict(re.findall(r"^\| `([a-z][a-z -]*)` \| `(--.*)` \|$", page, re.MULTILINE))
    assert {name: set(row.split()) for name, row in table.items()} == {n: flags[n] for n in table}
    sections = dict(section.split("\n", 1) for section in page.split("\n## "))
    unlisted = {
        name: flags[name] - {"--out", *re.findall(r"--[\w-]+", sections.get(name, ""))}
        for name in flags.keys() - table.keys()
    }
    assert {name: left for name, left in unlisted.items() if left} == {}


def test_every_benchmark_has_figures():
    benchmarks = {path.stem for path in ROOT.glob("benchmarks/*.py") if "__main__" in text(path)}
    assert benchmarks - set(code(text(DOCS / "figures.md"))) == set()
