import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.position_table import read_position_table


def read(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    return read_position_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "time, x, y, z\n0.5, 1.5, 2, 3\n1, 4, 5, 6",
        '\ufeff"Timestamp","X","Y","Z"\r\n0.5,1.5,2,3\r\n1,4,5,6\r\n\r\n',
        "t;x;y;z\n0,5;1,5;2;3\n1;4;5;6\n",
        "0.5,1.5,2,3\n1,4,5,6\n",
        "0,5;1,5;2;3\n1;4;5;6\n",
        "# time x y z\n5e-1 1.5 2 3\n1 4 5 6\n",
        "A\nTime (ms)\tZ [mm]\tX [mm]\tY [mm]\n500\t3000\t1500\t2000\n1000\t6000\t4000\t5000\n",
        ",time_s,ball_x,ball_y,ball_z,vel_x,note\n0,0.5,1.5,2,3,9,a\n1,1,4,5,6,9,b\n",
        "time,posX,posY,posZ\nms,cm,cm,cm\n500,150,200,300\n1000,400,500,600\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    track = read(tmp_path, text)
    np.testing.assert_allclose(track.times, [0.5, 1])
    np.testing.assert_allclose(track.positions * (track.unit or 1), [[1.5, 2, 3], [4, 5, 6]])


def test_blanks_zeros_and_repeats_are_rows_but_not_measurements(tmp_path):
    track = read(tmp_path, "time,x,y,z\n0,0,0,0\n1,,,\n2,0,0,0\n3,1,1,1\n3,1,1,1\n4,NaN,nan,nan\n")
    assert len(track.times) == 6 and track.measured().times.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y,z\n1,1,1,1\n", "not a table of positions"),
        ("time,x,y,z\n1,1,1,1\n0,1,1,1\n", "Line 3 .* back in time"),
        ("time,x,y,z\n,1,1,1\n", "Line 2 .* no time"),
        ("time,x,y,z\n0,1,high,1\n", "'high'"),
        ("time,x,y,z\n0,1,1e30,1\n", "from the origin"),
        ("time,a1_x,a1_y,b_x,b_y\n0,1,1,1,1\n", "several positions"),
        ("time,x (m),y (m),z (mm)\n0,1,1,1\n", "mixes units"),
    ],
)
def test_bad_tables_are_explained(tmp_path, text, message):
    with pytest.raises(FacewrightError, match=message):
        read(tmp_path, text)
