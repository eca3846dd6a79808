"""A rig table as JSON. docs/topics/rigging.md shows the layout."""

import json
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.rig.face_rig import Control
from ..core.rig.table import Combination, InBetween, Input, RigTable
from ..core.rig.table_proposal import propose_table
from .json_fields import read_json
from .output import whole_file
from .reading import check_version

__all__ = ["propose_table", "read_rig_table", "write_rig_table"]

_FORMAT = "facewright rig table"
_VERSION = 1
_MAX_ROWS = 20_000
_MAX_NUMBER = 1e6
_KINDS = {str: "text", float: "a number", list: "a list"}


def write_rig_table(path: Path | str, table: RigTable) -> None:
    """Write the table, a row to a line so that it reads and merges well."""
    sections: dict[str, list[dict[str, Any]]] = {
        "sliders": [
            {"name": s.name, "minimum": s.minimum, "maximum": s.maximum} for s in table.sliders
        ],
        "in_betweens": [
            {"shape": e.shape, "slider": e.slider, "at": e.at} for e in table.in_betweens
        ],
        "combinations": [
            {
                "shape": e.shape,
                "inputs": [
                    i.name if i.at is None else {"name": i.name, "at": i.at} for i in e.inputs
                ],
                "combine": e.combine,
            }
            for e in table.combinations
        ],
    }
    text = f'{{\n  "format": "{_FORMAT}",\n  "version": {_VERSION}'
    for name, rows in sections.items():
        lines = ",".join(f"\n    {json.dumps(row, ensure_ascii=False)}" for row in rows)
        text += f',\n  "{name}": [{lines}\n  ]'
    with whole_file(path) as temporary:
        temporary.write_text(text + "\n}\n", encoding="utf-8")


def read_rig_table(path: Path | str) -> RigTable:
    """Read a table. Whether its rows fit a rig is checked when it is applied."""
    path = Path(path)
    stored = read_json(path)
    if not isinstance(stored, dict) or stored.pop("format", None) != _FORMAT:
        raise FacewrightError(
            f'\'{path.name}\' is not a rig table. Choose a file with "format": "{_FORMAT}".'
        )
    check_version(path.name, stored.pop("version", None), _VERSION)
    try:
        return _table(stored)
    except FacewrightError as error:
        raise FacewrightError(f"In '{path.name}': {error}") from None


def _table(stored: dict[str, Any]) -> RigTable:
    sections = _fields(stored, "the table", sliders=[], in_betweens=[], combinations=[])
    if (count := sum(map(len, sections))) > _MAX_ROWS:
        raise FacewrightError(f"there are {count:,} rows, past the limit of {_MAX_ROWS:,}.")
    sliders, between, combinations = (enumerate(rows, 1) for rows in sections)
    return RigTable(
        tuple(
            Control(*_fields(row, f"slider {number}", name=str, minimum=0.0, maximum=1.0))
            for number, row in sliders
        ),
        tuple(
            InBetween(*_fields(row, f"in-between {number}", shape=str, slider=str, at=float))
            for number, row in between
        ),
        tuple(_combination(row, f"combination {number}") for number, row in combinations),
    )


def _combination(row: Any, where: str) -> Combination:
    shape, inputs, combine = _fields(row, where, shape=str, inputs=list, combine="product")
    if combine not in ("product", "minimum"):
        raise FacewrightError(f'{where} combines by "{combine}". Use "product" or "minimum".')
    where = f"an input of {where}"
    parts = (
        Input(each) if isinstance(each, str) else Input(*_fields(each, where, name=str, at=float))
        for each in inputs
    )
    return Combination(shape, tuple(parts), combine)


def _fields(row: Any, where: str, **expected: Any) -> list[Any]:
    """Return the row's values. Each field is given as its type if required, or as its default."""
    listing = ", ".join(expected)
    if not isinstance(row, dict):
        raise FacewrightError(f"{where} must be an object with the fields {listing}.")
    if unknown := [name for name in row if name not in expected]:
        raise FacewrightError(f'{where} has the unknown field "{unknown[0]}". Use {listing}.')
    values = []
    for name, default in expected.items():
        kind = default if isinstance(default, type) else type(default)
        value = row.get(name, default)
        is_number = type(value) in (int, float) and abs(value) <= _MAX_NUMBER
        if not (is_number if kind is float else isinstance(value, kind)):
            raise FacewrightError(f'{where} needs {_KINDS[kind]} for "{name}".')
        values.append(float(value) if kind is float else value)
    return values
