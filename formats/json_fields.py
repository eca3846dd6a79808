"""JSON files that people edit, and checked values from them."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from .output import whole_file
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

LARGEST = 1e9


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FacewrightError(
            f"'{source}' is cut off or is not valid JSON: {error}. Correct it, or save it again."
        ) from None


def read_json(path: Path, max_bytes: int = MAX_JSON_BYTES) -> Any:
    with checked_file(path, max_bytes), open_text(path) as file:
        return parse_json(file.read(), path.name)


def marked(stored: Any, source: str, kind: str, version: int, otherwise: str) -> dict[str, Any]:
    """Return an object that states this kind. `otherwise` follows the name of any other source."""
    if not isinstance(stored, dict) or stored.get("kind") != kind:
        raise FacewrightError(f"'{source}' {otherwise}.")
    check_version(source, stored.get("version"), version)
    return stored


def read_marked_json(path: Path, kind: str, version: int, otherwise: str) -> dict[str, Any]:
    return marked(read_json(path), path.name, kind, version, otherwise)


def write_json(path: Path | str, stored: dict[str, Any]) -> None:
    with whole_file(path) as temporary:
        text = json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
        temporary.write_text(text, "utf-8", "backslashreplace")  # a path may not be Unicode


def within(value: Any, low: float, high: float, whole: bool = False) -> bool:
    return type(value) in ((int,) if whole else (int, float)) and low <= value <= high


def are_values(values: Any, largest: float = LARGEST) -> bool:
    """Return whether this is an object of numbers, such as a pose."""
    return isinstance(values, dict) and all(within(v, -largest, largest) for v in values.values())


class Fields:
    """A JSON object whose values are checked as they are taken."""

    remedy = "Correct it."

    def __init__(self, values: dict[str, Any], owner: str) -> None:
        self._values, self._owner = values, owner

    def refuse(self, key: str, expected: str) -> FacewrightError:
        return FacewrightError(f"The '{key}' of {self._owner} must be {expected}. {self.remedy}")

    def text(self, key: str) -> str:
        if not isinstance(value := self._values.get(key), str):
            raise self.refuse(key, "text")
        return value

    def flag(self, key: str) -> bool:
        if not isinstance(value := self._values.get(key), bool):
            raise self.refuse(key, "true or false")
        return value

    def number(self, key: str, low: float, high: float, whole: bool = False) -> float:
        value: float = self._values.get(key, math.nan)
        if not within(value, low, high, whole):
            raise self.refuse(key, f"a {'whole ' * whole}number from {low:g} to {high:g}")
        return value

    def triple(
        self, key: str, low: float = -LARGEST, high: float = LARGEST, whole: bool = False
    ) -> list[float]:
        values = self._values.get(key)
        if not (
            isinstance(values, list)
            and len(values) == 3
            and all(within(value, low, high, whole) for value in values)
        ):
            raise self.refuse(key, f"three {'whole ' * whole}numbers from {low:g} to {high:g}")
        return values

    def place(self, key: str, vertices: Floats) -> Floats:
        """Return a position (3,), which may be given as the number of one of the vertices."""
        value, last = self._values[key], len(vertices) - 1
        if isinstance(value, list):
            return np.array(self.triple(key), float)
        if not within(value, 0, last, whole=True):
            raise self.refuse(key, f"a position or a vertex from 0 to {last}")
        return np.array(vertices[value], float)
