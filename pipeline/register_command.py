"""`facewright register`: raw scans in the template's topology."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.deform.registration.settings import RegisterSettings
from ..core.deform.registration.template import prepare_template_steps
from ..core.deform.registration.workflow import register_steps
from ..core.deform.stabilize import stabilize_scans
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..formats.json_fields import within
from ..formats.landmarks import LandmarkFile, read_landmarks
from ..formats.mesh_file import MESH_EXTENSIONS, meters_per_unit, read_mesh_file, write_mesh_file
from ..formats.reading import MAX_JSON_BYTES, checked_file, open_text
from ..formats.scan_folder import read_scans, scan_files
from .paths import check_exists, check_output, extension
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    settings = RegisterSettings(arguments.stiffness, arguments.smoothing, arguments.subdivisions)
    files = _scan_files(arguments.scans, arguments.template)
    given = read_mesh_file(arguments.template)
    unit, warnings = meters_per_unit(given), []
    landmarks = LandmarkFile({})
    if arguments.landmarks:
        landmarks = read_landmarks(arguments.landmarks, given.positions)
        warnings += [
            f"'{arguments.landmarks.name}' has no landmarks for '{file.name}'."
            for file in files
            if not landmarks.of(file)
        ]
    mask = _read_mask(arguments.mask, given) if arguments.mask else None
    examples = None
    if arguments.examples:
        examples = stabilize_scans(read_scans(arguments.examples, arguments.template).scans).deltas
    neutral = replace(given, positions=given.positions * unit)
    outputs = _outputs(files, arguments.template, arguments.out)
    template = finish_with_progress(prepare_template_steps(neutral, mask, examples))

    lines, figures, failures = [], [], []
    for file, output in zip(files, outputs, strict=True):
        marks = landmarks.of(file)
        marks = marks and replace(marks, on_template=marks.on_template * unit)
        try:
            steps = register_steps(template, read_mesh_file(file), marks, settings)
            result = finish_with_progress(steps)
        except FacewrightError as error:  # the other scans are still worth having
            failures.append(f"Cannot register '{file.name}': {error}")
            continue
        mesh = result.detailed or replace(given, positions=result.positions)
        positions = mesh.positions / unit
        if arguments.keep_pose:
            positions = result.placement.inverse().apply(mesh.positions)
        write_mesh_file(output, replace(mesh, positions=positions))
        lines.append(f"{file.name}: {result.summary()}. Wrote {output}")
        warnings += [f"'{file.name}': {warning}" for warning in result.warnings]
        figures.append(
            {
                "scan": str(file),
                "output": str(output),
                "distance_mm": 1000 * result.distance,
                "coverage": result.coverage,
                "warnings": result.warnings,
            }
        )
    if failures:
        written = [f"The other {len(lines)} were written.", *warnings] if lines else []
        raise FacewrightError("\n".join([*failures, *written]))
    return Report(lines, {"scans": figures}, tuple(warnings))


def _scan_files(paths: list[Path], template: Path) -> list[Path]:
    files = []
    for path in (template, *paths):
        check_exists(path)
    for path in paths:
        files += (
            [f for f in scan_files(path) if not f.samefile(template)] if path.is_dir() else [path]
        )
    if not files:
        raise FacewrightError("The folder holds only the template. Add the scans to it.")
    return files


def _outputs(files: list[Path], template: Path, out: Path) -> list[Path]:
    """Return each scan's output, in a folder that is made if need be."""
    if extension(out) in MESH_EXTENSIONS:
        if len(files) > 1:
            raise FacewrightError(f"{len(files)} scans cannot go in '{out.name}'. Give a folder.")
        outputs = [out]
    else:
        if not out.is_dir() and (out.suffix[1:].isalpha() or out.exists()):
            raise FacewrightError(f"Cannot write '{out.name}'. Give a folder, an .obj or a .ply.")
        outputs = [out / (file.stem + template.suffix.lower()) for file in files]
        if twice := next((path for path in outputs if outputs.count(path) > 1), None):
            raise FacewrightError(f"Two scans are named '{twice.stem}'. Rename one.")
        out.mkdir(parents=True, exist_ok=True)
    for output in outputs:
        check_output(output, "a registered scan", MESH_EXTENSIONS, [template, *files])
    return outputs


def _read_mask(path: Path, template: Mesh) -> Floats:
    mask = np.zeros(len(template.positions))
    with checked_file(path, MAX_JSON_BYTES), open_text(path) as file:
        try:
            vertices = json.load(file)
        except (ValueError, RecursionError):
            vertices = None
    if not isinstance(vertices, list) or not all(
        within(vertex, 0, len(mask) - 1, whole=True) for vertex in vertices
    ):
        raise FacewrightError(
            f"'{path.name}' must be a JSON list of vertices from 0 to {len(mask) - 1}, like [4, 7]."
        )
    mask[vertices] = 1
    return mask
