"""The last report's films, so that mending one take does not draw the others again."""

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import __version__
from ...formats.output import whole_file
from ..reports.parts import Film

Pictures = tuple[Film, bytes]  # with a thumbnail

FILM_CACHE = "report_films.json"
_VERSION = 1


def film_key(*shown: Any) -> str:
    return hashlib.sha256(json.dumps([__version__, *shown]).encode()).hexdigest()


def read_films(path: Path) -> dict[str, Pictures]:
    """Return the films by key; none from a missing or damaged file, or another version's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == _VERSION:
            return {
                key: (
                    Film(**film | {"frames": [*map(b64decode, film["frames"])]}),
                    b64decode(small),
                )
                for key, film, small in stored["films"]
            }
    return {}


def write_films(path: Path, films: Mapping[str, Pictures]) -> None:
    listed = [(key, vars(film), thumbnail) for key, (film, thumbnail) in films.items()]
    stored = {"version": _VERSION, "films": listed}
    path.parent.mkdir(exist_ok=True)
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(stored, default=lambda jpeg: b64encode(jpeg).decode()))
