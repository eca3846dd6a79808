import pytest

from facewright.core.vision.projection import assumed_camera
from facewright.formats import footage_movie
from facewright.formats.media_clock import MediaClock
from facewright.pipeline.project_job import open_shot
from facewright.pipeline.shoot import open_shoot
from facewright.tests.footage_files import SIZE, number_of, numbered_film


@pytest.fixture
def films(tmp_path, monkeypatch):
    def starting_at(*timecodes):
        codes = {tmp_path / f"{number}.mp4": code for number, code in enumerate(timecodes)}
        monkeypatch.setattr(
            footage_movie, "_clock", lambda path: MediaClock(start_timecode=codes[path])
        )
        return [numbered_film(path, 8, 25) for path in codes]

    return starting_at


@pytest.mark.parametrize(
    ("timecodes", "starts", "timecode"),
    [
        ((3600, 3600.08), [2, 0], 3600.08),
        ((0.04, 86399.92), [0, 3], 0.04),  # across midnight
        ((3600, None), [0, 0], 3600),
    ],
)
def test_clips_line_up_by_timecode(films, timecodes, starts, timecode):
    shoot = open_shoot(films(*timecodes))
    assert [number_of(image) for image in shoot.recording.frame(0)] == starts
    assert (shoot.recording.frame_count, shoot.start_timecode) == (8 - max(starts), timecode)


def test_cameras_with_their_own_clocks_line_up_by_frame(films):
    shoot = open_shoot(films(3600, 7200))
    assert shoot.starts == (0, 0)
    assert "do not overlap" in shoot.warnings[0]


def test_the_scene_plays_the_frames_that_were_tracked(films, empty_scene):
    import bpy

    from facewright.facial_addon.scene.timing import Timing
    from facewright.pipeline.project_scene import show_shot

    cameras = tuple(assumed_camera(name, SIZE) for name in ("left", "right"))
    shot = open_shot(cameras, films(3600, 3600.12), 25)
    views, _ = show_shot(bpy.context.scene, shot, Timing(1, 25))
    bpy.context.scene.frame_set(2)
    assert [view.player.clip.frame_offset for view in views] == [3, 0]
