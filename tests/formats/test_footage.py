import cv2
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.film import write_film
from facewright.formats.footage import open_footage
from facewright.formats.footage_moments import shared_moments
from facewright.tests.footage_files import (
    SIZE,
    number_of,
    numbered,
    numbered_film,
    phone_film,
    write_image,
)


def numbers(footage, *span, **options):
    return [number_of(frame.image) for frame in footage.frames(*span, **options)]


def sequence(folder, pattern, counts):
    for number, count in enumerate(counts):
        write_image(folder / pattern.format(count), numbered(number))


@pytest.mark.parametrize("extension", [".mp4", ".mov", ".mkv", ".avi"])
def test_a_film_reads_back_from_any_frame(tmp_path, extension):
    footage = open_footage(numbered_film(tmp_path / f"顔 %d{extension}", 120, 30000 / 1001))
    assert (footage.size, footage.frame_count, footage.warnings) == (SIZE, 120, ())
    assert footage.rate == pytest.approx(29.97, abs=0.001)
    assert numbers(footage, step=50) == [0, 50, 100]
    for start in (0, 35, 47, 48, 49, 118):
        assert numbers(footage, start, start + 2) == [start, start + 1]
    assert numbers(footage, 119, 500) == [119]
    assert numbers(footage, 120) == []


def test_phone_footage_is_upright_with_true_times(tmp_path):
    footage = open_footage(phone_film(tmp_path / "phone.mp4", [(60, 1), (60, 4), (60, 1)]))
    assert footage.size == SIZE[::-1]
    assert footage.times[[60, 120, 179]] == pytest.approx([1, 5, 5 + 59 / 60])
    for start in range(0, 180, 13):
        frame = next(footage.frames(start, gray=True))
        assert (frame.index, number_of(np.rot90(frame.image))) == (start, start)


def test_an_mpeg_stream_is_counted_and_not_estimated(tmp_path):
    path = str(tmp_path / "clip.mpg")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mpg2"), 25, SIZE, False)
    for number in range(100):
        writer.write(numbered(number))
    writer.release()
    assert cv2.VideoCapture(path).get(cv2.CAP_PROP_FRAME_COUNT) != 100
    footage = open_footage(path)
    assert footage.times == pytest.approx(np.arange(100) / 25)
    assert numbers(footage, 97) == [97, 98, 99]


def test_a_movie_that_is_cut_off_gives_what_it_has_or_says_so(tmp_path):
    for name in ("cut.mkv", "cut.mp4"):
        data = numbered_film(tmp_path / name, 200).read_bytes()
        (tmp_path / name).write_bytes(data[: len(data) // 2])
    footage = open_footage(tmp_path / "cut.mkv")
    assert 50 < footage.frame_count < 150
    assert numbers(footage) == list(range(footage.frame_count))
    assert "cut off" in footage.warnings[0]
    with pytest.raises(FacewrightError, match="cut off"):
        open_footage(tmp_path / "cut.mp4")


def test_a_damaged_frame_is_black_and_the_rest_keep_their_places(tmp_path):
    path = numbered_film(tmp_path / "hole.avi", 40)
    data = bytearray(path.read_bytes())
    starts = [at for at in range(len(data)) if data[at : at + 3] == b"\xff\xd8\xff"]
    data[starts[20] : starts[21] - 10] = bytes(starts[21] - 10 - starts[20])
    path.write_bytes(data)
    footage = open_footage(path)
    assert numbers(footage, 18, 23) == [18, 19, 0, 21, 22]
    assert "frame 20" in footage.warnings[0]


@pytest.mark.parametrize("source", ["", "é.*.png", "é.####.png", "é.%04d.png", "é.10000.png"])
def test_a_sequence_runs_past_frame_9999(tmp_path, source):
    folder = tmp_path / "撮影 [1]"
    sequence(folder, "é.{:04}.png", range(9998, 10002))
    (folder / "._é.9998.png").write_bytes(b"macOS")
    write_image(folder / "slate.png", numbered(9))
    footage = open_footage(folder / source, rate=50)
    assert (footage.name, footage.rate, numbers(footage)) == ("é", 50, [0, 1, 2, 3])


@pytest.mark.parametrize("gain", [np.uint16(257), np.uint16(16), np.float32(1 / 255)])
def test_deep_gray_images_read_as_eight_bits(tmp_path, gain):
    write_image(tmp_path / "a.tif", numbered(5).astype(gain.dtype) * gain)
    image = next(open_footage(tmp_path / "a.tif").frames()).image
    assert (image.dtype, image.shape) == (np.uint8, (64, 128, 3))
    assert np.abs(image[..., 1].astype(int) - numbered(5)).max() <= 1


def test_faults_in_a_sequence_are_named(tmp_path):
    sequence(tmp_path, "a{}.png", [1, 2, 4])
    assert "skip after 'a2.png'" in open_footage(tmp_path).warnings[0]
    write_image(tmp_path / "a2.png", numbered(1).T)
    with pytest.raises(FacewrightError, match=r"'a2\.png' is 64 by 128"):
        numbers(open_footage(tmp_path))
    sequence(tmp_path, "b{}.png", [1, 2])
    with pytest.raises(FacewrightError, match="several sequences"):
        open_footage(tmp_path)


@pytest.mark.parametrize("name", ["cut.png", "cut.jpg"])
def test_an_image_that_is_cut_off_is_refused(tmp_path, name):
    write_image(tmp_path / name, np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1500])
    with pytest.raises(FacewrightError, match="cut off"):
        open_footage(tmp_path / name)


@pytest.mark.parametrize("name", ["notes.txt", "notes.mp4", "notes.exr"])
def test_other_files_are_refused(tmp_path, name):
    with pytest.raises(FacewrightError, match="no file"):
        open_footage(tmp_path / name)
    (tmp_path / name).write_text("Not a movie.\n" * 500)
    with pytest.raises(FacewrightError, match=name):
        open_footage(tmp_path / name)


@pytest.mark.parametrize(
    ("right", "expected"),
    [([1, 3, 4], [0, -1, 1, 2]), ([3, 4, 5, 6], [0, 1, 2, 3]), ([71, 75, 76, 79], [0, 1, 2, 3])],
)
def test_stills_are_paired_by_number_or_in_order(tmp_path, right, expected):
    sequence(tmp_path, "l{}.png", [1, 2, 3, 4])
    sequence(tmp_path, "r{}.png", right)
    clips = [open_footage(tmp_path / f"{side}*") for side in "lr"]
    assert shared_moments(clips).tolist() == [[0, 1, 2, 3], expected]


def test_movies_are_paired_by_their_timecodes(tmp_path):
    clips = [open_footage(numbered_film(tmp_path / f"{r}.mp4", 6, r)) for r in (25, 50)]
    clips[0].start_timecode, clips[1].start_timecode = 3600, 3600.08
    assert shared_moments(clips)[1].tolist() == [-1, -1, 0, 2, 4, -1]


def test_a_film_appears_whole_or_not_at_all(tmp_path):
    write_film(tmp_path / "odd.mp4", [np.zeros((33, 47, 3), np.uint8)] * 3, 119.88)
    with pytest.raises(FacewrightError, match="one size"):
        write_film(tmp_path / "odd.mp4", [numbered(0), numbered(1).T], 25)
    with pytest.raises(FacewrightError, match="no frames"):
        write_film(tmp_path / "none.mp4", [], 25)
    (footage,) = map(open_footage, tmp_path.iterdir())
    assert (footage.size, footage.rate) == ((48, 34), pytest.approx(119.88))
