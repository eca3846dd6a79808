"""Two runs side by side, take by take, with the worst regressions first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import FacewrightError
from ...core.rig.curves import ControlCurves
from ...core.rig.name_matching import listed
from ...formats.curves_csv import read_curves
from ..reports.page import number
from .report_rules import RULES, fault_sentences

Json = dict[str, Any]

# In the order in which they are listed.
CHANGES = (
    "newly failed",
    "worse",
    "removed",
    "still failed",
    "added",
    "changed",
    "better",
    "fixed",
    "same",
)
_NOTICEABLE = 0.05  # of a figure, and of the least value at which it can be a fault
_SAME_CURVES = 1e-4


def compare_runs(before: Json, after: Json) -> Json:
    """Return the comparison of two reports, as `read_report` gives them."""
    old, new = ({take["name"]: take for take in run["takes"]} for run in (before, after))
    takes = []
    for name in old | new:
        take = _compared(name, old.get(name), new.get(name))
        if name in old and name in new and _keys(old[name]) != _keys(new[name]):
            take["causes"] = list(dict.fromkeys(_causes(old[name], new[name])))
            take["curves"] = _curve_change(_tables(before, old[name]), _tables(after, new[name]))
            # Without the deliveries, the figures are all that there is to go by.
            if take["change"] == "same" and (_curve_words(take["curves"]) or take["figures"]):
                take["change"] = "changed"
        takes.append(take)
    takes.sort(key=_order)
    counts = Counter(take["change"] for take in takes)
    return {
        "format": "facewright-comparison",
        "version": 1,
        "before": before["title"],
        "after": after["title"],
        "totals": {change: counts[change] for change in CHANGES},
        "takes": takes,
    }


def paired_solves(old: Json | None, new: Json | None) -> list[tuple[Json, Json]]:
    """Pair solves by node. A take's only solve is the same one, whatever its name."""
    if old is None or new is None:
        return []
    olds, news = old["solves"], new["solves"]
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    return [(one, other) for other in news for one in olds if one["node"] == other["node"]]


def reasons(take: Json) -> Iterator[tuple[str, str]]:
    """Yield how a take differs, as kinds and words, the most important first."""
    if take["change"] in ("newly failed", "still failed", "added"):
        yield from (("failure", message) for message in take["after"]["failures"])
    if take["change"] == "fixed":
        yield "better", f"It had failed: {take['before']['failures'][0]}"
    if take["change"] == "removed":
        yield "worse", "It is only in the first run."
    yield from (("new fault", words) for words in fault_sentences(take["new_faults"]))
    for figure in take["figures"][:: -1 if take["change"] == "better" else 1]:
        words = f"{figure['label']}: {number(figure['before'])} to {number(figure['after'])}"
        character = figure["node"].partition("@")[2]
        words += f" on {character}." if character else "."
        yield "worse" if figure["regression"] > 0 else "better", words
    yield from (("curves", words) for words in _curve_words(take["curves"]))
    yield from (("cause", cause) for cause in take["causes"])


def _compared(name: str, old: Json | None, new: Json | None) -> Json:
    pairs = paired_solves(old, new)
    figures = [figure for pair in pairs for figure in _figure_changes(*pair)]
    figures.sort(key=lambda figure: -figure["regression"])
    rises = sum(max(figure["regression"], 0) for figure in figures)
    falls = rises - sum(figure["regression"] for figure in figures)
    # A limit can move with the other takes of a run, so a new fault must have a risen figure.
    risen = {figure["figure"] for figure in figures if figure["regression"] > 0}
    known = {fault["kind"] for fault in old["faults"]} if old else set()
    faults = [fault for fault in (new["faults"] if new else ()) if fault["kind"] not in known]
    faults = [fault for fault in faults if not pairs or fault["figure"] in risen]
    if old is None or new is None:
        change = "added" if new else "removed"
    elif new["failures"]:
        change = "still failed" if old["failures"] else "newly failed"
    elif old["failures"]:
        change = "fixed"
    elif (faults and pairs) or rises > falls:
        change = "worse"
    else:
        change = "better" if falls > rises else "same"
    return {
        "name": name,
        "change": change,
        # What gets better does not undo what gets worse.
        "regression": round(rises if change == "worse" else rises - falls, 3),
        "before": _state(old),
        "after": _state(new),
        "new_faults": faults,
        "figures": figures,
        "curves": None,
        "causes": [],
    }


def _state(take: Json | None) -> Json | None:
    if take is None:
        return None
    return {
        "status": take["status"],
        "score": take["score"],
        "failures": [failure["message"] for failure in take["failures"]],
        "figures": take["figures"],
    }


def _figure_changes(old: Json, new: Json) -> Iterator[Json]:
    for name, rule in RULES.items():
        before, after = old["figures"].get(name), new["figures"].get(name)
        if not rule.kind or before is None or after is None:
            continue
        if abs(after - before) > _NOTICEABLE * max(rule.floor or rule.limit, min(before, after)):
            steps = np.log2((rule.limit + after) / (rule.limit + before))
            yield {
                "node": new["node"],
                "figure": name,
                "label": rule.label,
                "before": before,
                "after": after,
                "regression": round(rule.weight * float(steps), 3),
            }


def _order(take: Json) -> tuple[Any, ...]:
    score = take["after"]["score"] if take["after"] else 0
    moved = take["curves"]["largest"] if take["curves"] else 0
    return CHANGES.index(take["change"]), -take["regression"], -moved, -score, take["name"]


def _keys(take: Json) -> dict[str, str]:
    return {node["node"]: node["key"] for node in take["nodes"] if node["stage"] != "export"}


def _causes(old: Json, new: Json) -> Iterator[str]:
    """Yield what differs in the settings of each node, or else where the inputs first do."""
    olds = {node["node"]: node for node in old["nodes"]}
    changed: set[str] = set()
    for node in new["nodes"]:
        name, was = node["node"], olds.get(node["node"])
        if was and was["key"] == node["key"]:
            continue
        changed.add(name)
        if not was:
            yield from [f"The stage {name} is new."] * (not old["failures"])
            continue
        before, after = (dict(_settings(each)) for each in (was, node))
        differing = [key for key in before | after if before.get(key) != after.get(key)]
        for key in differing:
            yield f"{name}.{key}: {before.get(key, 'default')} to {after.get(key, 'default')}."
        if not differing and not changed & set(node["needs"]):
            stage = name.partition("@")[0]  # a new take is new to every character
            yield f"{stage} has the same settings: a file that it reads, or Facewright, changed."


def _settings(node: Json) -> Iterator[tuple[str, Any]]:
    yield from ((name, ", ".join(paths)) for name, paths in node["files"].items())
    for name, value in node["options"].items():
        if isinstance(value, Mapping):
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield name, value


def _tables(run: Json, take: Json) -> dict[Path, Path]:
    """Return the take's delivered curves by name, in the folder where the run is now."""
    paths = [Path(path) for path in take["deliveries"]]
    tables = [path for path in paths if path.is_relative_to(run["out"]) and path.suffix == ".csv"]
    names = [path.relative_to(run["out"]) for path in tables]
    own = [name for name in names if not name.name.endswith((".head.csv", ".live_link.csv"))]
    return {name: run["folder"] / name for name in own}


def _curve_change(olds: Mapping[Path, Path], news: Mapping[Path, Path]) -> Json | None:
    """Return the largest change of any control, if both runs' deliveries are at hand."""
    changes = []
    for name in sorted(olds.keys() & news.keys()):
        if olds[name].resolve() == news[name].resolve():  # the later run has replaced it
            continue
        try:
            changes.append(_difference(read_curves(olds[name]), read_curves(news[name])))
        except FacewrightError:  # moved away since, or not curves
            continue
    return max(changes, key=lambda change: change["largest"], default=None)


def _difference(old: ControlCurves, new: ControlCurves) -> Json:
    names = [name for name in new.names if name in old.names]
    found: Json = {
        "added_controls": [name for name in new.names if name not in names],
        "removed_controls": [name for name in old.names if name not in names],
        "added_rows": len(new.times) - len(old.times),
    }
    if not names:
        return found | {"largest": 0.0, "mean": 0.0, "control": None, "time": None}
    differences = np.abs(new.resampled(names, new.times) - old.resampled(names, new.times))
    row, column = np.unravel_index(differences.argmax(), differences.shape)
    return found | {
        "largest": round(float(differences[row, column]), 5),
        "mean": round(float(differences.mean()), 5),
        "control": names[column],
        "time": round(float(new.times[row]), 3),
    }


def _curve_words(curves: Json | None) -> list[str]:
    if curves is None:
        return []
    words = []
    if curves["largest"] > _SAME_CURVES:
        where = f"{curves['control']} at {curves['time']:.2f} s"
        words.append(f"The curves differ by up to {curves['largest']:.3g}, in {where}.")
    for change in ("added", "removed"):
        if names := curves[f"{change}_controls"]:
            words.append(f"Controls {change}: {listed(names, 3)}.")
    if rows := curves["added_rows"]:
        words.append(f"The take has {abs(rows)} {'more' if rows > 0 else 'fewer'} frames.")
    return words
