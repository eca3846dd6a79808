"""Gaze, lids and dot removal on simulated head-camera footage, read from compressed films.

Run with `python -m facewright.benchmarks.gaze [CASE...]`. The tracker gets the films, the
calibration and a rig, and nothing of the truth. It exits with 1 if a case misses its target.
"""

import sys
import time
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.progress import finish
from ..core.rig.face_rig import FaceRig
from ..core.vision.dot_removal import painted_look, remove_dots, spare_openings
from ..core.vision.eyes.eyeballs import directions
from ..core.vision.eyes.track import lid_gaps
from ..core.vision.face_landmarks import find_face
from ..formats.face_models import load_face_models
from ..pipeline.track_eyes import eyes_steps
from ..pipeline.track_job import TrackOptions
from .head_camera import Shoot
from .reference_data import ict_arrays

_TARGET = 3.0  # degrees


class Case(NamedTuple):
    shoot: Shoot
    rig: str = "actor"  # or "relative", or "none"
    cameras: int = 2


_SECOND = Shoot("sample", frames=200, start=700, step=2)
CASES = {
    "ict": Case(Shoot()),
    "second-head": Case(_SECOND),
    "second-head-bare": Case(replace(_SECOND, dots=0)),
    "second-head-extremes": Case(Shoot("sample", "training", frames=100, step=40)),
    "other-proportions": Case(Shoot(), "relative"),
    "no-rig": Case(Shoot(), "none"),
    "one-camera": Case(_SECOND, cameras=1),
}


def degrees_off(gaze: Floats, truth: Floats) -> Floats:
    cosines = (directions(gaze) * directions(truth)).sum(axis=-1)
    return np.asarray(np.degrees(np.arccos(np.minimum(cosines, 1))))


def _rig(case: Case) -> FaceRig | None:
    rig = case.shoot.rig
    if case.rig == "relative":
        weights = np.random.default_rng(1).normal(0, 0.5, 30)
        change = 0.01 * np.tensordot(weights, ict_arrays()["identity_modes"], axes=1)
        return replace(rig, neutral=replace(rig.neutral, positions=rig.neutral.positions + change))
    return rig if case.rig == "actor" else None


def measure(name: str, case: Case) -> bool:
    shoot, rig = case.shoot, _rig(case)
    films, options = shoot.films()[: case.cameras], TrackOptions(cameras=str(shoot.camera_file()))
    started = time.process_time()
    eyes = finish(eyes_steps(films, options, rig)).eyes
    rate = shoot.frames / (time.process_time() - started)
    # Every sample with an uncovered pupil counts, whether or not the tracker says that it saw it.
    counted = shoot.pupil_visible[: case.cameras].any(axis=0)
    errors = degrees_off(eyes.gaze, shoot.gaze)[counted]
    zeroed = degrees_off(eyes.gaze - eyes.gaze[0], shoot.gaze)[counted]  # what --ahead 0 does
    still = degrees_off(0 * shoot.gaze, shoot.gaze)[counted]
    lids = eyes.lids.positions.reshape(-1, 2, 6, 3)
    apart = np.linalg.norm(lids[:, :, [1, 4]] - shoot.lid_positions, axis=3)
    true_gaps = np.linalg.norm(np.diff(shoot.lid_positions, axis=2), axis=3).ravel()
    gaps = lid_gaps(lids).ravel()
    likeness = np.corrcoef(gaps[np.isfinite(gaps)], true_gaps[np.isfinite(gaps)])[0, 1]
    missed = not errors.mean() <= _TARGET
    print(
        f"{name}: gaze {errors.mean():.2f} degrees (95% {np.quantile(errors, 0.95):.2f}), "
        f"zeroed on frame 0 {zeroed.mean():.2f} (95% {np.quantile(zeroed, 0.95):.2f}), "
        f"still eyes {still.mean():.1f}; seen {eyes.seen[counted].mean():.1%}; "
        f"lids {1000 * np.nanmean(apart):.2f} mm, gap correlation {likeness:.3f}; "
        f"{rate:.1f} frames a CPU second" + " MISSED" * missed,
        flush=True,
    )
    return not missed


def measure_removal(shoot: Shoot) -> None:
    """Compare cleaned frames with the same frames rendered without dots."""
    models, bare, look = load_face_models(), replace(shoot, dots=0), painted_look(shoot.image(0, 0))
    assert look is not None
    before, after = [], []
    for frame in range(0, shoot.frames, shoot.frames // 10):
        dotted, truth = shoot.image(0, frame), bare.image(0, frame).astype(float)
        cleaned = remove_dots(dotted, look)
        if face := find_face(models, cleaned):
            cleaned = spare_openings(cleaned, dotted, face)
        pixels = shoot.cameras[0].project(shoot.dot_positions[frame, shoot.dot_visible[0, frame]])
        x, y = pixels.round().astype(int).T
        before += np.abs(dotted - truth)[y, x].tolist()
        after += np.abs(cleaned - truth)[y, x].tolist()
    gone = np.mean(np.array(after) < 0.25 * np.array(before))
    print(f"removal on {shoot.head}: {gone:.1%} of the dots lose three quarters of their contrast")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    chosen = sys.argv[1:] or [*CASES, "removal"]
    passed = [measure(name, CASES[name]) for name in chosen if name != "removal"]
    for each in (Shoot(), _SECOND) if "removal" in chosen else ():
        measure_removal(each)
    sys.exit(not all(passed))
