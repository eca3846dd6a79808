"""Dot tracking on simulated head-camera footage, rendered in Blender and compressed as MPEG-4.

Each head's model is trained on one captured performance, with the other head as its rig, and
tracks another performance. Neither training nor tracking is given any truth but the calibration.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.progress import finish
from ..core.rig.face_rig import FaceRig
from ..core.vision.dots.model import DotModel
from ..core.vision.dots.tracking import track_dots_steps
from ..core.vision.frame import Image
from ..pipeline.shoot import open_shoot
from ..pipeline.track_dots import dots_steps
from ..pipeline.track_dots_shoot import model_for, train_steps
from .dot_scoring import Score, expression_error, score, true_dots
from .head_camera import Shoot
from .timing import at_least, at_most, time_solvers

ICT = Shoot(take="training", frames=200, step=20), Shoot()
SAMPLE = (
    Shoot("sample", "training", frames=100, step=40),
    Shoot("sample", frames=200, start=700, step=2),
)
LARGE = Shoot(frames=40, start=200, height=2048)
_HAND, _BLACKOUT = range(100, 220), range(300, 320)  # frames
_COVERED = {*_HAND, *_BLACKOUT}


def trained(
    shoot: Shoot, rig: FaceRig, earlier: DotModel | None = None, cameras: int = 2
) -> DotModel:
    footage = open_shoot(shoot.films()[:cameras])
    result = finish(train_steps(footage, shoot.camera_file(), rig, earlier=earlier))
    extra = (true_dots(result.model, shoot) < 0).sum()
    print(f"  {result.summary()}; {extra} of them are not paint")
    return result.model


def tracked(model: DotModel, training: Shoot, test: Shoot) -> Score:
    footage = open_shoot(test.films())
    tracks = finish(track_dots_steps(model_for(footage, model), footage.recording))
    return score(tracks, true_dots(model, training), test)


def judged(result: Score) -> bool:
    return all(
        [
            at_least("right label in each picture, %", 100 * result.labeled, 98),
            at_least("right in space, of those both see, %", 100 * result.triangulated, 98),
            at_most("mean distance, mm", 1000 * result.error, 0.3),
        ]
    )


def occluded(model: DotModel, training: Shoot, test: Shoot) -> Score:
    """Sweep a mottled disc half the face's width across both views, and later cover them."""
    footage, (width, height) = open_shoot(test.films()), test.cameras[0].size
    noise = np.random.default_rng(0).normal(size=(height, width))
    hand = (110 + 150 * cv2.GaussianBlur(noise, (0, 0), 3)).clip(0, 255).astype(np.uint8)
    pixels = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)

    def covered(frame: int, camera: int, places: Floats, margin: float = 0) -> np.ndarray:
        across = (frame - _HAND.start) / len(_HAND) * 1.6 - 0.3 - 0.1 * camera
        apart = np.linalg.norm(places - [across * width, 0.65 * height], axis=-1)
        return ((apart < 0.22 * width + margin) & (frame in _HAND)) | (frame in _BLACKOUT)

    def read(frames: range) -> Iterator[list[Image]]:
        for frame, images in zip(frames, footage.recording.read(frames), strict=True):
            yield [
                np.where(covered(frame, k, pixels), hand, image) if frame in _COVERED else image
                for k, image in enumerate(images)
            ]

    tracks = finish(track_dots_steps(model, replace(footage.recording, read=read)))
    result = score(tracks, true_dots(model, training), test)
    hidden = [
        [covered(f, k, camera.project(dots), 6) for f, dots in enumerate(test.dot_positions)]
        for k, camera in enumerate(test.cameras)
    ]
    return replace(result, visible=result.visible & ~np.array(hidden))


def next_day(model: DotModel, training: Shoot, test: Shoot, rig: FaceRig) -> bool:
    """Carry the model over to the new dots, which the first day's names must fit."""
    repainted = replace(training, dots=2)
    carried = trained(repainted, rig, model)
    before = dict(zip(model.names, true_dots(model, training), strict=True))
    after = zip(carried.names, true_dots(carried, repainted), strict=True)
    kept = [before.get(name) == dot for name, dot in after if dot >= 0 and dot in before.values()]
    named = at_least("dots that keep their names, %", 100 * np.mean(kept), 98)
    return judged(tracked(carried, repainted, replace(test, dots=2))) and named


def one_camera(training: Shoot, test: Shoot) -> bool:
    """Here the rig is the actor's own, since it supplies the depth."""
    model, footage = trained(training, test.rig, cameras=1), open_shoot(test.films()[:1])
    tracks, dots = finish(dots_steps(footage, model, test.rig)), true_dots(model, training)
    positions, truth = tracks.positions[:, dots >= 0], test.dot_positions[:, dots[dots >= 0]]
    missed, moved = expression_error(positions, truth)
    print(f"  error of the motion in space: {1000 * missed:.2f} mm of {1000 * moved:.2f} mm")
    return at_least("right label in the picture, %", 100 * score(tracks, dots, test).labeled, 95)


def speed(model: DotModel) -> bool:
    footage = open_shoot(LARGE.films())
    model, count = model_for(footage, model), footage.recording.frame_count

    def decode() -> Floats:
        for path in LARGE.films():
            capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            while capture.read()[0]:
                pass
        return np.zeros(count)

    def track() -> Floats:
        return finish(track_dots_steps(model, footage.recording)).positions

    bare, whole = time_solvers(
        {"decoding alone": decode, "decoding and tracking": track}, 5
    ).values()
    return at_most("times the cost of decoding", whole.seconds / bare.seconds, 3)


def main() -> int:
    cv2.setNumThreads(1)
    print("ICT head")
    model = trained(ICT[0], SAMPLE[0].rig)
    met = [judged(tracked(model, *ICT))]
    print("With a hand passing, and a blackout")
    met.append(judged(occluded(model, *ICT)))
    print("Two cameras at 1536 by 2048")
    met.append(speed(model))
    print(f"  {tracked(model, ICT[0], LARGE)}")
    print("Sample head")
    other = trained(SAMPLE[0], ICT[0].rig)
    met.append(judged(tracked(other, *SAMPLE)))
    print("Sample head, carried over to the next day's dots")
    met.append(next_day(other, *SAMPLE, ICT[0].rig))
    print("ICT head, one camera")
    met.append(one_camera(*ICT))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
