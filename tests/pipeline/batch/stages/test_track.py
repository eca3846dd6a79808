"""The engine's part in tracking. Real trackers run on simulated head-camera footage."""

# ruff: noqa: F811
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from facewright.benchmarks.gaze import degrees_off
from facewright.core.errors import FacewrightError
from facewright.core.progress import Progress
from facewright.formats.curves_csv import read_curves
from facewright.formats.dot_model_file import write_dot_model
from facewright.formats.film import write_film
from facewright.formats.rig_file import write_rig
from facewright.formats.takes import read_take
from facewright.pipeline import track_job
from facewright.pipeline.batch.products import load_product
from facewright.pipeline.batch.run import run_plan
from facewright.pipeline.batch.tasks import Task
from facewright.tests import dot_fixtures, eye_fixtures
from facewright.tests.engine_fixtures import export, ran, shoot  # noqa: F401


def test_chunks_are_kept_one_by_one_and_a_new_rig_tracks_nothing(shoot, take, rig, monkeypatch):
    """Here the tracker is a stand-in that looks frames up in a take."""
    tracked, unreadable = [], {12}

    def track_steps(sources, options, frames):
        yield Progress(0, "Tracking")
        if frames.start in unreadable:
            raise FacewrightError("Frame 12 cannot be read.")
        tracked.append(frames)
        part = replace(take, positions=take.positions[frames], status=take.status[frames])
        return track_job.Tracked(part, first_frame=frames.start)

    monkeypatch.setattr(track_job, "_method", lambda _: SimpleNamespace(track_steps=track_steps))
    write_film(clip := shoot.folder / "clip.mp4", np.zeros((36, 32, 32, 3), np.uint8), 60)
    track = Task("track", "track", (), {"chunk": 12})
    plan = shoot.plan([clip], track, shoot.solve(("track",)), export())
    (failed,) = run_plan(plan, workers=0).takes
    assert [failure.node for failure in failed.failures] == ["track"] and not failed.nodes

    unreadable.clear()
    record = run_plan(plan, workers=0)
    assert tracked == [range(12), range(24, 36), range(12, 24)]
    joined = load_product(record.takes[0].nodes["track"].folder).markers
    np.testing.assert_array_equal(joined.positions, take.positions[:36])
    write_rig(shoot.rig, replace(rig, deltas=1.3 * rig.deltas))
    assert ran(run_plan(plan, workers=0)) == [["solve", "export"]] and len(tracked) == 3


def tracked_by_recipe(facewright, takes, settings):
    head = f'stages = ["track", "export"]\nout = "out"\n{settings}\n'
    Path("show.toml").write_text(f"{head}take.a.source = {[str(each) for each in takes]}")
    done = facewright("batch", "show.toml", "--workers", 1)
    assert done.status == 0, done.err
    return read_take("out/a.c3d")


def test_dots_are_tracked_in_chunks(facewright, tmp_path):
    drawn, model = dot_fixtures.PERFORMANCE, dot_fixtures.trained().model
    write_dot_model("dots.npz", model)
    settings = 'track = {method = "dots", model = "dots.npz", rate = 20, chunk = 12}'
    take = tracked_by_recipe(facewright, drawn.files(tmp_path)[:2], settings)
    misses = take.positions - drawn.truth[:, dot_fixtures.dots_of(model)]
    assert take.rate == 20 and np.nanmean(np.linalg.norm(misses, axis=2)) < 0.0003


def test_tracked_eyes_deliver_their_gaze(facewright):
    eyes = eye_fixtures.SHOOT
    settings = f"formats = ['c3d', 'gaze']\ntrack.method = 'eyes'\ncameras = '{eyes.camera_file()}'"
    assert len(tracked_by_recipe(facewright, eyes.films(), settings).names) == 12
    gaze = np.radians(read_curves("out/a.gaze.csv").values).reshape(-1, 2, 2)
    assert degrees_off(gaze, eyes.gaze)[:6].mean() < 3
