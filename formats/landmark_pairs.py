"""A JSON file of named places on the two heads of a transfer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .json_fields import Fields, read_json
from .reading import MAX_MARKERS, check_version

VERSION = 1
_EXAMPLE = '{"target": {"Chin": 512, "Wart": [0, 7.1, 9.4]}, "source": {"Wart": 88}}'


def read_landmark_pairs(
    path: Path | str, source: Floats, target: Floats
) -> tuple[Mapping[str, Floats], Mapping[str, Floats]]:
    """Return the places on the source and on the target, whose vertices (V, 3) they may number."""
    path = Path(path)
    tables = read_json(path)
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
    return {name: Fields(table, owner).place(name, vertices) for name in table}
