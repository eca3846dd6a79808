import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.output_set import whole_files


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_dir() or path.read_text()
        for path in folder.rglob("*")
    }


def write_set(path, fail=False):
    with whole_files(path) as staged:
        staged.write_text("new")
        staged.with_name("a.bin").write_text("new")
        staged.with_name("maps").mkdir()
        (staged.with_name("maps") / "skin.png").write_text("new")
        staged.with_name("z.bin").write_text("new")
        if fail:
            raise FacewrightError("stopped")


def test_the_set_replaces_its_own_files_and_no_others(tmp_path):
    (tmp_path / "maps").mkdir()
    for name in ("a.gltf", "maps/mine.png"):
        (tmp_path / name).write_text("old")
    write_set(tmp_path / "a.gltf")
    new = dict.fromkeys(("a.gltf", "a.bin", "z.bin", "maps/skin.png"), "new")
    assert contents(tmp_path) == new | {"maps": True, "maps/mine.png": "old"}


@pytest.mark.parametrize(("fail", "message"), [(True, "stopped"), (False, "z.bin.*folder")])
def test_a_failure_while_writing_or_moving_changes_nothing(tmp_path, fail, message):
    for name in ("a.gltf", "a.bin"):
        (tmp_path / name).write_text("old")
    (tmp_path / "z.bin").mkdir()
    before = contents(tmp_path)
    with pytest.raises(FacewrightError, match=message):
        write_set(tmp_path / "a.gltf", fail)
    assert contents(tmp_path) == before
