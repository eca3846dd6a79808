import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.bvh import BvhStyle, read_bvh, write_bvh
from facewright.tests.body_fixtures import walk

TEXT = """HIERARCHY
ROOT Hips {
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper Body
  {
    OFFSET 0 100 0
    CHANNELS 2 Yposition Xrotation
    End Site
    {
      OFFSET 0 50 0
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.0333333
0 0 0 0 0 0 100 0
10 20 30 90 90 0 110 90
"""


def test_channels_apply_in_their_order(tmp_path):
    (path := tmp_path / "a.bvh").write_bytes(TEXT.replace("\n", "\r\n").encode("utf-8-sig"))
    motion, style = read_bvh(path)
    assert (motion.rate, style.unit, motion.skeleton.names[1]) == (30, 0.01, "Upper Body")
    assert np.allclose(motion.points()[1], [[0.1, -0.3, 0.2], [0.1, -1.4, 0.2], [0.6, -1.4, 0.2]])
    write_bvh(path, motion, style)
    assert read_bvh(path).style == style
    assert np.allclose(np.loadtxt(path.read_text().splitlines()[-2:])[1, :5], [10, 20, 30, 90, 90])


@pytest.mark.parametrize(("unit", "up"), [(0.01, "Y"), (1.0, "Z"), (0.0254, "Y")])
def test_unit_and_up_axis_are_inferred(tmp_path, unit, up):
    take = walk(1, heading=1)
    write_bvh(tmp_path / "a.bvh", take, BvhStyle(unit, up))
    motion = read_bvh(tmp_path / "a.bvh").motion
    assert set(motion.skeleton.names) == set(take.skeleton.names)
    order = [motion.skeleton.names.index(name) for name in take.skeleton.names]
    assert np.allclose(motion.points()[:, order], take.points()[:, :11], atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HIERARCHY", "time,x", "not a BVH"),
        ("Frames: 2", "Frames: 3", "cut off"),
        (" 110 90\n", "", "cut off"),
        ("Frames: 2", "Frames: 999999999", "limit"),
        ("0.0333333", "0", "frame time"),
        ("110", "nan", "frame 1"),
        ("110", "x", "damaged"),
        ("CHANNELS 2", "CHANNELS 3", "Upper Body"),
        ("}\nMOTION", "MOTION", "not whole"),
        ("MOTION", "ROOT Other\n{\n}\nMOTION", "several skeletons"),
    ],
)
def test_refusals(tmp_path, old, new, message):
    (tmp_path / "a.bvh").write_text(TEXT.replace(old, new))
    with pytest.raises(FacewrightError, match=message):
        read_bvh(tmp_path / "a.bvh")
