"""A ball's fitted physics, as JSON."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..core.errors import FacewrightError
from ..core.motion.flight_physics import RANGES, BallPhysics
from .json_fields import Fields, marked, read_json, write_json

_KIND, _VERSION = "facewright-ball", 1
_MAX_BYTES = 50_000_000  # what `fit-flight --json` prints is such a file too


def ball_figures(physics: BallPhysics) -> dict[str, Any]:
    return {"kind": _KIND, "version": _VERSION, "parameters": asdict(physics)}


def write_ball(path: Path | str, physics: BallPhysics) -> None:
    write_json(path, ball_figures(physics))


def read_ball(path: Path | str) -> BallPhysics:
    path = Path(path)
    otherwise = "is not a ball's physics. Choose a file written by 'facewright stage fit-flight -o'"
    stored = marked(read_json(path, _MAX_BYTES), path.name, _KIND, _VERSION, otherwise)
    if not isinstance(values := stored.get("parameters"), dict):
        raise FacewrightError(f"'{path.name}' {otherwise}.")
    fields = Fields(values, f"'{path.name}'")
    optional = {"contact_height"} if values.get("contact_height") is None else set()
    return BallPhysics(**{n: fields.number(n, *RANGES[n]) for n in RANGES if n not in optional})
