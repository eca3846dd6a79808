"""Solve settings from a TOML or JSON file."""

import json
import tomllib
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.solve.settings import SolveSettings
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

_VERSION = 1


def read_settings(path: Path | str) -> SolveSettings:
    """Read settings; those that the file leaves out keep their defaults."""
    return SolveSettings.from_mapping(read_settings_tables(path))


def read_settings_tables(path: Path | str) -> dict[str, Any]:
    """Return only what the file sets, checked, to lay over other settings."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        text = file.read()
    syntax = path.suffix.lstrip(".").upper()
    if syntax not in ("TOML", "JSON"):
        raise FacewrightError(f"'{path.name}' is not a settings file. Use .toml or .json.")
    try:
        tables = tomllib.loads(text) if syntax == "TOML" else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FacewrightError(f"'{path.name}' is not valid {syntax}: {error}.") from None
    if not isinstance(tables, dict):
        raise FacewrightError(
            f'\'{path.name}\' must hold tables of settings, like {{"sliders": {{"sparsity": 2}}}}.'
        )
    check_version(path.name, tables.pop("version", _VERSION), _VERSION)
    try:
        SolveSettings.from_mapping(tables)
    except FacewrightError as error:
        raise FacewrightError(f"In '{path.name}': {error}") from None
    return tables
