"""An actor's examples as JSON: in a file of their own, in a binding file or in a property."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.solve.examples import MAX_EXAMPLES, REACHES, Example, Wanted
from .json_fields import LARGEST, Fields, parse_json, within
from .output import whole_file
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

FORMAT, BINDING_FORMAT = "facewright-examples", "facewright-binding"
VERSION, BINDING_VERSION = 1, 2
_DECIMALS = 6  # a micrometer


def examples_to_json(examples: Sequence[Example]) -> str:
    return (
        f'{{\n  "format": "{FORMAT}",\n  "version": {VERSION},\n{examples_member(examples)}\n}}\n'
    )


def examples_member(examples: Sequence[Example]) -> str:
    """Return the `examples` member of a JSON object, with one example on each line."""
    lines = ",\n".join(f"    {json.dumps(_entry(each), allow_nan=False)}" for each in examples)
    if len(lines) > 0.9 * MAX_JSON_BYTES:  # the rest is for a binding
        raise FacewrightError("The examples are too large to be read back. Remove some.")
    return f'  "examples": [\n{lines}\n  ]'


def examples_from_json(text: str, source: str) -> tuple[Example, ...]:
    """Return the examples in the text. `source` names its origin in messages."""
    stored = parse_json(text, source)
    if not isinstance(stored, dict) or stored.get("format") not in (FORMAT, BINDING_FORMAT):
        raise FacewrightError(
            f"'{source}' holds no Facewright examples. Choose exported examples or a binding."
        )
    is_binding = stored["format"] == BINDING_FORMAT
    check_version(source, stored.get("version"), BINDING_VERSION if is_binding else VERSION)
    entries = stored.get("examples", [] if is_binding else None)
    if not (
        isinstance(entries, list)
        and len(entries) <= MAX_EXAMPLES
        and all(type(entry) is dict for entry in entries)
    ):
        raise _Fields(stored, f"'{source}'").refuse(
            "examples", f"a list of at most {MAX_EXAMPLES:,} examples"
        )
    return tuple(
        _Fields(entry, f"example {number} in '{source}'").example()
        for number, entry in enumerate(entries, 1)
    )


def read_examples(path: Path | str) -> tuple[Example, ...]:
    """Read a file of examples, or those that a binding file holds."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        return examples_from_json(file.read(), path.name)


def write_examples(path: Path | str, examples: Sequence[Example]) -> None:
    """Write a file of examples."""
    with whole_file(path) as temporary:
        temporary.write_text(examples_to_json(examples), encoding="utf-8")


def _entry(example: Example) -> dict[str, Any]:
    rows = np.hstack([example.rest, example.motion]).astype(float).round(_DECIMALS).tolist()
    return {
        "take": example.take,
        "time": example.time,
        "reach": example.reach,
        "muted": example.muted,
        "controls": {
            name: {"value": each.value, "layered": each.layered, "signature": each.signature}
            for name, each in example.controls.items()
        },
        "markers": dict(zip(example.markers, rows, strict=True)),
    }


def _are_numbers(values: Any) -> bool:
    return isinstance(values, list) and all(within(each, -LARGEST, LARGEST) for each in values)


class _Fields(Fields):
    remedy = "Correct it, or export the examples again."

    def example(self) -> Example:
        markers, controls = self._values.get("markers"), self._values.get("controls")
        if not (
            isinstance(markers, dict)
            and markers
            and all(_are_numbers(row) and len(row) == 6 for row in markers.values())
        ):
            raise self.refuse("markers", "six numbers for each marker's name")
        if not (isinstance(controls, dict) and all(type(c) is dict for c in controls.values())):
            raise self.refuse("controls", "an object for each control's name")
        rows = np.array(list(markers.values()), float)
        return Example(
            self.text("take"),
            float(self.number("time", 0, LARGEST)),
            tuple(markers),
            rows[:, :3],
            rows[:, 3:],
            {n: _Fields(c, f"'{n}' of {self._owner}").wanted() for n, c in controls.items()},
            float(self.number("reach", *REACHES)),
            self.flag("muted"),
        )

    def wanted(self) -> Wanted:
        if not _are_numbers(signature := self._values.get("signature", [])):
            raise self.refuse("signature", "a list of numbers")
        layered = self.number("layered", -LARGEST, LARGEST) if "layered" in self._values else 0.0
        return Wanted(self.number("value", -LARGEST, LARGEST), layered, tuple(signature))
