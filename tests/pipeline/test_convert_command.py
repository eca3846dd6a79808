import numpy as np
import pytest

from facewright.formats.rig_file import read_rig
from facewright.formats.takes import read_take


def test_a_take_survives_both_formats(facewright, inputs, take):
    assert facewright("convert", inputs / "take.c3d", "a.trc").out == "Wrote a.trc\n"
    assert facewright("convert", "a.trc", "b.C3D").status == 0
    found = read_take("b.C3D")
    assert (found.names, found.rate) == (take.names, take.rate)
    np.testing.assert_allclose(found.positions, take.positions, rtol=0, atol=1e-6)


def test_curves_from_a_spreadsheet_become_plain(facewright, tmp_path):
    (tmp_path / "a.csv").write_text("Time;jaw\n0;0,5\n")
    assert facewright("convert", "a.csv", "b.csv").status == 0
    assert (tmp_path / "b.csv").read_text() == "time,jaw\n0,0.5\n"


def test_a_folder_of_objs_becomes_a_rig_file(facewright, tmp_path, without_bpy):
    (tmp_path / "head.v2").mkdir()
    for name, chin in (("neutral", -10), ("jawOpen", -12)):
        text = f"v -8 10 0\nv 8 10 0\nv 0 {chin} 9\nf 1 2 3\n"
        (tmp_path / "head.v2" / f"{name}.obj").write_text(text)
    assert facewright("convert", "head.v2", "head.npz").status == 0
    np.testing.assert_allclose(read_rig("head.npz").deltas[0, 2], [0, 0, -0.02], atol=1e-8)


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("take.c3d", "out.npz", "End the name in .c3d or .trc"),
        ("rig.npz", "out.trc", "End the name in .npz or .blend"),
        ("rig.npz", "out.blend", "pip install"),
        ("gone.c3d", "out.trc", "There is no file"),
    ],
)
def test_refusals_write_nothing(facewright, tmp_path, inputs, without_bpy, source, output, cause):
    outcome = facewright("convert", inputs / source, output)
    assert outcome.status == 1
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())
