"""From footage of a board to a camera file and its pictures, for the command and the operator."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..core.arrays import Floats, Ints
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..core.vision.boards import Board
from ..core.vision.boards_finding import BoardFinder
from ..core.vision.calibration import NOT_FOUND, Calibration, Sightings, calibrate_steps
from ..core.vision.calibration_bundle import rms
from ..core.vision.calibration_check import SizeCheck, check_size
from ..core.vision.calibration_pictures import coverage_picture, view_picture
from ..formats.camera_file import MAX_CAMERAS, write_cameras
from ..formats.film import FILM_EXTENSIONS, film_writer
from ..formats.footage import Footage, open_footage
from ..formats.footage_images import ImageSequence
from ..formats.footage_moments import frame_label, pictures_at, shared_moments
from ..formats.output import whole_file
from .paths import check_output

_VIEWS = 60  # moments to search at first, spread evenly
_ENOUGH = 25  # good views for each camera
_PASSES = 4  # each searches between the last one's moments
_OVERLAY_RATE = 2.0


class Outputs(NamedTuple):
    cameras: Path
    coverage: Path
    overlay: Path | None = None

    @classmethod
    def beside(cls, cameras: Path, overlay: Path | None = None) -> "Outputs":
        return cls(cameras, cameras.with_name(f"{cameras.stem}_coverage.png"), overlay)


class Calibrated(NamedTuple):
    calibration: Calibration
    check: SizeCheck | None
    facts: dict[str, Any]  # as at the top of the camera file


def calibrate_footage(
    sources: Mapping[str, Any],
    board: Board,
    outputs: Outputs,
    known: tuple[Floats, float] | None = None,
) -> Steps[Calibrated]:
    """Calibrate the named cameras from what `open_footage` takes, and write the outputs.

    `known` is an object's ends in pixels (cameras, 2, 2) and its length.
    """
    if not 1 <= len(sources) <= MAX_CAMERAS:
        raise FacewrightError(f"Give the footage of from 1 to {MAX_CAMERAS} cameras.")
    clips = []
    for name, source in sources.items():
        yield Progress(0.0, f"Opening the footage of {name}")
        clips.append(open_footage(source))
    _check_outputs(outputs, clips)
    moments, pixels = yield from portion(_search(clips, board), 0.0, 0.7)
    labels = tuple(
        tuple(frame_label(clip, index) for index in row)
        for clip, row in zip(clips, moments, strict=True)
    )
    sightings = Sightings(board, tuple(sources), tuple(clip.size for clip in clips), labels, pixels)
    found = yield from portion(calibrate_steps(sightings), 0.7, 0.9)
    check = check_size(found.cameras, *known) if known else None
    damage = [
        each for clip in clips if not isinstance(clip, ImageSequence) for each in clip.warnings
    ]
    found = replace(found, warnings=(*damage, *found.warnings, *(check.warnings if check else ())))
    facts = _facts(found, check)
    with ExitStack() as files:
        if outputs.overlay:
            add = files.enter_context(film_writer(outputs.overlay, _OVERLAY_RATE))
            for view, grays in enumerate(pictures_at(clips, moments)):
                yield Progress(0.9 + 0.1 * view / moments.shape[1], "Writing the overlay")
                add(view_picture(found, view, grays))
        picture = cv2.imencode(outputs.coverage.suffix, coverage_picture(found))[1]
        files.enter_context(whole_file(outputs.coverage)).write_bytes(picture.tobytes())
        write_cameras(outputs.cameras, found.cameras, facts)
    return Calibrated(found, check, facts)


def dropped_lines(found: Calibration) -> list[str]:
    """Return a line for each bad view, and one for each camera that missed the board."""
    lines = []
    for camera in found.cameras:
        own = [each for each in found.dropped if each.camera == camera.name]
        if empty := [each.view for each in own if each.reason == NOT_FOUND]:
            more = f" and {len(empty) - 3} more" * (len(empty) > 3)
            lines.append(f"{camera.name}: {NOT_FOUND} in {', '.join(empty[:3])}{more}")
        bad = (each for each in own if each.reason != NOT_FOUND)
        lines += [f"{camera.name}: dropped {each.view} ({each.reason})" for each in bad]
    return lines


def _check_outputs(outputs: Outputs, clips: Sequence[Footage]) -> None:
    inputs = [path for clip in clips for path in clip.files]
    check_output(outputs.cameras, "cameras", (".json",), inputs)
    check_output(outputs.coverage, "the coverage picture", (".png", ".jpg"), inputs)
    if outputs.overlay:
        check_output(outputs.overlay, "the overlay", FILM_EXTENSIONS, inputs)


def _search(clips: Sequence[Footage], board: Board) -> Steps[tuple[Ints, Floats]]:
    """Return the moments (C, V) that were searched, and the corners (C, V, N, 2) found at them."""
    moments, finder = shared_moments(clips), BoardFinder(board)
    stride, unseen = max(moments.shape[1] / _VIEWS, 1), np.full((len(board.corners), 2), np.nan)
    found: dict[int, Floats] = {}
    for number, phase in enumerate(np.array([0, 2, 1, 3]) / _PASSES):
        spread = np.arange(phase * stride, moments.shape[1], stride).astype(int)
        chosen = sorted(set(spread.tolist()) - set(found))
        pictures = pictures_at(clips, moments[:, chosen])
        for done, (moment, grays) in enumerate(zip(chosen, pictures, strict=True)):
            yield Progress(1 - (1 - done / len(chosen) / 2) / 2**number, "Finding the board")
            found[moment] = np.array([unseen if g is None else finder.find(g) for g in grays])
        seen = np.isfinite(np.array(list(found.values()))[..., 0]).any(axis=-1)
        together = seen & (seen.sum(axis=1, keepdims=True) >= min(len(clips), 2))
        if together.sum(axis=0).min() >= _ENOUGH or not seen.any():
            break
    searched = sorted(found)
    return moments[:, searched], np.stack([found[moment] for moment in searched], axis=1)


def _facts(found: Calibration, check: SizeCheck | None) -> dict[str, Any]:
    board, misses, coverage = found.sightings.board, found.misses, found.coverage
    facts: dict[str, Any] = {
        "rms_pixels": found.rms_pixels,
        "baseline": found.baseline,
        "board": vars(board),
        "board_error": found.board_error(),
        "views": int(found.used.any(axis=0).sum()),
        "fit": [
            {
                "camera": camera.name,
                "views": int(found.used[number].sum()),
                "rms_pixels": float(rms(misses[number])),
                "coverage": coverage[number],
            }
            for number, camera in enumerate(found.cameras)
        ],
        "dropped": [each._asdict() for each in found.dropped],
        "warnings": list(found.warnings),
    }
    return facts | ({"check": check._asdict()} if check else {})
