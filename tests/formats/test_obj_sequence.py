import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.obj_sequence import is_obj_sequence, read_obj_sequence


def write(folder, numbers, pattern="take2_{}.obj", extra=""):
    for number in numbers:
        text = f"v 0 0 {number}\nv 1 0 0\nv 0 1 0\n{extra}f 1 2 3\n"
        (folder / pattern.format(number)).write_text(text)


def heights(sequence):
    return [frame[0, 2] for frame in sequence.positions(range(sequence.frame_count))]


@pytest.mark.parametrize("pattern", ["take2_{}.obj", "{:04}.OBJ", "face.{}_mesh.obj"])
@pytest.mark.parametrize("numbers", [[8, 9, 10, 11], [6, 8, 10]])
def test_natural_order_from_the_folder_or_any_file(tmp_path, pattern, numbers):
    write(tmp_path, numbers, pattern)
    write(tmp_path, [0], "neutral.obj")
    write(tmp_path, numbers, "._" + pattern)
    for path in (tmp_path, tmp_path / pattern.format(10)):
        assert is_obj_sequence(path)
        assert heights(read_obj_sequence(path, 24)) == numbers
    assert not is_obj_sequence(tmp_path / "neutral.obj")
    assert not is_obj_sequence(tmp_path / "absent" / "a_1.obj")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (([5],), "Frame 4 is missing between 'take2_3.obj' and 'take2_5.obj'"),
        (([3], "take2_0{}.obj"), "both frame 3"),
        (([1, 2], "other{}.obj"), "holds 2 sequences"),
        (([4], "take2_{}.obj", "v 1 1 1\n"), "3 vertices but has 4 in 'take2_4.obj'"),
        (([4], "take2_{}.obj", "v 1 1\n"), "'take2_4.obj' is cut off"),
    ],
)
def test_refusals(tmp_path, more, cause):
    write(tmp_path, [1, 2, 3])
    write(tmp_path, *more)
    with pytest.raises(FacewrightError, match=cause):
        heights(read_obj_sequence(tmp_path, 24))


def test_a_rate_is_needed(tmp_path):
    write(tmp_path, [1, 2])
    with pytest.raises(FacewrightError, match="rate"):
        read_obj_sequence(tmp_path, 0)


def test_altered_frames_give_only_our_error(tmp_path, count_refusals):
    write(tmp_path, [1, 2])
    assert (
        count_refusals(tmp_path / "take2_2.obj", lambda p: heights(read_obj_sequence(p, 24))) > 50
    )
