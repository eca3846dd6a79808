"""Judging each take of a run, and putting the worst first. The result is `report.json`'s list."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from statistics import median
from typing import Any

from ..reports.page import number
from .report_rules import RULES, Rule
from .run_record import NodeRecord, TakeRecord

Json = dict[str, Any]

_FEWEST_PEERS = 5
_UNUSUAL = 2.0  # times the median of a take's like
_NEAR_MISS = 0.5  # the score of a take just within every limit; less than any fault's
_SLACK = 0.6  # seconds by which an effect may outlast its cause


def ranked_takes(takes: Sequence[TakeRecord]) -> list[Json]:
    """Return failed takes, then the others by falling score."""
    peers = defaultdict(list)
    for take in takes:
        for node in measured_nodes(take):
            peers[_likeness(take, node)].append(node.figures["figures"])
    usual = {likeness: usual_figures(group) for likeness, group in peers.items()}
    entries = [_entry(take, usual) for take in takes]
    entries.sort(key=lambda entry: (not entry["failures"], -entry["score"], entry["name"]))
    return [{"rank": rank, **entry} for rank, entry in enumerate(entries, 1)]


def measured_nodes(take: TakeRecord) -> list[NodeRecord]:
    return [n for n in take.nodes.values() if n.stage == "report" and "figures" in n.figures]


def usual_figures(group: Sequence[Mapping[str, float | None]]) -> dict[str, float]:
    """Return the median of each figure that depends on actor and rig, if there are enough takes."""
    usual = {}
    for name, rule in RULES.items():
        if rule.floor is not None:
            values = [value for figures in group if (value := figures.get(name)) is not None]
            if len(values) >= _FEWEST_PEERS:
                usual[name] = median(values)
    return usual


def judge(diagnostics: Mapping[str, Any], usual: Mapping[str, float]) -> tuple[float, list[Json]]:
    """Return a solve's score, and its faults with the worst first.

    Each kind of fault adds its weight, and as much again for each doubling of its limit.
    """
    worst: dict[str, Json] = {}
    shares = []
    for name, value in diagnostics["figures"].items():
        rule = RULES.get(name)
        if not rule or not rule.kind or value is None:
            continue
        limit = rule.limit
        if rule.floor is not None and name in usual:
            limit = min(limit, max(rule.floor, _UNUSUAL * usual[name]))
        shares.append(min(value / limit, 1))
        if value < limit:
            continue
        place = diagnostics["places"].get(name, {})
        text = rule.words.format(value=number(value), names=_listed(place), when=_when(place))
        if limit < rule.limit:
            text += f" (usually {number(usual[name])})"
        score = round(rule.weight * (1 + math.log2(value / limit)), 3)
        if rule.kind not in worst or score > worst[rule.kind]["score"]:
            fault = {"kind": rule.kind, "text": f"{text}.", "score": score, "stage": rule.stage}
            measure = {"figure": name, "value": value, "limit": round(limit, 3)}
            worst[rule.kind] = {**fault, "advice": rule.advice, **measure, **place}
    # Near misses order the sound takes among themselves.
    score = _NEAR_MISS * math.sqrt(sum(share**2 for share in shares) / max(len(shares), 1))
    score += sum(fault["score"] for fault in worst.values())
    faults = [f for f in worst.values() if not _is_explained(f, RULES[f["figure"]], worst)]
    return round(score, 3), sorted(faults, key=lambda fault: -fault["score"])


def _is_explained(fault: Json, rule: Rule, others: Mapping[str, Json]) -> bool:
    return "start" in fault and any(
        cause["start"] - _SLACK <= fault["start"] and fault["end"] <= cause["end"] + _SLACK
        for kind, cause in others.items()
        if kind in rule.follows and "start" in cause
    )


def _likeness(take: TakeRecord, node: NodeRecord) -> Hashable:
    """Takes are alike if they have the same actor, marker set and rig."""
    rigs = tuple(task.files.get("rig") for task in take.take.tasks)
    markers = tuple(node.figures["markers"].get("names", ()))
    return take.take.labels.get("actor"), node.node, rigs, markers


def _entry(take: TakeRecord, usual: Mapping[Hashable, Mapping[str, float]]) -> Json:
    solves, faults = [], []
    for node in measured_nodes(take):
        score, found = judge(node.figures, usual[_likeness(take, node)])
        solves.append({"node": node.node, "key": node.key, "score": score, **node.figures})
        faults += [{**fault, "node": node.node} for fault in found]
    solves.sort(key=lambda solve: -solve["score"])
    faults.sort(key=lambda fault: -fault["score"])
    failures = [
        {"node": f.node, "kind": f.kind, "message": f.message, "folder": f.folder and str(f.folder)}
        for f in take.failures
    ]
    status = "failed" if failures else "faulty" if faults else "ok" if solves else "not measured"
    tasks = {task.node: task.to_json() for task in take.take.tasks}
    return {
        "name": take.take.name,
        "status": status,
        "score": solves[0]["score"] if solves else 0.0,
        "failures": failures,
        "faults": faults,
        "figures": solves[0]["figures"] if solves else {},
        "warnings": _warnings(take),
        "labels": dict(take.take.labels),
        "duration": take.duration,
        "sources": list(map(str, take.take.sources)),
        "deliveries": list(map(str, take.deliveries)),
        "nodes": [
            {**tasks[name], "key": node.key, "summary": node.summary}
            for name, node in take.nodes.items()
        ],
        "solves": solves,
    }


def _warnings(take: TakeRecord) -> list[str]:
    """Return each once, and name its characters unless it is about them all."""
    every = {name.partition("@")[2] for name in take.nodes} - {""}
    characters: dict[str, set[str]] = defaultdict(set)
    for name, node in take.nodes.items():
        for warning in node.warnings:
            characters[warning].add(name.partition("@")[2])
    return [
        f"On {', '.join(sorted(some))}: {warning}" if some < every else warning
        for warning, some in characters.items()
    ]


def _listed(place: Mapping[str, Any]) -> str:
    names = place.get("names", [])
    if len(names) > 3:
        return f"{names[0]}, {names[1]} and {len(names) - 2} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _when(place: Mapping[str, Any]) -> str:
    if "start" not in place:
        return ""
    if place["end"] - place["start"] < 0.15:
        return f"at {place['start']:.2f} s"
    return f"from {place['start']:.1f} to {place['end']:.1f} s"
