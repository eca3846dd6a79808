"""The base of every solver's settings: fields that own their default, range and help."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, TypeVar

from .errors import FacewrightError

T = TypeVar("T")


def setting(default: T, description: str, low: float | None = None, high: float | None = None) -> T:
    """Declare a field. The panel and the settings file both read this metadata."""
    return field(default=default, metadata={"description": description, "low": low, "high": high})


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest known name, or nothing."""
    by_lowercase = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lowercase, n=1)
    return f" Did you mean '{by_lowercase[close[0]]}'?" if close else ""


@dataclass(frozen=True)
class Settings:
    """Checks its fields' types and ranges when made."""

    def __post_init__(self) -> None:
        for entry in fields(self):
            if entry.metadata:
                _check(entry, getattr(self, entry.name))

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Build settings from nested tables, as read from a TOML or JSON file."""
        defaults = cls()
        known = [entry.name for entry in fields(cls)]
        arguments = {}
        for name, value in values.items():
            if name not in known:
                hint = did_you_mean(name, known) or f" Choose from: {', '.join(known)}."
                raise FacewrightError(f"There is no setting '{name}'.{hint}")
            default = getattr(defaults, name)
            if isinstance(default, Settings):
                if not isinstance(value, Mapping):
                    raise FacewrightError(f"'{name}' must be a table of settings, not {value!r}.")
                value = default.from_mapping(value)
            arguments[name] = tuple(value) if isinstance(value, list) else value
        return cls(**arguments)


def _check(entry: Field[Any], value: object) -> None:
    def refuse(expected: str) -> FacewrightError:
        return FacewrightError(f"The setting '{entry.name}' must be {expected}, not {value!r}.")

    if isinstance(entry.default, bool):
        if not isinstance(value, bool):
            raise refuse("true or false")
    elif isinstance(entry.default, tuple):
        if not isinstance(value, tuple) or not all(isinstance(item, str) for item in value):
            raise refuse("a list of names")
    else:
        low, high = entry.metadata["low"], entry.metadata["high"]
        if (
            isinstance(value, bool)
            or not isinstance(value, int | float)
            or not low <= value <= high
        ):
            raise refuse(f"a number from {low:g} to {high:g}")
