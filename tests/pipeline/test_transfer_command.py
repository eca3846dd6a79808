import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.formats.mesh_file import TO_Z_UP
from facewright.formats.obj import read_obj, write_obj
from facewright.formats.pc2 import read_pc2, write_pc2
from facewright.formats.rig_file import read_rig, write_rig
from facewright.pipeline.cli import main
from facewright.pipeline.rigs import open_rig
from facewright.sample_scenes.other_head import stout_head
from facewright.tests.transfer_fixtures import pose_of, small_rig

RIG = small_rig()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A rig, and a bare head in centimeters with a material."""
    folder, head = tmp_path_factory.mktemp("transfer"), stout_head()
    write_rig(folder / "rig.npz", RIG)
    write_obj(folder / "head.obj", replace(head, positions=100 * head.positions @ TO_Z_UP["Y"]))
    text = (folder / "head.obj").read_text().replace("\nf ", "\nusemtl Clay\nf ", 1)
    (folder / "head.obj").write_text(f"mtllib head.mtl\n{text}")
    (folder / "head.mtl").write_text("newmtl Clay\nKd 1 0 0\n")
    return folder


def transfer(files, out, *options, to="head.obj"):
    given = ("--rig", files / "rig.npz", "--to", files / to, "-o", out, "--method", "deltas")
    return main(["transfer", *map(str, (*given, *options))])


def test_a_folder_and_a_cache_are_in_the_mesh_files_space(files, tmp_path, capsys):
    frames = RIG.pose(np.array([pose_of(RIG), pose_of(RIG, jawOpen=1)]))
    write_pc2(tmp_path / "in.pc2", [frames], *frames.shape[:2], start_frame=10)
    take = ("--take", tmp_path / "in.pc2", "--take-out", tmp_path / "out.pc2")
    assert transfer(files, tmp_path / "rig", "--json", *take) == 0
    assert json.loads(capsys.readouterr().out)["correspondence"] == "order"

    given, neutral = read_obj(files / "head.obj"), read_obj(tmp_path / "rig/neutral.obj")
    np.testing.assert_array_equal(neutral.positions, given.positions)
    library = (tmp_path / "rig/neutral.obj").read_text().splitlines()[0].removeprefix("mtllib ")
    assert (tmp_path / "rig" / library).samefile(files / "head.mtl")
    jaw = read_obj(tmp_path / "rig/jawOpen.obj")
    np.testing.assert_array_equal(jaw.corner_vertices, given.corner_vertices)
    assert -8 < (jaw.positions - given.positions)[:, 1].min() < -1
    cache = read_pc2(tmp_path / "out.pc2")
    assert cache.start_frame == 10
    np.testing.assert_allclose(cache.positions, [given.positions, jaw.positions], atol=0.02)
    assert set(open_rig(tmp_path / "rig").rig.control_names) == set(RIG.control_names)


def test_a_blend_keeps_the_material_and_is_the_same_rig(files, tmp_path):
    bpy = pytest.importorskip("bpy")
    assert transfer(files, tmp_path / "new.npz") == transfer(files, tmp_path / "new.blend") == 0
    wanted, opened = read_rig(tmp_path / "new.npz"), open_rig(tmp_path / "new.blend")
    assert [each.name for each in opened.face.data.materials] == ["Clay"]
    np.testing.assert_allclose(opened.rig.neutral.corner_uvs, RIG.neutral.corner_uvs, atol=1e-6)
    pose = pose_of(RIG, jawOpen=0.5, mouthSmileLeft=0.7, eyeBlinkLeft=0.4)
    np.testing.assert_allclose(opened.rig.pose(pose), wanted.pose(pose), atol=1e-6)

    opened.face.shape_key_clear()
    bpy.ops.mesh.primitive_plane_add(size=5)
    bpy.ops.wm.save_as_mainfile(filepath=str(files / "bare.blend"))
    assert transfer(files, tmp_path / "new.glb", to="bare.blend") == 0
    back = open_rig(tmp_path / "new.glb", table_file=tmp_path / "new.rig_table.json")
    assert back.rig.control_names == RIG.control_names
    assert back.face.data.materials[0].name == "Clay"


@pytest.mark.parametrize(
    ("out", "to", "marks", "message"),
    [
        ("new.abc", "head.obj", None, "Give a folder"),
        ("new.npz", "head.mtl", None, "not a head's mesh"),
        ("", "head.obj", None, "own input"),
        ("new.npz", "head.obj", {"target": {"Chinn": 3}}, "no landmark 'Chinn'"),
        ("new.npz", "head.obj", {"target": {"Chin": 10**6}}, "a vertex from 0 to"),
        ("new.npz", "head.obj", {"version": 2}, "Update Facewright"),
    ],
)
def test_bad_input_is_refused(files, tmp_path, capsys, out, to, marks, message):
    (tmp_path / "marks.json").write_text(json.dumps(marks))
    options = ("--landmarks", tmp_path / "marks.json") if marks else ()
    assert transfer(files, files / out, *options, to=to) == 1
    assert message in capsys.readouterr().err
    assert not list(files.glob("new*"))
