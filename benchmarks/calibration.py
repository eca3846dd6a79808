"""Calibration's accuracy, on OpenCV's real stereo pictures and on simulated boards.

The real pictures have no truth but their residual. The simulated ones are judged by measuring
spans, which the calibration never saw, between points in the volume of a face.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from ..core.progress import finish
from ..core.vision.boards import Board
from ..core.vision.triangulation import triangulate
from ..formats.film import write_film
from ..pipeline.calibrate_job import Outputs, calibrate_footage
from .calibration_boards import DISTANCE, arc_of_cameras, board_poses, photograph, printed
from .reference_data import DATA

_RMS_TARGET = 0.25  # pixels
_SPAN_TARGET = 0.1  # millimeters, a third of what dot tracking may miss by
_VIEWS, _SIZE = 20, (1280, 960)
_SIMULATED = (
    ("checkerboard, 2 cameras", Board(9, 6, 0.018), 2),
    ("symmetric checkerboard, 3 cameras", Board(8, 6, 0.018), 3),
    ("ChArUco, partly seen, 2 cameras", Board(11, 8, 0.035, charuco=True), 2),
)


def real(outputs: Outputs) -> bool:
    sources = {side: DATA / "calibration" / f"{side}*.jpg" for side in ("left", "right")}
    found = finish(calibrate_footage(sources, Board(9, 6, 1.0), outputs)).calibration
    print(
        f"OpenCV's pictures: {found.rms_pixels:.3f} pixels RMS (target {_RMS_TARGET}), "
        f"baseline {found.baseline:.3f} squares, {len(found.dropped)} views dropped"
    )
    return found.rms_pixels <= _RMS_TARGET


def simulated(title: str, board: Board, count: int, outputs: Outputs) -> bool:
    cameras, sheet = arc_of_cameras(count, _SIZE), printed(board)
    poses = list(board_poses(_VIEWS, facing=0.15 * (count - 1)))
    films = {each.name: outputs.cameras.with_name(f"{each.name}.mp4") for each in cameras}
    for camera in cameras:
        pictures = (photograph(camera, board, sheet, pose, n) for n, pose in enumerate(poses))
        write_film(films[camera.name], pictures, 25)
    found = finish(calibrate_footage(films, board, outputs)).calibration
    ends = np.random.default_rng(0).uniform(-0.07, 0.07, (2, 500, 3))
    ends[..., 2] += DISTANCE
    measured, _ = triangulate(found.cameras, np.array([each.project(ends) for each in cameras]))
    spans = [np.linalg.norm(each[1] - each[0], axis=1) for each in (measured, ends)]
    error = 1000 * float(np.abs(spans[0] - spans[1]).mean())
    print(
        f"Simulated {title}: {found.rms_pixels:.3f} pixels RMS, spans off by {error:.3f} mm "
        f"(target {_SPAN_TARGET}), {len(found.dropped)} views dropped"
    )
    return error <= _SPAN_TARGET


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        outputs = Outputs.beside(Path(folder, "cameras.json"))
        met = [simulated(*case, outputs) for case in _SIMULATED]
        if DATA.is_dir():
            met.append(real(outputs))
        else:
            print("The reference data is absent: set FACEWRIGHT_DATA to its folder.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
