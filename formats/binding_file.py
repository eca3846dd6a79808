"""A marker binding as JSON, in a file or in a Blender property."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.geometry.surface_points import SurfacePoints
from ..core.solve.binding import MarkerBinding, Role
from ..core.solve.examples import Example
from .examples_file import BINDING_FORMAT, BINDING_VERSION, examples_member
from .json_fields import LARGEST, Fields, parse_json
from .output import whole_file
from .reading import MAX_JSON_BYTES, check_version, checked_file, open_text

_ROLES = {role.name.lower(): role for role in Role}
_ROUNDING = 1e-4


def binding_to_json(binding: MarkerBinding, examples: Sequence[Example] = ()) -> str:
    """Return strict JSON with one marker on each line."""
    head = {
        "format": BINDING_FORMAT,
        # An earlier release reads a plain binding, and must not drop examples unnoticed.
        "version": BINDING_VERSION if examples else 1,
        "vertex_count": int(binding.vertex_count),
        "scale": float(binding.scale),
        "fit_confidence": float(binding.fit_confidence),
        "neutral_take": binding.neutral_take,
        "neutral_frame": int(binding.neutral_frame),
    }
    markers = [
        {
            "name": name,
            "role": Role(binding.roles[index]).name.lower(),
            "confidence": float(binding.confidences[index]),
            "placed": bool(binding.placed[index]),
            "triangle": binding.points.triangles[index].tolist(),
            "weights": binding.points.weights[index].tolist(),
            "anchor": binding.anchors[index].tolist(),
            "neutral": neutral.tolist() if np.isfinite(neutral).all() else None,
        }
        for index, (name, neutral) in enumerate(zip(binding.names, binding.neutral, strict=True))
    ]
    lines = ",\n".join(f"    {json.dumps(marker, allow_nan=False)}" for marker in markers)
    opening = json.dumps(head, indent=2, allow_nan=False).removesuffix("\n}")
    taught = f",\n{examples_member(examples)}" if examples else ""
    return f'{opening},\n  "markers": [\n{lines}\n  ]{taught}\n}}\n'


def binding_from_json(text: str, source: str) -> MarkerBinding:
    """Return the binding in the text. `source` names its origin in messages."""
    stored = parse_json(text, source)
    if not isinstance(stored, dict) or stored.get("format") != BINDING_FORMAT:
        raise FacewrightError(f"'{source}' is not a Facewright binding. Choose a saved binding.")
    check_version(source, stored.get("version"), BINDING_VERSION)
    head = _Fields(stored, f"'{source}'")
    vertex_count = int(head.number("vertex_count", 1, LARGEST, whole=True))
    entries = stored.get("markers")
    if not (isinstance(entries, list) and entries and all(type(e) is dict for e in entries)):
        raise head.refuse("markers", "a list of markers")
    names = tuple(_Fields(entry, f"a marker in '{source}'").text("name") for entry in entries)
    if len(set(names)) < len(names):
        raise head.refuse("markers", "a list in which no name is repeated")
    markers = [_Fields(entry, f"marker '{entry['name']}' in '{source}'") for entry in entries]
    return MarkerBinding(
        names=names,
        roles=np.array([marker.role() for marker in markers], np.uint8),
        points=SurfacePoints(
            np.array([m.triple("triangle", 0, vertex_count - 1, whole=True) for m in markers]),
            np.array([marker.weights() for marker in markers], float),
        ),
        anchors=np.array([marker.triple("anchor") for marker in markers], float),
        neutral=np.array([marker.neutral() for marker in markers], float),
        scale=float(head.number("scale", 1 / LARGEST, LARGEST)),
        confidences=np.array([marker.number("confidence", 0, 1) for marker in markers], float),
        placed=np.array([marker.flag("placed") for marker in markers]),
        fit_confidence=float(head.number("fit_confidence", 0, 1)),
        neutral_frame=int(head.number("neutral_frame", 0, LARGEST, whole=True)),
        neutral_take=head.text("neutral_take"),
        vertex_count=vertex_count,
    )


def read_binding(path: Path | str) -> MarkerBinding:
    """Read a binding file."""
    with checked_file(path, MAX_JSON_BYTES) as path, open_text(path) as file:
        return binding_from_json(file.read(), path.name)


def write_binding(
    path: Path | str, binding: MarkerBinding, examples: Sequence[Example] = ()
) -> None:
    """Write a binding file, with the actor's examples if there are any."""
    with whole_file(path) as temporary:
        temporary.write_text(binding_to_json(binding, examples), encoding="utf-8")


class _Fields(Fields):
    remedy = "Correct it, or bind again."

    def role(self) -> Role:
        if (word := self.text("role").strip().lower()) not in _ROLES:
            raise self.refuse("role", f"one of {', '.join(_ROLES)}")
        return _ROLES[word]

    def weights(self) -> list[float]:
        if abs(sum(weights := self.triple("weights")) - 1) > _ROUNDING:
            raise self.refuse("weights", "three numbers that add up to 1")
        return weights

    def neutral(self) -> list[float]:
        never_seen = self._values.get("neutral", ()) is None
        return [math.nan] * 3 if never_seen else self.triple("neutral")
