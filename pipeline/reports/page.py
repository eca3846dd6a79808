"""Writing a page as one file that needs no network.

The ranking is plain HTML. What opens beneath a row is stored compressed and drawn on demand, so
that thousands of entries stay quick.
"""

import base64
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from ...formats.output import whole_file
from .parts import Page

_FOLDER = Path(__file__).parent
_ENTRIES_IN_PACK = 50


def write_page(path: Path, page: Page) -> None:
    script = "".join(_asset(name) for name in ("charts.js", "page.js"))
    details = [{"remarks": entry.remarks, "blocks": entry.blocks} for entry in page.entries]
    packs = range(0, len(details), _ENTRIES_IN_PACK)
    pieces = _template().generate(
        page=page,
        style=_asset("page.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        statuses=Counter((entry.status, entry.level) for entry in page.entries),
        tags=Counter(tag for entry in page.entries for tag in entry.tags).most_common(),
        overview=_packed([{"remarks": (), "blocks": page.blocks}]),
        packs=(_packed(details[first : first + _ENTRIES_IN_PACK]) for first in packs),
        pack_size=_ENTRIES_IN_PACK,
    )
    # A file's name need not be valid Unicode.
    with (
        whole_file(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        file.writelines(pieces)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "number": number}
    return environment.get_template("page.html.jinja")


def number(value: float | None) -> str:
    """Return about three digits, with no exponent; nothing for None."""
    if value is None:
        return ""
    return f"{value:.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"


def _asset(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _packed(details: Sequence[dict[str, Any]]) -> str:
    text = json.dumps(
        details,
        default=lambda part: {"type": type(part).__name__, **vars(part)},
        allow_nan=False,
        separators=(",", ":"),
    )
    return _base64(zlib.compress(text.encode(), 5))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
