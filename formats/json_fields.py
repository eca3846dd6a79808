"""Checked values from the JSON files that people edit: bindings and examples."""

import json
import math
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

LARGEST = 1e9


def read_marked_json(path: Path, kind: str, version: int, otherwise: str) -> dict[str, Any]:
    """Return an object that states this kind. `otherwise` follows the name of any other file."""
    with checked_file(path, MAX_JSON_BYTES), open_text(path) as file:
        try:
            stored = json.load(file)
        except (ValueError, RecursionError) as error:
            raise FacewrightError(f"'{path.name}' is not valid JSON: {error}.") from None
    if not isinstance(stored, dict) or stored.get("kind") != kind:
        raise FacewrightError(f"'{path.name}' {otherwise}.")
    check_version(path.name, stored.get("version"), version)
    return stored


def within(value: Any, low: float, high: float, whole: bool = False) -> bool:
    return type(value) in ((int,) if whole else (int, float)) and low <= value <= high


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
