"""A ball's fitted physics, as JSON."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.motion.flight_physics import RANGES, BallPhysics
from .json_fields import Fields
from .output import whole_file
from .reading import check_version, checked_file, open_text

_KIND, _VERSION = "facewright-ball", 1
_MAX_BYTES = 50_000_000  # what `fit-flight --json` prints is such a file too


def ball_figures(physics: BallPhysics) -> dict[str, Any]:
    return {"kind": _KIND, "version": _VERSION, "parameters": asdict(physics)}


def write_ball(path: Path | str, physics: BallPhysics) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(ball_figures(physics), indent=2) + "\n", encoding="utf-8")


def read_ball(path: Path | str) -> BallPhysics:
    with checked_file(path, _MAX_BYTES) as path, open_text(path) as file:
        try:
            stored = json.load(file)
        except (ValueError, RecursionError) as error:
            raise FacewrightError(f"'{path.name}' is not valid JSON: {error}.") from None
    values = stored.get("parameters") if isinstance(stored, dict) else None
    if not isinstance(values, dict) or stored.get("kind") != _KIND:
        raise FacewrightError(
            f"'{path.name}' is not a ball's physics. Choose a file written by "
            "'facewright stage fit-flight -o'."
        )
    check_version(path.name, stored.get("version"), _VERSION)
    fields = Fields(values, f"'{path.name}'")
    optional = {"contact_height"} if values.get("contact_height") is None else set()
    return BallPhysics(**{n: fields.number(n, *RANGES[n]) for n in RANGES if n not in optional})
