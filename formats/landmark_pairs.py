"""A JSON file of named places on the two heads of a transfer."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .json_fields import Fields, within
from .reading import MAX_JSON_BYTES, MAX_MARKERS, check_version, checked_file, open_text

VERSION = 1
_EXAMPLE = '{"target": {"Chin": 512, "Wart": [0, 7.1, 9.4]}, "source": {"Wart": 88}}'


def read_landmark_pairs(
    path: Path | str, source: Floats, target: Floats
) -> tuple[Mapping[str, Floats], Mapping[str, Floats]]:
    """Return the places on the source and on the target, whose vertices (V, 3) they may number."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        try:
            tables = json.load(file)
        except (ValueError, RecursionError) as error:
            raise FacewrightError(f"'{path.name}' is not valid JSON: {error}.") from None
    tables = tables if isinstance(tables, dict) else {}
    check_version(path.name, tables.get("version", VERSION), VERSION)
    return (
        _places(tables.get("source", {}), source, f"the source in '{path.name}'"),
        _places(tables.get("target") or None, target, f"the target in '{path.name}'"),
    )


def _places(table: Any, vertices: Floats, owner: str) -> dict[str, Floats]:
    if not isinstance(table, dict):
        raise FacewrightError(f"Cannot read {owner}. A landmarks file looks like {_EXAMPLE}.")
    if len(table) > MAX_MARKERS:
        raise FacewrightError(f"There are over {MAX_MARKERS:,} landmarks on {owner}. Use fewer.")
    fields, last, places = Fields(table, owner), len(vertices) - 1, {}
    for name, value in table.items():
        if isinstance(value, list):
            places[name] = np.array(fields.triple(name), float)
        elif within(value, 0, last, whole=True):
            places[name] = vertices[value].astype(float)
        else:
            raise fields.refuse(name, f"a position or a vertex from 0 to {last}")
    return places
