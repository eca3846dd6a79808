import cv2
import numpy as np
import pytest

from facewright.benchmarks import clip_tracking
from facewright.core.errors import FacewrightError
from facewright.core.progress import finish
from facewright.core.solve import standard_face as standard
from facewright.formats.curves_csv import read_curves
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.formats.rig_file import write_rig
from facewright.pipeline import track_clip
from facewright.pipeline.track_job import (
    TrackOptions,
    join_tracked,
    read_chunk,
    track_steps,
    write_chunk,
)

SCRIPT = ("rest", "open", "rest", "blink", "rest", "wink", "rest", "look", "smile", "turn", "rest")
HELD = 4  # frames of each pose, at 10 a second


def at(pose):
    return HELD * SCRIPT.index(pose) + 2


def track(folder, images, **options):
    write_film(folder / "clip.avi", images, 10)
    return finish(track_steps([folder / "clip.avi"], TrackOptions(**options)))


def gaps(take):
    return standard.lip_gaps(standard.in_face_frame(take) - standard.REST)


@pytest.fixture(scope="module")
def clip(portraits, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.avi"
    write_film(path, [portraits[pose] for pose in SCRIPT for _ in range(HELD)], 10)
    return path


def test_track_then_solve_needs_no_other_option(facewright, clip, rig):
    write_rig("rig.npz", rig)
    report = facewright("track", clip, "-o", "take.trc", "--overlay", "check.mp4", "--json").json
    assert (report["frames"], report["missing"], len(report["blinks"])) == (44, 0, 2)
    assert open_footage("check.mp4").frame_count == 44
    solved = facewright("solve", "take.trc", "--rig", "rig.npz", "-o", "curves.csv")
    assert (solved.status, solved.err) == (0, "")
    curves = read_curves("curves.csv")

    def value(name, pose):
        return curves.column(name)[at(pose)]

    assert value("jawOpen", "open") == pytest.approx(0.4, abs=0.12)
    assert min(value("eyeBlinkLeft", "blink"), value("eyeBlinkRight", "blink")) > 0.999
    assert value("eyeBlinkLeft", "wink") > 0.95 and value("eyeBlinkRight", "wink") < 0.2
    assert value("eyeLookOutLeft", "look") > 0.2 and value("mouthSmileLeft", "smile") > 0.3
    assert curves.values[at("rest")].max() < 0.08 and curves.values[at("turn")].max() < 0.2


def test_chunks_join_without_a_seam(portraits, tmp_path):
    clip, chunks = tmp_path / "clip.avi", []
    write_film(clip, [portraits[pose] for pose in SCRIPT[:5] for _ in range(HELD)], 10)
    for frames in (range(14, 20), range(14)):  # the second's lead-in starts after the clip does
        write_chunk(tmp_path / "chunk.npz", finish(track_steps([clip], frames=frames)))
        chunks.append(read_chunk(tmp_path / "chunk.npz"))
    whole = finish(track_steps([clip])).take
    assert np.abs(join_tracked(chunks).take.positions - whole.positions).max() < 0.0005
    with pytest.raises(FacewrightError, match="do not meet"):
        join_tracked([chunks[0], chunks[0]])


def test_a_mouth_that_never_closes_is_not_taken_for_the_neutral(portraits, tmp_path):
    take = track(tmp_path, [portraits["ajar"]] * 6 + [portraits["open"]] * 4).take
    assert gaps(take)[[2, 8]] == pytest.approx([7, 14], abs=3)


def test_a_small_face_in_a_corner_is_found_again_after_it_leaves(portraits, tmp_path):
    empty = np.full((720, 1280, 3), 90, np.uint8)
    shown = empty.copy()
    shown[-200:, -200:] = cv2.resize(portraits["open"], (200, 200), interpolation=cv2.INTER_AREA)
    tracked = track(tmp_path, [shown] * 4 + [empty] * 3 + [shown] * 4)
    assert tracked.figures["gaps"] == [(0.4, 0.7)]
    assert np.isnan(tracked.take.positions[4:7]).all() and gaps(tracked.take)[-1] > 8


@pytest.mark.parametrize("turns", [1, 2])
def test_footage_on_its_side_or_upside_down_is_tracked(portraits, tmp_path, turns):
    images = [np.rot90(portraits[pose], turns) for pose in ["rest"] * 4 + ["open"] * 3]
    assert gaps(track(tmp_path, images).take)[[1, 5]] == pytest.approx([0, 14], abs=3)


def test_the_chosen_one_of_two_faces_is_never_swapped_for_the_other(portraits, tmp_path):
    other = cv2.copyMakeBorder(portraits["rest"][::, ::-1], 30, 30, 30, 30, cv2.BORDER_REPLICATE)
    other = cv2.cvtColor(cv2.resize(other, (256, 256)), cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2)
    both, alone = np.hstack([other, portraits["open"]]), np.hstack([other, 0 * other])
    images = [both] * 4 + [alone] * 3 + [both] * 4
    second = track(tmp_path, images, face=2)
    assert second.figures["gaps"] == [(0.4, 0.7)] and gaps(second.take)[[0, -1]].min() > 8
    assert gaps(track(tmp_path, [both], face=1).take)[0] < 1
    largest = track(tmp_path, [both])
    assert "shows 2 faces" in largest.warnings[0] and gaps(largest.take)[0] > 8
    with pytest.raises(FacewrightError, match="no face 3"):
        track(tmp_path, images, face=3)


def test_a_variable_rate_is_resampled_by_its_timestamps(portraits, tmp_path, monkeypatch):
    write_film(tmp_path / "clip.avi", [portraits["rest"]] * 6 + [portraits["open"]] * 9, 10)
    footage = open_footage(tmp_path / "clip.avi")
    footage.times = np.concatenate([0.2 * np.arange(5), 1 + 0.05 * np.arange(10)])
    monkeypatch.setattr(track_clip, "open_footage", lambda *_: footage)
    take = finish(track_steps(["clip.avi"])).take
    assert (take.rate, take.frame_count) == (20, 30)
    assert take.times[np.argmax(gaps(take) > 7)] == pytest.approx(1.05)


def test_a_clip_without_a_face_is_refused_and_writes_nothing(facewright, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (3, 12, 16, 3), np.uint8)
    write_film("wall.avi", [cv2.resize(each, (160, 120)) for each in noise], 10)
    outcome = facewright("track", "wall.avi", "-o", "take.c3d", "--overlay", "check.mp4")
    assert outcome.status == 1 and "No face was found in 'wall'" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["wall.avi"]


def test_outputs_are_checked_before_the_work(facewright, clip):
    assert "End the name in .c3d or .trc" in facewright("track", clip, "-o", "take.csv").err
    assert "would replace" in facewright("track", clip, "-o", "a.c3d", "--overlay", clip).err
    assert facewright("track", clip, "-o", "a.c3d", "--face", "0").status == 2


def test_real_speech_and_blinks_match_the_words(data, rig):
    tracked = finish(track_steps([data / "video" / clip_tracking.ALIGNED]))
    curves, apart = clip_tracking.solved(rig, tracked)
    closed, rounded, opened, silent = clip_tracking.speech_figures(curves.times, apart)
    assert closed < 0.5 and rounded < 2 and opened > 7 and silent < 0.5
    assert len(tracked.figures["blinks"]) == 3
    assert curves.column("eyeBlinkRight")[[27, 44, 72]].min() > 0.95


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_blink_of_a_real_close_up_is_found(data, tmp_path, mirrored):
    frames = open_footage(data / "video" / "eye_closeup.mp4").frames(stop=150, step=6)
    images = [cv2.resize(frame.image, (320, 180), interpolation=cv2.INTER_AREA) for frame in frames]
    tracked = track(tmp_path, [image[:, ::-1] if mirrored else image for image in images])
    ((start, end),) = tracked.figures["blinks"]
    assert tracked.figures["close_up"] and (start, end) == pytest.approx((0.7, 1.6), abs=0.11)
