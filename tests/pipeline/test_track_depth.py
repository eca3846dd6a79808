import cv2
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.progress import finish
from facewright.core.rig.face_rig import FaceRig
from facewright.formats.constraints_csv import read_constraints
from facewright.formats.footage import open_footage
from facewright.formats.takes import read_take
from facewright.pipeline.track_depth import chunk_steps, skin_shoot_steps
from facewright.pipeline.track_job import (
    TrackOptions,
    join_tracked,
    read_chunk,
    track_steps,
    write_chunk,
)
from facewright.tests.markerless_fixtures import SHOOT, errors_mm, registered


def test_bare_skin_becomes_a_take_a_film_and_a_picture(facewright):
    inputs = (*SHOOT.films(), "--markerless", "--cameras", SHOOT.camera_file())
    outputs = ("-o", "take.c3d", "--overlay", "check.mp4", "--depth-picture", "depth.png")
    report = facewright("track", *inputs, *outputs, "--json").json
    take = read_take("take.c3d")
    assert (report["neutral_frame"], take.frame_count, len(take.names)) == (0, 7, 160)
    still = errors_mm(take.positions[[0] * 7]).mean()
    assert errors_mm(take.positions).mean() < min(0.7, still / 2)
    assert open_footage("check.mp4").frame_count == 7
    assert cv2.imread("depth.png").std() > 20


def test_chunks_start_anywhere_and_join(tmp_path):
    for name, frames in (("a.npz", range(3, 4)), ("b.npz", range(4, 99))):
        write_chunk(tmp_path / name, finish(chunk_steps(registered(), frames)))
    joined = join_tracked([read_chunk(tmp_path / name) for name in ("b.npz", "a.npz")])
    assert joined.first_frame == 3
    assert errors_mm(joined.take.positions, np.s_[3:]).mean() < 0.8


def test_a_cube_gives_way_to_the_sample_head():
    quads = [0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3]
    box = Mesh(np.indices((2, 2, 2)).reshape(3, -1).T - 0.5, np.full(6, 4), np.array(quads))
    cube = FaceRig.linear(box, ["dent"], np.random.default_rng(0).normal(0, 0.1, (1, 8, 3)))
    options = TrackOptions("depth", cameras=str(SHOOT.camera_file()))
    skin = finish(skin_shoot_steps(SHOOT.films(), options, cube))
    assert "does not fit the actor's face" in skin.shoot.warnings[0]
    assert skin.neutral.registration.misfit < 0.0005


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--markerless"], "their --cameras"),
        (["--neutral-frame", "3"], "need --markerless"),
        (["--markerless", "--dots", "auto"], "do not go with"),
    ],
)
def test_options_that_conflict_are_explained(facewright, options, message):
    outcome = facewright("track", "a.mp4", "b.mp4", "-o", "take.c3d", *options)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"neutral": 1}, "'neutral_frame'"), ({"neutral_frame": 9}, "no frame 9")],
)
def test_bad_settings_are_refused(settings, message):
    options = TrackOptions("depth", cameras=str(SHOOT.camera_file()), settings=settings)
    with pytest.raises(FacewrightError, match=message):
        finish(track_steps(SHOOT.films(), options))


def test_constraints_read_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "pins.csv"
    path.write_bytes(
        "\ufeffMarker,Frame,Camera,X,Y,Note\r\n7,3,left,1.5,2,lip\r\n,,,,,\r\n".encode()
    )
    assert read_constraints(path) == [(3, "7", "left", 1.5, 2.0)]
    path.write_text("frame;marker;camera;x;y\n3;7 ;left;1,5;2\n")
    assert read_constraints(path) == [(3, "7", "left", 1.5, 2.0)]
    path.write_text("frame,marker,camera,x,y\n1,7,left,2\n")
    with pytest.raises(FacewrightError, match="Line 2"):
        read_constraints(path)
