"""Markerless tracking of simulated head-camera films, against their truth. Exits 1 on a miss.

The tracker gets the films, the calibration and a rig. Each marker's truth is the point of the
actor's skin that is nearest to it in the neutral frame. Every sample counts, filled or not.
"""

import sys
import time

import cv2
import numpy as np
from scipy.spatial import cKDTree

from ..core.arrays import Floats
from ..core.geometry.closest import closest_point
from ..core.geometry.surface_points import SurfacePoints
from ..core.markers.take import Sample
from ..core.progress import finish
from ..core.solve.workflow import solve_take
from ..pipeline.track_depth import chunk_steps, join_tracked, skin_shoot_steps
from ..pipeline.track_job import TrackOptions
from .head_camera import Shoot
from .head_camera_actor import actor

_SECOND = Shoot("sample", frames=200, start=700, step=2, dots=0)
CASES = {  # the footage, and the head whose rig the tracker is given
    "own": (Shoot(dots=0), "ict"),
    "other": (Shoot(dots=0), "sample"),
    "second-own": (_SECOND, "sample"),
    "second-other": (_SECOND, "ict"),
}
_MOST_ERROR, _MOST_DRIFT = 1.0, 0.1  # millimeters


def true_tracks(shoot: Shoot, rest: Floats) -> Floats:
    """Return where the skin nearest to points (M, 3) of frame 0 is in every frame."""
    mesh, triangles = shoot.mesh(0), shoot.rig.neutral.triangles
    nearby = cKDTree(mesh[triangles].mean(axis=1)).query(rest, k=40)[1]
    found = [
        closest_point(mesh, triangles[near], at) for near, at in zip(nearby, rest, strict=True)
    ]
    return shoot.follow(
        SurfacePoints(
            np.vstack([each.triangles for each in found]),
            np.vstack([each.weights for each in found]),
        )
    )


def trend(errors: Floats, travel: Floats) -> float:
    """Return how much the frames' errors grow over the take, apart from what expression adds."""
    terms = np.column_stack([np.linspace(0, 1, len(errors)), travel, np.ones(len(errors))])
    return float(np.linalg.lstsq(terms, errors, rcond=None)[0][0])


def measure(name: str, shoot: Shoot, head: str) -> bool:
    films, rig = shoot.films(), actor(head).rig
    options = TrackOptions("depth", cameras=str(shoot.camera_file()))
    started = time.process_time()
    skin = finish(skin_shoot_steps(films, options, rig))
    tracked = join_tracked([finish(chunk_steps(skin))])
    spent, take = time.process_time() - started, tracked.take
    truth = true_tracks(shoot, take.positions[0])
    errors = 1000 * np.linalg.norm(take.positions - truth, axis=2)
    travel = 1000 * np.linalg.norm(truth - truth[0], axis=2).mean(axis=1)
    by_frame = errors.mean(axis=1)
    grown = trend(by_frame, travel)
    solved = shoot.rig.pose_points(shoot.dot_points, solve_take(shoot.rig, take).curves.values)
    true = shoot.rig.pose_points(shoot.dot_points, shoot.controls)
    solve_error = 1000 * np.linalg.norm(solved - true, axis=2).mean()
    last = range(shoot.frames - shoot.frames // 6, shoot.frames)
    afresh = finish(chunk_steps(skin, last)).take.positions
    piled = errors[last].mean() - 1000 * np.linalg.norm(afresh - truth[last], axis=2).mean()
    passed = errors.mean() <= _MOST_ERROR and max(grown, piled) <= _MOST_DRIFT
    print(
        f"{name}: {take.frame_count} frames, mean {errors.mean():.2f} mm, 95% within "
        f"{np.quantile(errors, 0.95):.2f}, worst frame {by_frame.max():.2f}, trend {grown:+.2f}, "
        f"drift against a fresh start {piled:+.3f}; "
        f"sixths {np.round([part.mean() for part in np.array_split(by_frame, 6)], 2)}; "
        f"{np.mean(take.status == Sample.FILLED):.1%} filled, "
        f"{len(tracked.figures['anchors'])} anchors; markers held still would miss by "
        f"{travel.mean():.2f}; solved on the actor's rig {solve_error:.2f}; "
        f"{1000 * spent / take.frame_count:.0f} ms a frame"
        f"{'' if passed else '  MISS'}",
        flush=True,
    )
    return bool(passed)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    results = [measure(name, *CASES[name]) for name in sys.argv[1:] or CASES]
    sys.exit(not all(results))
