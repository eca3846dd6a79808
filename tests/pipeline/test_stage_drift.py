from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.drift_cases import drifted, noisy_track
from facewright.formats.bvh import BvhStyle, read_bvh, write_bvh
from facewright.formats.position_table import write_position_table
from facewright.pipeline.cli import main
from facewright.tests.walker_fixtures import walker

WALK = walker(3)


@pytest.mark.parametrize("unit", [1.0, 0.0254])
def test_a_bvh_is_corrected_by_a_track_in_meters_or_in_its_own_unit(tmp_path, unit):
    take, track, out = (str(tmp_path / name) for name in ("a.bvh", "t.csv", "out.bvh"))
    write_bvh(take, drifted(WALK, "growing"), BvhStyle(0.0254))
    seen = noisy_track(WALK)
    write_position_table(track, replace(seen, positions=seen.positions / unit))
    assert main(["stage", "drift", take, "--track", track, "-o", out]) == 0
    assert np.linalg.norm(read_bvh(out).motion.root - WALK.root, axis=1).mean() < 0.03
    assert main(["stage", "drift", take, "--track", track, "-o", take]) == 1


def test_performers_are_merged_into_a_folder_or_a_scene(tmp_path):
    write_bvh(tmp_path / "a.bvh", WALK)
    write_bvh(tmp_path / "b.bvh", walker(3, 30), BvhStyle(0.0254))
    command = ["stage", "merge", str(tmp_path / "a.bvh"), str(tmp_path / "b.bvh")]
    command += ["--mark", "-2", "0", "90", "--mark", "2", "1", "-90", "-o"]
    assert main([*command, str(tmp_path)]) == 1  # it would replace the takes
    assert main([*command, str(tmp_path / "set")]) == 0
    root = read_bvh(tmp_path / "set" / "b.bvh").motion.root
    np.testing.assert_allclose(root[30], [1, 1, 0.95], atol=1e-4)

    bpy = pytest.importorskip("bpy")
    assert main([*command, str(tmp_path / "set.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "set.blend"))
    bpy.context.scene.frame_set(61)
    for name, place in (("a", [-1, 0, 0.95]), ("b", [1, 1, 0.95])):
        body = bpy.data.objects[name]
        np.testing.assert_allclose(body.matrix_world @ body.pose.bones[0].head, place, atol=1e-3)
