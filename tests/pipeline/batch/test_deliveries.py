import errno
import hashlib
import json
import struct
from dataclasses import replace

import bpy
import c3d
import ezc3d
import numpy as np
import pytest

import facewright
from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.animation import write_curves as key_curves
from facewright.facial_addon.scene.export import export_animation
from facewright.formats.c3d import read_c3d, write_c3d
from facewright.formats.curves_csv import write_curves
from facewright.formats.delivery_id import read_id
from facewright.formats.rig_file import read_rig, write_rig
from facewright.pipeline.batch.deliveries import Origin, deliver, delivery_id

ORIGIN = Origin("sc01", {"/shoot/sc01.c3d": "a" * 64, "/rig.npz": "b" * 64}, {"solve": {"x": 1}})
CURVES = ControlCurves(("a", "b"), np.arange(5) / 24, np.linspace([0, 1], [1, 0], 5))


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_csv_is_unchanged_and_its_sidecar_says_what_made_it(tmp_path):
    write_curves(tmp_path / "plain.csv", CURVES)
    out = tmp_path / "out"
    delivery = deliver(out / "sc01.csv", lambda path: write_curves(path, CURVES), ORIGIN)
    plain = (tmp_path / "plain.csv").read_bytes()
    assert delivery.files == (out / "sc01.csv", out / "sc01.csv.json")
    assert set(out.iterdir()) == set(delivery.files)
    assert (out / "sc01.csv").read_bytes() == plain
    assert json.loads((out / "sc01.csv.json").read_text()) == {
        "format": "facewright-delivery",
        "version": 1,
        "id": delivery.id,
        "id_embedded": False,
        "facewright": facewright.__version__,
        "take": "sc01",
        "files": {"sc01.csv": hashlib.sha256(plain).hexdigest()},
        "inputs": ORIGIN.inputs,
        "settings": ORIGIN.settings,
    }


def test_the_id_follows_content_and_settings_but_not_where_the_inputs_are():
    moved = replace(ORIGIN, inputs={f"/mnt{path}": sha for path, sha in ORIGIN.inputs.items()})
    assert delivery_id("a.glb", moved) == delivery_id("a.glb", ORIGIN)
    others = [
        delivery_id("a.glb", ORIGIN),
        delivery_id("a.fbx", ORIGIN),
        delivery_id("a.glb", replace(ORIGIN, settings={"solve": {"x": 2}})),
        delivery_id("a.glb", replace(ORIGIN, inputs=ORIGIN.inputs | {"/rig.npz": "c" * 64})),
    ]
    assert len(set(others)) == len(others)


def test_a_full_disk_leaves_the_last_delivery_as_it_was(tmp_path):
    deliver(tmp_path / "sc01.csv", lambda path: write_curves(path, CURVES), ORIGIN)
    before = listing(tmp_path)

    def fill_disk(path):
        path.write_text("time,a\n0,")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(FacewrightError, match=r"sc01\.csv.*No space left"):
        deliver(tmp_path / "sc01.csv", fill_disk, ORIGIN)
    assert listing(tmp_path) == before


@pytest.mark.parametrize("kind", ["glb", "gltf", "fbx", "abc", "npz", "c3d"])
def test_a_file_that_is_not_what_its_name_says_is_refused(tmp_path, kind):
    with pytest.raises(FacewrightError):
        deliver(tmp_path / f"a.{kind}", lambda path: path.write_text("not that"), ORIGIN)
    assert not listing(tmp_path)


def test_a_rig_file_carries_the_id(tmp_path, rig):
    delivery = deliver(tmp_path / "a.npz", lambda path: write_rig(path, rig), ORIGIN)
    assert read_id(tmp_path / "a.npz") == delivery.id
    np.testing.assert_allclose(read_rig(tmp_path / "a.npz").deltas, rig.deltas)


@pytest.mark.filterwarnings("ignore:No analog data")
def test_other_c3d_readers_find_the_id_and_the_same_frames(tmp_path, take):
    plain, path = tmp_path / "plain.c3d", tmp_path / "a.c3d"
    write_c3d(plain, take)
    delivery = deliver(path, lambda staged: write_c3d(staged, take), ORIGIN)
    assert (read_id(plain), read_id(path)) == (None, delivery.id)
    np.testing.assert_array_equal(read_c3d(path).positions, read_c3d(plain).positions)
    stamped = ezc3d.c3d(str(path))
    assert stamped["parameters"]["FACEWRIGHT"]["ID"]["value"] == [delivery.id]
    points = ezc3d.c3d(str(plain))["data"]["points"]
    np.testing.assert_array_equal(stamped["data"]["points"], points)
    with path.open("rb") as file:
        reader = c3d.Reader(file)
        assert reader.get("FACEWRIGHT:ID").string_value == delivery.id
        assert reader.get("POINT:DATA_START").uint16_value == reader.header.data_block


def glb_id(path):
    content = path.read_bytes()
    total, length = struct.unpack_from("<II", content, 8)
    assert total == len(content) and length % 4 == 0
    return json.loads(content[20 : 20 + length])["asset"]["extras"]["facewright_id"]


def fbx_id(path):
    from io_scene_fbx.parse_fbx import parse

    node = parse(str(path))[0]
    for name in (b"FBXHeaderExtension", b"SceneInfo", b"MetaData", b"Comment"):
        node = next(each for each in node.elems if each.id == name)
    return node.props[0].decode().strip().removeprefix("facewright_id=")


def usd_id(path):
    from pxr import Sdf

    layer = Sdf.Layer.OpenAsAnonymous(str(path))
    return layer.customLayerData["facewright_id"]


def alembic_id(path):
    """Blender shows no archive metadata, so this checks only that it joins the writer's own."""
    tail = path.read_bytes()[-600:].decode("latin-1")
    assert "_ai_Application=Blender" in tail
    return tail.rpartition(";facewright_id=")[2][:36]


def gltf_id(path):
    return json.loads(path.read_text())["asset"]["extras"]["facewright_id"]


SCENES = {
    "glb": (glb_id, "import_scene.gltf"),
    "gltf": (gltf_id, "import_scene.gltf"),
    "fbx": (fbx_id, "import_scene.fbx"),
    "usda": (usd_id, "wm.usd_import"),
    "usdc": (usd_id, "wm.usd_import"),
    "abc": (alembic_id, "wm.alembic_import"),
}


@pytest.mark.parametrize("kind", SCENES)
def test_a_scene_carries_the_id_and_plays_as_before(
    tmp_path, empty_scene, toy_face, world_vertices, kind
):
    face = toy_face(CURVES.names)
    key_curves(face, CURVES, name="take", start_frame=1)
    plain, path = tmp_path / f"plain.{kind}", tmp_path / f"a.{kind}"
    export_animation(empty_scene, face, plain)
    delivery = deliver(path, lambda staged: export_animation(empty_scene, face, staged), ORIGIN)
    their_id, importer = SCENES[kind]
    assert their_id(path) == read_id(path) == delivery.id
    assert read_id(plain) is None
    sidecar = json.loads(delivery.files[-1].read_text())
    assert sidecar["id_embedded"] and [*sidecar["files"]] == [f.name for f in delivery.files[:-1]]

    def played(file):
        scene = files.new_scene()
        group, name = importer.split(".")
        getattr(getattr(bpy.ops, group), name)(filepath=str(file))
        meshes = [each for each in scene.objects if each.type == "MESH"]
        return np.array([world_vertices(*meshes, frame=frame) for frame in (1, 3)])

    stamped = played(path)
    assert np.abs(stamped[0] - stamped[1]).max() > 0.01
    np.testing.assert_array_equal(stamped, played(plain))


def test_a_blend_carries_the_id_even_if_its_writer_opens_another_file(tmp_path, empty_scene):
    def write(path):
        files.new_scene()
        files.save_blend(path)

    delivery = deliver(tmp_path / "a.blend", write, ORIGIN)
    files.save_blend(tmp_path / "later.blend")
    assert files.open_scene(tmp_path / "a.blend")["facewright_id"] == delivery.id
    assert "facewright_id" not in files.open_scene(tmp_path / "later.blend")
