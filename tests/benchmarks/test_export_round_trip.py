"""Solve, export, import again and compare, on the sample head."""

import bpy
import numpy as np
import pytest

from facewright.benchmarks.export_round_trip import KINDS, round_trip
from facewright.benchmarks.export_scenes import excerpt, solved_character, solved_sample
from facewright.facial_addon.scene import files
from facewright.facial_addon.scene.fcurves import action_curves
from facewright.formats.takes import read_take
from facewright.sample_scenes.take import sample_take


@pytest.fixture(scope="module", params=["simulated", "real"])
def solved(request, tmp_path_factory):
    if request.param == "real":
        take = read_take(request.getfixturevalue("data") / "markers" / "optitrack_sing.c3d")
        build, take = solved_character, excerpt(take, 21)
    else:
        build, take = solved_sample, excerpt(sample_take(), 90)
    scene = files.new_scene()
    scene.render.fps = 30 if request.param == "real" else 24  # subdividing for 24 would be slow
    names = [mesh.name for mesh in build(scene, take)]
    if request.param == "real":
        curves = action_curves(scene.objects["Skeleton"])
        jaw = curves.find('pose.bones["jaw"].rotation_euler')
        assert np.ptp([point.co.y for point in jaw.keyframe_points]) > 1e-3
    files.save_blend(path := tmp_path_factory.mktemp("solved") / "solved.blend")
    return path, names, take.times


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_matches_the_solve(solved, tmp_path, kind):
    path, names, times = solved
    files.open_rig(path)
    meshes = [bpy.data.objects[name] for name in names]
    result = round_trip(meshes, times, tmp_path / f"out{kind}", stride=13)
    assert result.motion > 2
    assert result.at_samples < 0.05
    assert result.at_frames < 0.05 or kind == ".pc2"  # which holds only the take's samples
    assert result.duration == pytest.approx(times[-1], abs=2e-4)
