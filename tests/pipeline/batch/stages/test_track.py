"""The engine's part in tracking. The tracker is a stand-in that looks frames up in a take."""

# ruff: noqa: F811
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from facewright.core.errors import FacewrightError
from facewright.core.progress import Progress
from facewright.formats.film import write_film
from facewright.formats.rig_file import write_rig
from facewright.pipeline import track_job
from facewright.pipeline.batch.products import load_product
from facewright.pipeline.batch.run import run_plan
from facewright.pipeline.batch.tasks import Task
from facewright.tests.engine_fixtures import export, ran, shoot  # noqa: F401


def test_chunks_are_kept_one_by_one_and_a_new_rig_tracks_nothing(shoot, take, rig, monkeypatch):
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
