import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.obj import read_obj

CLEAN = (
    "v 0 0 0\nv 1.5 0 0\nv 1 1 0\nv 0 1 -2\nvt 0 0\nvt 1 0.5\nf 1/1 2/2 3/1 4/2\nf 1/2 3/2 4/1\n"
)
VARIANTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "other statements": "# C:\\rigs\\\n" + CLEAN.replace("vt 0 0", "vn 0 0 1\ng a\nl 1 2\nvt 0 0"),
    "tabs and indents": CLEAN.replace(" ", "\t ").replace("\n", " \n  "),
    "vertex colors and comments": CLEAN.replace("-2", "-2 0.1 0.2 0.3").replace("4/1", "4/1 # lid"),
    "normals": CLEAN.replace("/2", "/2/1"),
    "relative indices": CLEAN.replace("1/2 3/2 4/1", "-4/-1 -2/-1 -1/-2"),
    "continued lines": CLEAN.replace("2/2 ", "2/2 \\\n"),
}


@pytest.fixture
def read(saved):
    return lambda text: read_obj(saved(text, "mesh.obj"))


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_from_different_exporters_read_the_same(read, variant):
    mesh = read(VARIANTS[variant])
    assert mesh.positions.tolist() == [[0, 0, 0], [1.5, 0, 0], [1, 1, 0], [0, 1, -2]]
    assert mesh.polygon_sizes.tolist() == [4, 3]
    assert mesh.corner_vertices.tolist() == [0, 1, 2, 3, 0, 2, 3]
    assert mesh.corner_uvs[:, 1].tolist() == [0, 0.5, 0, 0.5, 0.5, 0.5, 0]


def test_a_mesh_without_uvs(read):
    assert read(CLEAN.replace("/1", "//1").replace("/2", "")).corner_uvs is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ply\n", "no vertices"),
        (CLEAN[:15], "cut off or damaged at the line 'v 1.5 0'"),
        (CLEAN[: CLEAN.index("f")], "no polygons"),
        (CLEAN.replace("4/1", "5/1"), "not among its 4"),
        (CLEAN.replace("1.5", "nan"), "damaged at the line"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(FacewrightError, match=cause):
        read(text)


@pytest.mark.filterwarnings("error")
def test_altered_files_give_only_our_error(tmp_path, count_refusals):
    (tmp_path / "mesh.obj").write_text(CLEAN)
    assert count_refusals(tmp_path / "mesh.obj", read_obj) > 30
