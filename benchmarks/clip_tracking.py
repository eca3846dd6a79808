"""Ordinary video: its speed against the clip's own, and its speech, blinks and head turns."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from ..core.arrays import Floats
from ..core.progress import finish
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.signals import runs
from ..core.solve.standard_face import bound_axes, lip_gaps
from ..core.solve.workflow import solve_take
from ..formats.film import write_film
from ..formats.footage import open_footage
from ..pipeline.track_job import Tracked, track_steps
from ..sample_scenes.head import sample_rig
from .clip_footage import render_poses
from .reference_data import DATA, ict_rig
from .timing import at_least, at_most

VIDEOS = DATA / "video"
ALIGNED = "id2_vcd_swwp2s.mpg"
# A frame of each blink in which the lids are down. Model-labelled from the pictures.
BLINKS = {
    "bbaf2n.mpg": (43, 52),
    ALIGNED: (27, 44, 72),
    "lbax4n.mpg": (28,),
    "eye_closeup.mp4": (60, 205, 350),
}
_ALIGN_RATE = 25_000
_SLACK = 0.08  # seconds between a word's start in the sound and the lips' closure before it


def word_times() -> dict[str, tuple[float, float]]:
    """Return when each word of the aligned clip starts and ends; `sil` is the last silence."""
    rows = map(str.split, (VIDEOS / "swwp2s.align").read_text(encoding="utf-8").splitlines())
    return {word: (int(start) / _ALIGN_RATE, int(end) / _ALIGN_RATE) for start, end, word in rows}


def solved(rig: FaceRig, tracked: Tracked) -> tuple[ControlCurves, Floats]:
    """Return the rig's curves, and how far (F,) its own lips part under them, in millimeters."""
    result = solve_take(rig, tracked.take)
    binding, axes = result.binding, bound_axes(result.binding)
    assert axes is not None
    motion = rig.pose_points(binding.points, result.curves.values) - binding.anchors
    return result.curves, 1000 * lip_gaps(motion @ axes.T) / binding.scale


def speech_figures(times: Floats, gaps: Floats) -> tuple[float, ...]:
    """Return the gap at the p, at the wider w, at the vowel of "white", and in the silence."""
    words = word_times()

    def during(start: float, end: float) -> Floats:
        return gaps[(times >= start) & (times <= end)]

    starts = (words[word][0] for word in ("white", "with", "p"))
    *rounded, closed = (during(start - _SLACK, start + _SLACK).min() for start in starts)
    silent = np.abs(during(words["sil"][0] + 0.3, times[-1])).max()
    return float(closed), float(max(rounded)), float(during(*words["white"]).max()), float(silent)


def _timed(path: Path) -> tuple[Tracked, bool]:
    began = time.process_time()
    tracked = finish(track_steps([path]))
    speed = tracked.take.duration / (time.process_time() - began)
    return tracked, at_least("times as fast as it plays, on one core", speed, 1)


def _real_clip(name: str, rigs: list[FaceRig]) -> list[bool]:
    print(name)
    tracked, fast = _timed(VIDEOS / name)
    met = [fast]
    for rig in rigs:
        print(f" on {rig.name}")
        curves, gaps = solved(rig, tracked)
        lids = curves.values[:, ["Blink" in each for each in curves.names]]
        shut = min(lids[frame].min() for frame in BLINKS[name])
        extra = len(runs(lids.max(axis=1) > 0.5)) - len(BLINKS[name])
        met += [at_least("least closure in a blink", shut, 0.95), at_most("false blinks", extra, 0)]
        if name == ALIGNED:
            closed, rounded, opened, silent = speech_figures(curves.times, gaps)
            met.append(at_most("lips apart at the p, mm", closed, 0.5))
            met.append(at_most("lips apart at a w, which only narrows, mm", rounded, 2))
            met.append(at_least("lips apart in 'white', mm", opened, 7))
            met.append(at_most("lips apart in the last silence, mm", silent, 0.5))
    return met


def _full_hd(folder: Path, seconds: float) -> bool:
    print(f"{ALIGNED}, enlarged to 1920 by 1080 at 30 frames a second")
    small = [frame.image for frame in open_footage(VIDEOS / ALIGNED).frames()]
    there_and_back = small + small[::-1]
    frames = (there_and_back[index % len(there_and_back)] for index in range(round(30 * seconds)))
    large = (np.asarray(cv2.resize(image[42:245], (1920, 1080)), np.uint8) for image in frames)
    write_film(folder / "large.mp4", large, 30)
    return _timed(folder / "large.mp4")[1]


def _head_turns(folder: Path) -> list[bool]:
    print("Simulated: a still face that turns 35 degrees to each side, and 20 up and down")
    swing = np.sin(np.linspace(0, 2 * np.pi, 36, endpoint=False))
    poses = [{"yaw": 35 * each} for each in swing] + [{"pitch": 20 * each} for each in swing]
    write_film(folder / "turns.avi", render_poses(poses), 15)
    curves, _ = solved(sample_rig(), finish(track_steps([folder / "turns.avi"])))
    return [
        at_most("largest control", float(curves.values.max()), 0.25),
        at_most("mean of each frame's largest", float(curves.values.max(axis=1).mean()), 0.1),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="of the full HD clip")
    seconds = parser.parse_args().seconds
    cv2.setNumThreads(1)
    rigs = [sample_rig(), ict_rig()]
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        met = [each for name in BLINKS for each in _real_clip(name, rigs)]
        met += [_full_hd(Path(folder), seconds), *_head_turns(Path(folder))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its shutdown
