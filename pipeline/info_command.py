"""`facewright info`: describe a file."""

import textwrap
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from ..core.rig.compressed_rig import CompressedRig
from ..core.solve.binding import Role
from ..formats.binding_file import read_binding
from ..formats.captured import read_capture
from ..formats.examples_file import read_examples
from ..formats.takes import subjects_of
from .inputs import kind_of, refuse_unused
from .report import Report
from .rigs import open_rig
from .take_reader import TakeReader


def run(arguments: Namespace) -> Report:
    kind = kind_of(arguments.file)
    refuse_unused(arguments, arguments.file, kind)
    if kind == "markers":
        return _markers(arguments.file, TakeReader(arguments))
    if kind == "model":
        from ..formats.model_file import read_model
        from .model_report import describe_model

        return describe_model(arguments.file.name, read_model(arguments.file))
    if kind == "morphable model":
        return _morphable(arguments.file)
    describe = {"curves": _curves, "rig": _rig, "binding": _binding, "examples": _examples}
    return describe[kind](arguments.file)


def _listed(title: str, names: Iterable[str]) -> list[str]:
    text = ", ".join(names)
    return textwrap.wrap(f"{title}: {text}", 100, subsequent_indent="  ") if text else []


def _markers(path: Path, takes: TakeReader) -> Report:
    take = takes.read(path)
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
        "subjects": subjects_of(take),
        "start_timecode": take.start_timecode,
    }
    lines = [headline, *_listed("Subjects", subjects_of(take)), *_listed("Markers", take.names)]
    return Report(lines, figures, tuple(takes.warnings))


def _curves(path: Path) -> Report:
    capture = read_capture(path)
    curves = capture.curves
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
        "start_timecode": curves.start_timecode,
    }
    return Report([headline, *_listed("Controls", curves.names)], figures, capture.warnings)


def _rig(path: Path) -> Report:
    opened = open_rig(path)
    rig = opened.rig
    vertices, shapes = len(rig.neutral.positions), rig.shape_names
    if isinstance(rig, CompressedRig):
        shapes = tuple(rig.stored_names)
    elif opened.face is not None:
        from ..facial_addon.scene.realtime_record import compressed_names

        shapes = compressed_names(opened.face) or shapes
    headline = (
        f"{path.resolve().name}: a rig of {len(rig.controls)} controls, "
        f"{len(shapes)} shapes and {vertices} vertices"
    )
    figures = {
        "kind": "rig",
        "controls": rig.control_names,
        "shapes": shapes,
        "vertices": vertices,
    }
    others = (name for name in shapes if name not in rig.control_names)
    lines = [headline, *_listed("Controls", rig.control_names), *_listed("Other shapes", others)]
    return Report(lines, figures, opened.warnings)


def _morphable(path: Path) -> Report:
    from ..formats.morphable_file import read_morphable

    model = read_morphable(path)
    count, vertices, _ = model.components.shape
    figures = {
        "kind": "morphable",
        "components": count,
        "explained": model.explained,
        "vertices": vertices,
    }
    headline = f"{path.name}: a morphable model of {vertices} vertices; {model.summary()}"
    return Report([headline], figures)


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
    if examples := read_examples(path):
        lines.append(f"Examples: {len(examples)}")
        figures["examples"] = len(examples)
    return Report(lines, figures)


def _examples(path: Path) -> Report:
    examples = read_examples(path)
    lines = [f"{path.name}: {len(examples)} examples"]
    lines += (f"{e.label}{' (muted)' * e.muted}: {', '.join(e.controls)}" for e in examples)
    return Report(lines, {"kind": "examples", "examples": len(examples)})
