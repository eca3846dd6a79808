import pytest

from facewright.formats.captured import read_capture


def test_live_link_output_runs_the_name_map_backward(facewright, inputs, tmp_path):
    (tmp_path / "take.csv").write_text("time,tongueOut\n0,0\n0.5,0.75\n")
    (tmp_path / "map.json").write_text('{"version": 1, "map": {"tongueOut": "mouthPucker"}}')
    options = ("--rig", inputs / "rig.npz", "--name-map", "map.json", "--live-link", "live.csv")
    assert facewright("solve", "take.csv", *options, "-o", "out.csv").status == 0
    assert read_capture("live.csv").curves.column("TongueOut") == pytest.approx([0, 0.75])
