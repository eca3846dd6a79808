import json
from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.compression import production_rig
from facewright.benchmarks.morph_normals import degrees, read_fbx, read_gltf
from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.rig_file import read_rig, write_rig
from facewright.pipeline.cli import main

SIDE, COUNT = 14, 24
NAMES = ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight", 'odd "name"', *(f"c{n}" for n in range(8)))


@pytest.fixture(scope="module")
def rig():
    """A dome with bumps for sliders, one of which also goes below zero, and 78 correctives."""
    random = np.random.default_rng(0)
    grid = np.indices((SIDE, SIDE)).reshape(2, -1).T / SIDE * 0.2 - 0.1
    positions = np.column_stack([grid, -3 * np.square(grid).sum(axis=1)])
    first = np.arange(SIDE * SIDE).reshape(SIDE, SIDE)[:-1, :-1].ravel()
    quads = first[:, None] + [0, SIDE, SIDE + 1, 1]
    near = np.square(grid - random.uniform(-0.06, 0.06, (len(NAMES), 1, 2))).sum(axis=2)
    deltas = np.exp(-near / 0.001)[..., None] * random.normal(0, 0.006, (len(NAMES), 1, 3))
    base = FaceRig.linear(Mesh(positions, np.full(len(quads), 4), quads.ravel()), NAMES, deltas)
    base = replace(base, controls=(*base.controls[:-1], replace(base.controls[-1], minimum=-1.0)))
    return production_rig(base, 90, 0.1)


@pytest.fixture(scope="module")
def poses(rig):
    return np.random.default_rng(1).uniform(*rig.limits, (6, len(NAMES))) ** 3


@pytest.fixture
def compress(rig, poses, tmp_path, capfd):
    write_rig(tmp_path / "rig.npz", rig)
    write_curves(tmp_path / "take.csv", ControlCurves(NAMES, np.arange(6) / 24, poses))

    def run(name, *options, source="rig.npz", shapes=COUNT):
        capfd.readouterr()
        arguments = [tmp_path / source, "--shapes", shapes, "-o", tmp_path / name, *options]
        assert main(["compress", *map(str, arguments), "--json"]) == 0
        return tmp_path / name, json.loads(capfd.readouterr().out)

    return run


def weights_from_map(path, sliders):
    """What docs/topics/realtime.md tells an engine to do."""
    content = json.loads(path.with_suffix(".map.json").read_text(encoding="utf-8"))
    assert content["version"] == 1 and [c["name"] for c in content["controls"]] == list(NAMES)

    def ramp(each):
        value = sliders[each["control"]]
        return np.interp(value, each["knots"], each["values"]) if each["knots"] else value

    combine = {"product": np.prod, "minimum": min}
    shapes = [combine[s["combine"]](list(map(ramp, s["ramps"]))) for s in content["shapes"]]
    return {
        target["name"]: sum(
            shapes[s] * g for s, g in zip(target["shapes"], target["gains"], strict=True)
        )
        for target in content["targets"]
    }


def info(path, capfd):
    capfd.readouterr()
    assert main(["info", str(path), "--json"]) == 0
    return json.loads(capfd.readouterr().out)


def test_levels_as_rig_files(compress, rig, poses, capfd):
    path, report = compress("out.npz", shapes=f"200,{COUNT},6")
    exact, fine, coarse = report["levels"]
    assert [level["shapes"] for level in report["levels"]] == [90, COUNT, 6]
    assert exact["worst_mm"] == 0 < fine["worst_mm"] < coarse["worst_mm"]
    assert exact["file_bytes"] > fine["file_bytes"] > coarse["file_bytes"]
    assert np.array_equal(read_rig(path).deltas, rig.deltas)
    assert np.abs(read_rig(fine["output"]).pose(poses) - rig.pose(poses)).max() < 3e-4
    described = info(fine["output"], capfd)
    assert len(described["shapes"]) == COUNT and described["controls"] == list(NAMES)


@pytest.mark.parametrize("source", ["rig.npz", "rig.blend"])
def test_a_blend_keeps_its_sliders(compress, source, rig, poses, tmp_path, capfd, world_vertices):
    import bpy

    assert main(["convert", str(tmp_path / "rig.npz"), str(tmp_path / "rig.blend")]) == 0
    capfd.readouterr()
    path, _ = compress("out.blend", source=source)
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    (face,), (key,), _ = bpy.data.objects, bpy.data.shape_keys, *bpy.data.scenes
    points = np.array([[point.co for point in block.points] for block in key.key_blocks])
    assert (points != points[0]).any(axis=(1, 2)).sum() == COUNT
    for pose in poses:
        for name, value in zip(NAMES, pose, strict=True):
            key.key_blocks[name].value = value
        assert np.abs(world_vertices(face) - rig.pose(pose)).max() < 3e-4
    drivers = [curve.driver for curve in key.animation_data.drivers]
    assert {driver.type for driver in drivers} == {"SUM", "SCRIPTED"}
    assert all(d.is_valid and (d.type == "SUM" or d.is_simple_expression) for d in drivers)

    described = info(path, capfd)
    assert len(described["shapes"]) == COUNT and described["controls"] == list(NAMES)
    for output in ("solved.csv", "solved.blend"):
        solve = ["solve", tmp_path / "take.csv", "--rig", path, "-o", tmp_path / output]
        assert main(list(map(str, solve))) == 0
    assert read_curves(tmp_path / "solved.csv").names == NAMES
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "solved.blend"))
    assert np.abs(world_vertices(bpy.data.objects[0], frame=4) - rig.pose(poses[3])).max() < 3e-4


@pytest.mark.parametrize("name", ["out.glb", "out.gltf", "out.fbx"])
def test_an_engine_plays_the_file_and_its_map(compress, name, rig, poses):
    path, _ = compress(name)
    base, targets, played = (read_fbx if name.endswith("fbx") else read_gltf)(path)
    assert len(targets) == COUNT and not played
    order = np.square(base[0][:, None] - rig.neutral.positions).sum(axis=2).argmin(axis=1)
    for pose in poses:
        weights = weights_from_map(path, pose)
        positions, normals = base + sum(weights[each] * targets[each] for each in targets)
        wanted = replace(rig.neutral, positions=rig.pose(pose))
        assert np.abs(positions - wanted.positions[order]).max() < 3e-4
        true = wanted.vertex_normals[order]
        assert degrees(normals, true).mean() < 0.25 * degrees(base[1], true).mean()


def test_a_take_keeps_its_negative_weights(compress, poses, rig, tmp_path, world_vertices):
    from facewright.facial_addon.scene.files import open_rig

    path, _ = compress("out.glb", "--take", tmp_path / "take.csv")
    (played,) = read_gltf(path)[2]
    wanted = [list(weights_from_map(path, pose).values()) for pose in poses]
    assert played.min() < -0.05 and np.allclose(played, wanted, atol=1e-4)
    face = open_rig(compress("out.fbx", "--take", tmp_path / "take.csv")[0])
    assert np.abs(world_vertices(face, frame=4) - rig.pose(poses[3])).max() < 3e-4


def test_a_level_of_bones(compress, rig, poses, tmp_path, world_vertices):
    import bpy

    assert main(["convert", str(tmp_path / "rig.npz"), str(tmp_path / "rig.blend")]) == 0
    options = "--bones", 12, "--take", tmp_path / "take.csv"
    _, report = compress("out.blend", *options, source="rig.blend")
    level = report["levels"][1]
    assert level["bones"] == 12 and level["streamed_worst_mm"] < level["worst_mm"]
    assert (tmp_path / "out_lod1.fwskin").is_file()
    bpy.ops.wm.open_mainfile(filepath=level["output"])
    (face,) = (each for each in bpy.data.objects if each.type == "MESH")
    played = np.array([world_vertices(face, frame=frame) for frame in range(1, 7)])
    worst = 1000 * np.linalg.norm(played - rig.pose(poses), axis=2).max()
    assert worst == pytest.approx(level["worst_mm"], abs=0.01)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--shapes", "0"], 2, "not a count"),
        (["--shapes", "9", "--max-error", "1"], 2, "not allowed"),
        (["--max-error", "nan"], 2, "not millimeters"),
        (["-o", "out.obj"], 1, "End the name in"),
        (["--bones", "1"], 2, "not a count"),
        (["--bones", "8", "-o", "out.npz"], 1, "Cannot write bones"),
        (["-o", "rig.npz"], 1, "would replace"),
        (["--performance", "absent.csv"], 1, "no file"),
        (["-o", "out.npz", "--take", "take.csv"], 1, "--performance"),
    ],
)
def test_bad_requests(compress, options, status, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    assert main(["compress", "rig.npz", *options]) == status
    assert message in capfd.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2
