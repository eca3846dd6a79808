"""Captured curves, marker tables, mesh sequences and the extra outputs, from the command line."""

import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facewright.core.markers.take import MarkerTake
from facewright.core.rig.face_rig import Control
from facewright.core.rig.table import Combination, Input, RigTable
from facewright.formats.captured import read_capture
from facewright.formats.curves_csv import read_curves
from facewright.formats.pc2 import read_pc2
from facewright.formats.rig_file import read_rig
from facewright.formats.rig_table import write_rig_table
from facewright.formats.takes import read_take, write_take


def write_obj(path, mesh, positions):
    """In centimeters with Y up, as other programs write them."""
    path.parent.mkdir(exist_ok=True)
    lines = [f"v {x:.5f} {z:.5f} {-y:.5f}" for x, y, z in 100 * positions]
    lines += [f"f {a} {b} {c}" for a, b, c in mesh.triangles + 1]
    path.write_text("\n".join(lines))


@pytest.fixture
def ramp(tmp_path):
    rows = (f"10:00:00:{frame:02d}.000,2,{frame / 29:.4f},0.25,0.1" for frame in range(30))
    path = tmp_path / "ramp.csv"
    path.write_text("\n".join(["Timecode,BlendShapeCount,MouthLeft,JawOpen,HeadYaw", *rows]))
    return path


def test_captured_curves_solve_with_gain_mirror_and_frames(facewright, inputs, ramp, rig):
    solve = ("solve", ramp, "--rig", inputs / "rig.npz", "-o", "out.csv")
    assert facewright(*solve, "--json").json["method"] == "names"
    plain = read_curves("out.csv")
    assert plain.names == rig.control_names
    np.testing.assert_allclose(plain.column("mouthLeft"), np.linspace(0, 1, 30), atol=1e-3)

    options = "--mirror --gain jawOpen=2 --frames 10:19 --head-motion head.csv"
    assert "Retargeted 10 samples" in facewright(*solve, *options.split()).out
    changed = read_curves("out.csv")
    np.testing.assert_allclose(changed.column("mouthRight"), plain.column("mouthLeft")[10:20])
    np.testing.assert_allclose(changed.column("jawOpen"), 0.5)
    assert len(Path("head.csv").read_text().splitlines()) == 11


def test_an_option_that_the_take_has_no_use_for_is_refused(facewright, inputs, ramp):
    for take, option in ((ramp, "--cleaned=c.trc"), (inputs / "take.c3d", "--mirror")):
        outcome = facewright("solve", take, "--rig", inputs / "rig.npz", "-o", "out.csv", option)
        assert outcome.status == 1
        assert f"{option.split('=')[0]} has no use" in outcome.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("file", ["livelink_range_of_motion.csv", "audio2face.json"])
def test_real_captures_are_described_converted_and_solved(facewright, inputs, data, file):
    source = data / "curves" / file
    info = facewright("info", source, "--json").json
    assert info["kind"] == "curves"
    assert facewright("convert", source, "plain.csv").status == 0
    assert facewright("convert", source, "live.csv", "--live-link").status == 0
    assert facewright("solve", source, "--rig", inputs / "rig.npz", "-o", "out.csv").status == 0
    for path in ("plain.csv", "live.csv", "out.csv"):
        curves = read_capture(path).curves
        assert len(curves.times) == info["frames"]
        assert curves.duration == pytest.approx(info["duration"], abs=0.01)
    assert read_curves("out.csv").column("jawOpen").max() > 0.2


def test_a_marker_table_converts_and_solves(facewright, solved, take):
    header = ",".join(f"{name}_{axis}" for name in take.names for axis in "xyz")
    cells = 1000 * take.positions.reshape(take.frame_count, -1)
    np.savetxt("table.csv", cells, "%.4f", ",", header=header, comments="")
    assert facewright("info", "table.csv", "--json").json["markers"] == list(take.names)
    assert facewright("convert", "table.csv", "table.trc", "--rate", 60).status == 0
    np.testing.assert_allclose(read_take("table.trc").positions, take.positions, atol=1e-6)
    options = ("--rate", 60, "--binding", solved / "binding.json", "-o", "out.csv")
    assert facewright("solve", "table.csv", "--rig", solved / "rig.npz", *options).status == 0
    expected = read_curves(solved / "solved.csv").values
    assert np.abs(read_curves("out.csv").values - expected).max() < 0.03


def test_only_a_solve_needs_a_choice_of_subject(facewright, solved, take):
    names = [f"{subject}:{name}" for subject in ("Ann", "Bo") for name in take.names]
    both = np.concatenate([take.positions[::-1] + 1, take.positions], axis=1)
    write_take("both.c3d", MarkerTake.measured(names, both, take.rate))
    assert facewright("info", "both.c3d", "--json").json["subjects"] == ["Ann", "Bo"]
    assert facewright("convert", "both.c3d", "both.trc").status == 0
    solve = ("solve", "both.c3d", "--rig", solved / "rig.npz", "-o", "out.csv")
    assert "Choose Ann or Bo with --subject" in facewright(*solve).err
    assert facewright(*solve, "--subject", "Bo", "--binding", solved / "binding.json").status == 0
    expected = read_curves(solved / "solved.csv").column("jawOpen")
    np.testing.assert_allclose(read_curves("out.csv").column("jawOpen"), expected, atol=0.01)


def test_cleaned_markers_and_live_link_are_written_too(facewright, solved, take):
    options = ["-o", "out.csv", "--cleaned", "clean.trc", "--live-link", "live.csv"]
    solve = ("solve", solved / "take.c3d", "--rig", solved / "rig.npz")
    assert facewright(*solve, "--binding", solved / "binding.json", *options).status == 0
    cleaned, curves = read_take("clean.trc"), read_curves("out.csv")
    assert (cleaned.names, cleaned.missing_share) == (take.names, 0)
    assert np.ptp(cleaned.positions[:, take.names.index("NoseBridge")], axis=0).max() < 0.003
    live = read_capture("live.csv").curves
    jaw = live.values[:, [name.lower() for name in live.names].index("jawopen")]
    np.testing.assert_allclose(jaw, curves.column("jawOpen"), atol=1e-3)
    assert live.duration == pytest.approx(curves.duration, abs=1e-3)


@pytest.fixture
def obj_rig(tmp_path, rig):
    """A folder of OBJs with two sliders and their combination."""
    mesh, folder = rig.neutral, tmp_path / "objs"
    write_obj(folder / "neutral.obj", mesh, mesh.positions)
    for name, shape in (("jawOpen",) * 2, ("mouthLeft",) * 2, ("fix", "cheekPuff")):
        write_obj(
            folder / f"{name}.obj", mesh, mesh.positions + rig.deltas[rig.shape_names.index(shape)]
        )
    fix = Combination("fix", (Input("jawOpen"), Input("mouthLeft")))
    write_rig_table(
        tmp_path / "table.json", RigTable((Control("jawOpen"), Control("mouthLeft")), (), (fix,))
    )
    return folder


def test_a_point_cache_is_in_the_neutral_files_axes_and_unit(
    facewright, obj_rig, ramp, rig, without_bpy
):
    assert (
        facewright(
            "solve", ramp, "--rig", obj_rig, "--rig-table", "table.json", "-o", "out.pc2"
        ).status
        == 0
    )
    jaw, mouth, fix = (
        rig.deltas[rig.shape_names.index(n)] for n in ("jawOpen", "mouthLeft", "cheekPuff")
    )
    x, y, z = 100 * (rig.neutral.positions + 0.25 * jaw + mouth + 0.25 * fix).T
    cache = read_pc2("out.pc2").positions
    assert len(cache) == 30
    np.testing.assert_allclose(cache[-1], np.column_stack([x, z, -y]), atol=1e-3)
    assert facewright("convert", obj_rig, "rig.npz", "--rig-table", "table.json").status == 0
    assert read_rig("rig.npz").control_names == ("jawOpen", "mouthLeft")


def test_numbered_objs_are_a_take(facewright, inputs, rig, tmp_path):
    jaw = np.array([0, 0, 0.2, 0.5, 0.8, 0.8])
    for frame, value in enumerate(jaw):
        pose = rig.pose(value * (np.array(rig.control_names) == "jawOpen"))
        write_obj(tmp_path / "frames" / f"face_{frame + 8}.obj", rig.neutral, pose)
    assert (
        facewright(
            "solve", "frames", "--rig", inputs / "rig.npz", "--rate", 10, "-o", "out.csv"
        ).status
        == 0
    )
    curves = read_curves("out.csv")
    np.testing.assert_allclose(curves.column("jawOpen"), jaw, atol=0.02)
    assert curves.duration == pytest.approx(0.5)


def test_a_solve_goes_straight_to_gltf(python, inputs, ramp):
    outcome = python(
        "-m", "facewright", "solve", ramp, "--rig", inputs / "rig.npz", "-o", "out.glb"
    )
    assert outcome.status == 0, outcome.err
    assert b'"path":"weights"' in (ramp.parent / "out.glb").read_bytes()


def test_sync_reports_the_offset_across_midnight(facewright, take):
    write_take("take.c3d", replace(take, start_timecode=86399.0))
    with wave.open("sound.wav", "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    hints = ["--media-timecode", "00:00:01:05", "--timecode-rate", "25", "--json"]
    assert facewright("sync", "take.c3d", "sound.wav", *hints).json["offset"] == pytest.approx(2.2)
    assert facewright("sync", "take.c3d", "sound.wav").status == 1
