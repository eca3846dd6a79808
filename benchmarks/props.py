"""Accuracy of witness cameras and prop tracking, on a real rally and on rendered footage."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.markers.take import Sample
from ..core.progress import finish
from ..core.vision.props.choosing import Pick
from ..core.vision.props.color import pick_color
from ..core.vision.props.settings import PropSettings
from ..core.vision.props.track import PropTrack
from ..core.vision.witness import calibrate_witness
from ..formats.footage import open_footage
from ..formats.witness_sync import Sync, sync_cameras
from ..pipeline.prop_job import PropJob, picture_of, track_prop_job
from .reference_data import DATA

RALLY = DATA / "props" / "two_cameras"
TABLE = np.array(
    [
        *([0, 1.525, 0], [2.74, 1.525, 0], [2.74, 0, 0], [0, 0, 0]),
        *([1.37, -0.1525, 0.15], [1.37, 1.6775, 0.15]),  # the tops of the net's posts
    ]
)
BOUNCE_TARGET, _BALL_TARGET = 0.05, 0.01  # meters
_CLICK_NOISE, _CLICKINGS = 0.3, 5  # pixels, which is that of rounding to a whole one


def real_rally() -> PropTrack:
    """Return the real rally, calibrated from its six points. Its pixels count from the bottom."""
    cameras, rates = [], []
    for number, order in ((1, [0, 1, 2, 3, 4, 5]), (2, [2, 3, 0, 1, 5, 4])):
        height, width, rate = np.load(RALLY / f"param{number}.npy").tolist()
        pixels = np.load(RALLY / f"c{number}.npy")[:, :2] * [1, -1] + [0, height - 1]
        cameras.append(calibrate_witness(str(number), (width, height), TABLE[order], pixels).camera)
        rates.append(rate)
    tracks = [RALLY / f"ballpath{number}.npy" for number in (1, 2)]
    job = PropJob(cameras, tracks, Sync(None, "motion"), None, PropSettings(), rates, y_up=True)
    return finish(track_prop_job(job))


def real() -> bool:
    track = real_rally()
    heights = np.abs(track.bounces().positions[:, 2])
    print(
        f"Real rally: {track.summary()}. {len(heights)} bounces, the center "
        f"{100 * np.median(heights):.1f} cm from the table top at the median and "
        f"{100 * heights.max():.1f} at most (target 5)"
    )
    return len(heights) >= 50 and heights.max() <= BOUNCE_TARGET


def rendered(folder: Path, marks: dict[str, Floats]) -> bool:
    """Calibrate from noisy clicks, sync by a clap known to the frame, pick the ball and track."""
    from .props_render import MARKS, SIZE, WITNESSES, ball_path

    clips = [open_footage(folder / each.name, each.rate) for each in WITNESSES]
    claps = [round((0.5 - each.start) * each.rate) / each.rate for each in WITNESSES]
    misses, bridged, shares, placed = [], [], [], []
    for seed in range(_CLICKINGS):
        random = np.random.default_rng(seed)
        cameras = [
            calibrate_witness(name, SIZE, MARKS, random.normal(pixels, _CLICK_NOISE)).camera
            for name, pixels in marks.items()
        ]
        pick = Pick(0, 5, tuple(cameras[0].project(ball_path(clips[0].times)[5])))
        color = pick_color(picture_of(clips[0], pick.frame), pick.pixel)
        sync = sync_cameras(clips, "clap", claps)
        job = PropJob(cameras, clips, sync, color, PropSettings(), [None] * len(clips), pick)
        track = finish(track_prop_job(job))
        away = np.linalg.norm(track.positions - ball_path(track.times), axis=1)
        misses += away[track.status == Sample.MEASURED].tolist()
        bridged += away[track.status == Sample.FILLED].tolist()
        shares.append(np.mean(track.status == Sample.MEASURED))
        placed.append(np.mean(track.status != Sample.MISSING))
    print(
        f"Simulated footage: {np.mean(shares):.0%} of frames measured, off by "
        f"{1000 * np.sqrt(np.mean(np.square(misses))):.1f} mm RMS and {1000 * max(misses):.1f} at "
        f"most; {np.mean(placed) - np.mean(shares):.0%} bridged, off by "
        f"{1000 * max(bridged, default=0):.1f} at most (target 10 for both)"
    )
    return max(misses + bridged) <= _BALL_TARGET and min(shares) > 0.5 and min(placed) > 0.7


def main() -> int:
    from .props_render import render_footage

    with tempfile.TemporaryDirectory() as folder:
        met = [rendered(Path(folder), render_footage(Path(folder)))]
    if RALLY.is_dir():
        met.append(real())
    else:
        print("The reference data is absent: set FACEWRIGHT_DATA to its folder.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its own shutdown
