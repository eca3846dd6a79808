"""A creature's paired poses as JSON."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.transfer.creatures_pairs import MAX_PAIRS, CreaturePairs, Pair
from .json_fields import LARGEST, are_values, marked, parse_json, within
from .output import whole_file
from .reading import MAX_JSON_BYTES, checked_file, open_text

_KIND, _VERSION = "facewright creature pairs", 1
_MAX_CHANNELS = 20_000


def write_pairs(path: Path | str, pairs: CreaturePairs) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(pairs_text(pairs), "utf-8")


def read_pairs(path: Path | str) -> CreaturePairs:
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        return parse_pairs(file.read(), path.name)


def pairs_text(pairs: CreaturePairs) -> str:
    stored = {"kind": _KIND, "version": _VERSION, **asdict(pairs)}
    return json.dumps(stored, indent=2, ensure_ascii=False) + "\n"


def parse_pairs(text: str, source: str) -> CreaturePairs:
    otherwise = "does not hold paired poses. Choose a file written by Export Pairs"
    stored = marked(parse_json(text, source), source, _KIND, _VERSION, otherwise)
    rows, limits = stored.get("pairs"), stored.get("limits", {})
    if not isinstance(rows, list) or len(rows) > MAX_PAIRS:
        raise FacewrightError(f"The 'pairs' of '{source}' must be a list of up to {MAX_PAIRS}.")
    if not isinstance(limits, dict) or not all(map(_is_range, limits.values())):
        raise FacewrightError(f"The 'limits' of '{source}' must be like {{\"snarl\": [0, 1]}}.")
    pairs = tuple(_pair(row, source) for row in rows)
    if len({pair.name for pair in pairs}) < len(pairs):
        raise FacewrightError(f"Two pairs in '{source}' have the same name. Rename one.")
    if len({name for pair in pairs for name in (*pair.actor, *pair.creature)}) > _MAX_CHANNELS:
        raise FacewrightError(
            f"'{source}' is past the limit of {_MAX_CHANNELS:,} channels. Pair fewer."
        )
    rest = _pair(stored["rest"], source) if "rest" in stored else CreaturePairs().rest
    return CreaturePairs(pairs, rest, {name: (low, high) for name, (low, high) in limits.items()})


def _pair(row: Any, source: str) -> Pair:
    if not (
        isinstance(row, dict)
        and isinstance(row.get("name"), str)
        and row["name"].isprintable()
        and all(are_values(row.get(side)) for side in ("actor", "creature"))
    ):
        raise FacewrightError(
            f"In '{source}', each pair and the rest must have a 'name', and an 'actor' and a "
            "'creature' with values like {\"jawOpen\": 0.5}."
        )
    return Pair(row["name"], row["actor"], row["creature"])


def _is_range(ends: Any) -> bool:
    return (
        isinstance(ends, list)
        and len(ends) == 2
        and within(ends[0], -LARGEST, LARGEST)
        and within(ends[1], ends[0], LARGEST)
    )
