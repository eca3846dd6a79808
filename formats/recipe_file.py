"""A batch recipe as TOML. What its tables mean is for `pipeline.batch` to say."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..core.errors import FacewrightError
from .output import whole_file
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

_VERSION = 1


def read_recipe(path: Path | str) -> dict[str, Any]:
    """Return the recipe's tables, without its version."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        text = file.read()
    try:
        tables = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Put Windows paths in single quotes, or use '/'." if "\\" in text else ""
        raise FacewrightError(f"'{path.name}' is not valid TOML: {error}.{hint}") from None
    check_version(path.name, tables.pop("version", _VERSION), _VERSION)
    return tables


def write_recipe(path: Path | str, tables: Mapping[str, Any]) -> None:
    """Write the tables, whose paths are text, under the format's version."""
    text = tomli_w.dumps({"version": _VERSION, **tables})
    with whole_file(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
