import json

import bpy
import cv2
import numpy as np
import pytest

from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.rig_builder import build_face, build_mesh
from facewright.facial_addon.scene.wrinkle_images import read_tiles
from facewright.facial_addon.scene.wrinkle_material import wired
from facewright.facial_addon.scene.wrinkle_record import baked_maps
from facewright.formats.curves_csv import write_curves
from facewright.tests.wrinkle_fixtures import SQUEEZE, dome, linked


@pytest.fixture
def scene_file(tmp_path):
    files.new_scene()
    mesh = dome(17)
    build_face(FaceRig.linear(mesh, ["a"], mesh.positions[None] * (SQUEEZE - 1)), "Head")
    linked("Sculpt", build_mesh(dome(100, scale=SQUEEZE, ripple=0.008), "Sculpt"))
    files.save_blend(tmp_path / "head.blend")
    return tmp_path / "head.blend"


def baked(path):
    head = files.open_scene(path).objects["Head"]
    assert wired(head)
    [(_, pixels)] = read_tiles(baked_maps(head)["compression_normal"])
    return pixels


def test_maps_are_baked_then_kept_and_exported(facewright, scene_file, tmp_path):
    first = facewright("wrinkles", scene_file, "-o", "plain.blend", "--size", 64)
    assert first.status == 0 and "Creases need scans" in first.err
    done = facewright(
        "wrinkles", "plain.blend", "-o", "fine.blend", "--dense", "Sculpt", "--size", 128
    )
    assert "Baked from 1 dense scan" in done.out and "Creases" not in done.err
    kept = facewright("wrinkles", "fine.blend", "-o", "hero.json", "--directx", "--json").json

    plain, fine = baked("plain.blend"), baked("fine.blend")
    assert (len(plain), len(fine)) == (64, 128)
    assert np.ptp(fine[40:90, 40:90, 0]) > 0.1 > np.ptp(plain[20:45, 20:45, 0])

    assert (kept["head"], kept["baked"]) == ("Head", False)
    described = json.loads((tmp_path / "hero.json").read_text())
    assert described["green"] == "DirectX" and list(described["controls"]) == ["a"]
    image = bpy.data.images.load(str(tmp_path / described["maps"]["compression_normal"]))
    assert tuple(image.size) == (128, 128)


@pytest.mark.parametrize(("name", "frames"), [("short.glb", 5), ("long.glb", 260), ("a.fbx", 5)])
def test_the_masks_span_an_imported_animation(facewright, scene_file, tmp_path, name, frames):
    times, values = np.arange(frames) / 24, np.zeros((frames, 1))
    values[-1] = 1
    write_curves("take.csv", ControlCurves(("a",), times, values))
    assert facewright("solve", "take.csv", "--rig", scene_file, "-o", name).status == 0
    options = "--size", 64, "--animation", "--mask-size", 16
    assert facewright("wrinkles", name, "-o", "hero.json", *options).status == 0

    masks = json.loads((tmp_path / "hero.json").read_text())["animation"]["masks"]
    assert len(masks) == frames
    before, last = (cv2.imread(str(tmp_path / mask))[..., 2].max() for mask in masks[-2:])
    assert before == 0 and last > 50


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("-o head.blend", 1, "would replace"),
        ("-o out.glb", 1, ".blend or .json"),
        ("-o out.blend --exr", 2, "ends in .json"),
        ("-o out.blend --dense sculpt", 1, "Sculpt"),
        ("-o out.blend --dense Head", 1, "the head itself"),
        ("-o out.blend --object Sculpt", 1, "no scans or shape keys"),
    ],
)
def test_bad_input_is_named(facewright, scene_file, tmp_path, options, status, words):
    outcome = facewright("wrinkles", scene_file, *options.split())
    assert outcome.status == status and words in outcome.err
    assert not list(tmp_path.glob("out*"))
