"""`facewright info`: describe a file."""

import textwrap
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.solve.binding import Role
from ..formats.binding_file import read_binding
from ..formats.curves_csv import read_curves
from ..formats.takes import TAKE_EXTENSIONS, read_take
from .paths import check_exists, either, extension
from .report import Report
from .rigs import RIG_EXTENSIONS, is_rig, open_rig


def run(arguments: Namespace) -> Report:
    path: Path = arguments.file
    check_exists(path)
    describers = dict.fromkeys(TAKE_EXTENSIONS, _markers) | {".csv": _curves, ".json": _binding}
    if is_rig(path) or extension(path) == ".obj":
        return _rig(path)
    if extension(path) not in describers:
        raise FacewrightError(
            f"Facewright does not read '{path.name}'. "
            f"Give a {either([*describers, *RIG_EXTENSIONS])} file or a folder of OBJs."
        )
    return describers[extension(path)](path)


def _listed(title: str, names: Iterable[str]) -> list[str]:
    text = ", ".join(names)
    return textwrap.wrap(f"{title}: {text}", 100, subsequent_indent="  ") if text else []


def _markers(path: Path) -> Report:
    take = read_take(path)
    missing = take.missing_share
    headline = (
        f"{path.name}: {len(take.names)} markers, {take.frame_count} frames at {take.rate:g} Hz "
        f"({take.duration:.2f} s), {missing:.1%} missing"
    )
    figures = {
        "kind": "markers",
        "frames": take.frame_count,
        "markers": take.names,
        "rate": take.rate,
        "duration": take.duration,
        "missing": missing,
    }
    return Report([headline, *_listed("Markers", take.names)], figures)


def _curves(path: Path) -> Report:
    curves = read_curves(path)
    frames = len(curves.times)
    headline = (
        f"{path.name}: curves of {len(curves.names)} controls, {frames} frames "
        f"({curves.duration:.2f} s)"
    )
    figures = {
        "kind": "curves",
        "frames": frames,
        "controls": curves.names,
        "duration": curves.duration,
    }
    return Report([headline, *_listed("Controls", curves.names)], figures)


def _rig(path: Path) -> Report:
    rig = open_rig(path).rig
    vertices = len(rig.neutral.positions)
    headline = (
        f"{path.resolve().name}: a rig of {len(rig.controls)} controls, "
        f"{len(rig.shape_names)} shapes and {vertices} vertices"
    )
    figures = {
        "kind": "rig",
        "controls": rig.control_names,
        "shapes": rig.shape_names,
        "vertices": vertices,
    }
    others = (name for name in rig.shape_names if name not in rig.control_names)
    lines = [headline, *_listed("Controls", rig.control_names), *_listed("Other shapes", others)]
    return Report(lines, figures)


def _binding(path: Path) -> Report:
    binding = read_binding(path)
    roles = dict(zip(binding.names, (Role(r).name.lower() for r in binding.roles), strict=True))
    lines = [
        f"{path.name}: a binding of {len(roles)} markers to a rig of {binding.vertex_count} "
        f"vertices, fit confidence {binding.fit_confidence:.2f}",
        f"Neutral: frame {binding.neutral_frame} of {binding.neutral_take}",
    ]
    for role in dict.fromkeys(roles.values()):
        lines += _listed(role.title(), (name for name in roles if roles[name] == role))
    figures = {
        "kind": "binding",
        "markers": binding.names,
        "roles": roles,
        "vertices": binding.vertex_count,
        "fit_confidence": binding.fit_confidence,
        "neutral_take": binding.neutral_take,
        "neutral_frame": binding.neutral_frame,
    }
    return Report(lines, figures)
