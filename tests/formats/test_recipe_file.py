import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.recipe_file import read_recipe, write_recipe


def test_a_recipe_comes_back_as_it_was_written(tmp_path):
    tables = {"takes": ['C:\\día "1"'], "actor": {"Ann Lee": {"sliders": {"smoothing": 2}}}}
    write_recipe(tmp_path / "a.toml", tables)
    assert (tmp_path / "a.toml").read_text("utf-8").startswith("version = 1\n")
    assert read_recipe(tmp_path / "a.toml") == tables


def test_notepads_mark_and_line_ends_are_read(tmp_path):
    (tmp_path / "a.toml").write_bytes(b'\xef\xbb\xbfrig = "a"\r\nout = "b"\r\n')
    assert read_recipe(tmp_path / "a.toml") == {"rig": "a", "out": "b"}


@pytest.mark.parametrize(
    ("text", "words"),
    [("version = 2", "Update"), ("a = 1\nb =", "line 2|end of"), ('a = "C:\\Users"', "single quo")],
)
def test_a_bad_recipe_is_refused(tmp_path, text, words):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(FacewrightError, match=words):
        read_recipe(tmp_path / "a.toml")
