"""`facewright morph`: build a morphable model, or fit one."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.transfer.morphable import MorphableModel
from ..core.transfer.morphable_fit import ModelSkin, MorphFit, fit_scan_steps
from ..core.transfer.morphable_landmarks import carry_landmarks_steps
from ..core.transfer.morphable_markers import fit_markers_steps
from ..core.transfer.morphable_picture import PictureFit, fit_picture
from ..core.transfer.morphable_settings import MorphableSettings, MorphFitSettings
from ..formats.mesh_file import MESH_EXTENSIONS, read_mesh_file, write_mesh_file
from ..formats.morphable_file import build_from_folder_steps, read_morphable, write_morphable
from ..formats.picture_landmarks import read_picture_landmarks
from ..formats.takes import read_take
from ..sample_scenes.features import sample_features
from ..sample_scenes.head import sample_rig
from .paths import check_exists, check_output, extension
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    return _build(arguments) if arguments.action == "build" else _fit(arguments)


def _build(arguments: Namespace) -> Report:
    settings = MorphableSettings(arguments.components, arguments.variance, not arguments.same_size)
    check_output(arguments.out, "a morphable model", (".npz",), [])
    model = finish_with_progress(build_from_folder_steps(arguments.heads, settings))
    write_morphable(arguments.out, model)
    count, vertices, _ = model.components.shape
    few = f"The heads vary in only {count} ways. Add heads for more components."
    return Report(
        [f"{model.summary()}. Wrote {arguments.out}"],
        {"components": count, "explained": model.explained, "vertices": vertices},
        (few,) if count < settings.components else (),
    )


def _fit(arguments: Namespace) -> Report:
    check_exists(arguments.data)
    check_output(arguments.out, "a head", MESH_EXTENSIONS, [arguments.data, arguments.model])
    model = read_morphable(arguments.model)
    fit = _fitted(model, arguments)
    head = model.head(fit.weights)
    positions = head / model.unit
    figures: dict[str, Any] = {"weights": fit.weights.tolist()}
    if isinstance(fit, MorphFit):
        figures["distance_mm"] = 1000 * fit.distance
        positions = fit.placement.inverse().apply(head) if arguments.keep_pose else positions
    else:
        to_model, matrix = fit.camera.from_model.inverse(), np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = to_model.rotation, to_model.translation / model.unit
        figures["miss_pixels"] = float(fit.misses.mean())
        figures["camera"] = {"lens_mm": fit.camera.lens, "matrix": matrix.tolist()}
    write_mesh_file(arguments.out, replace(model.mean, positions=positions))
    return Report([f"{fit.summary()}. Wrote {arguments.out}"], figures, fit.warnings)


def _fitted(model: MorphableModel, arguments: Namespace) -> MorphFit | PictureFit:
    path, settings = arguments.data, MorphFitSettings(arguments.prior)
    if extension(path) in MESH_EXTENSIONS:
        return finish_with_progress(
            fit_scan_steps(ModelSkin(model), read_mesh_file(path), settings)
        )
    if extension(path) != ".json":
        take, frame = read_take(path), arguments.neutral_frame
        return finish_with_progress(fit_markers_steps(model, take, sample_rig(), settings, frame))
    file = read_picture_landmarks(path)
    named: dict[str, int] = {}
    if file.uses_standard_names:
        named, _ = finish_with_progress(
            carry_landmarks_steps(model, sample_rig(), sample_features())
        )
    return fit_picture(model, file.landmarks(named), settings, arguments.lens)
