"""Teaching as an animator does it, on the sample head and the start of its simulated take."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest

import facewright
from facewright.facial_addon.scene import files, layers, storage
from facewright.facial_addon.scene.live_pose import key_pose, set_pose
from facewright.formats.binding_file import read_binding
from facewright.formats.curves_csv import read_curves
from facewright.formats.trc import write_trc
from facewright.pipeline.cli import main
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.take import sample_take

NAMES = sample_rig().control_names
FUNNEL = NAMES.index("mouthFunnel")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A solved scene, its take, and the same motion as another take."""
    folder, take = tmp_path_factory.mktemp("teaching"), sample_take()
    take = replace(take, positions=take.positions[:360], status=take.status[:360])
    for name in ("first.trc", "second.trc"):
        write_trc(folder / name, take)
    files.new_scene()
    facewright.register()
    try:
        bpy.ops.facewright.open_sample_scene()
        bpy.ops.facewright.import_take(filepath=str(folder / "first.trc"))
        bpy.ops.facewright.solve_take()
        files.save_blend(folder / "solved.blend")
    finally:
        facewright.unregister()
    return folder


@pytest.fixture
def face(folder, operators):
    return files.open_rig(folder / "solved.blend")


@pytest.fixture
def frame(face):
    """The frame at which the jaw is widest, made current."""
    frames = np.arange(1, 140)
    widest = int(frames[layers.read_layered(face, ["jawOpen"], frames).argmax()])
    bpy.context.scene.frame_set(widest)
    return widest


def shown(face, frame):
    """What Blender itself plays."""
    bpy.context.scene.frame_set(frame)
    return np.array([face.data.shape_keys.key_blocks[name].value for name in NAMES])


def drag(face, frame):
    layers.add_edit(face, {"mouthFunnel": 0.3, "jawOpen": -0.1}, frame, (6, 6))


def add_pose(face, frame):
    layers.set_pose_layer(face, "O", {"mouthFunnel": 0.6}, {"mouthFunnel": 0.5})


def take_over(face, frame):
    span = (frame - 2, frame + 2, 4)
    layers.set_pose_layer(face, "O", {"mouthFunnel": 0.8}, {"mouthFunnel": 0.5}, "REPLACE", span)


def slide(face, frame):
    set_pose(face, ["mouthFunnel"], [0.7])


def key(face, frame):
    slide(face, frame)
    key_pose(face, ["mouthFunnel"])


@pytest.mark.parametrize("correct", [drag, add_pose, take_over, slide, key])
def test_the_marked_frame_looks_the_same_after_every_solve(face, frame, operators, correct):
    before = shown(face, frame)
    correct(face, frame)
    wanted = np.array([face.data.shape_keys.key_blocks[name].value for name in NAMES])
    assert wanted[FUNNEL] > before[FUNNEL] + 0.2
    operators.mark_example()
    for solve in (operators.solve_take, operators.solve_take):
        solve()
        np.testing.assert_allclose(shown(face, frame), wanted, atol=2e-3)
    operators.solve_part(region="MOUTH")
    assert shown(face, frame)[FUNNEL] == pytest.approx(wanted[FUNNEL], abs=2e-3)
    for layer in layers.list_layers(face):
        layers.remove_layer(face, layer.name)
    operators.solve_take()
    np.testing.assert_allclose(shown(face, frame), wanted, atol=2e-3)


def test_an_edit_is_doubled_nowhere_and_a_later_one_stays_on_top(face, frame, operators):
    frames = np.arange(frame - 8.0, frame + 9)
    plain = layers.read_layered(face, ["mouthFunnel"], frames)
    drag(face, frame)
    operators.mark_example()
    operators.solve_take()
    assert (layers.read_layered(face, ["mouthFunnel"], frames) - plain).max() < 0.31
    layers.add_edit(face, {"mouthFunnel": 0.2}, frame, (6, 6))
    wanted = shown(face, frame)
    operators.solve_take()
    np.testing.assert_allclose(shown(face, frame), wanted, atol=2e-3)


def test_other_takes_learn_it_and_coming_back_doubles_nothing(face, frame, operators, folder):
    drag(face, frame)
    wanted = shown(face, frame)
    operators.mark_example()
    operators.bind_markers()
    for name in ("second.trc", "first.trc"):
        operators.import_take(filepath=str(folder / name))
        operators.solve_take()
        np.testing.assert_allclose(shown(face, frame), wanted, atol=5e-3)
        assert layers.list_layers(face)[0].muted == (name == "second.trc")


def test_marking_all_finds_drags_and_keys_also_after_a_partial_solve(face, frame, operators):
    with pytest.raises(RuntimeError, match="as the solver left it"):
        operators.mark_example()
    with pytest.raises(RuntimeError, match="no edits"):
        operators.mark_edited_examples()
    drag(face, frame)
    bpy.context.scene.frame_set(keyed := frame + 20 if frame < 100 else frame - 20)
    key(face, keyed)
    operators.solve_part(region="BROWS")
    operators.mark_edited_examples()
    jumped = []
    for index, _ in enumerate(storage.load_examples(face)):
        operators.jump_to_example(index=index)
        jumped.append(bpy.context.scene.frame_current)
    assert jumped == sorted([frame, keyed])


def test_muting_removing_saving_and_importing(face, frame, operators, tmp_path):
    plain = shown(face, frame)
    slide(face, frame)
    operators.mark_example()
    operators.set_example(mute=True, reach=0.5)
    bpy.context.scene.facewright_example.reach *= 4
    operators.solve_take()
    np.testing.assert_allclose(shown(face, frame), plain, atol=1e-4)
    files.save_blend(tmp_path / "taught.blend")
    face = files.open_rig(tmp_path / "taught.blend")
    operators.export_examples(filepath=str(tmp_path / "examples.json"))
    operators.save_binding(filepath=str(tmp_path / "binding.json"))
    with pytest.raises(RuntimeError, match="no example 3"):
        operators.remove_example(index=3)
    for load, name in (
        (operators.import_examples, "examples"),
        (operators.load_binding, "binding"),
    ):
        operators.remove_example(index=0)
        assert not storage.load_examples(face)
        load(filepath=str(tmp_path / f"{name}.json"))
        load(filepath=str(tmp_path / f"{name}.json"))
        assert [(e.muted, e.reach) for e in storage.load_examples(face)] == [(True, 2)]
    operators.remove_example(all=True)
    operators.save_binding(filepath=str(tmp_path / "binding.json"))
    assert json.loads((tmp_path / "binding.json").read_text())["version"] == 1


def test_a_solve_stored_by_the_first_release_can_be_taught(face, frame, operators):
    del storage.stored_record(face)["solved_curves"]
    key(face, frame)
    operators.mark_example()
    assert [list(each.controls) for each in storage.load_examples(face)] == [["mouthFunnel"]]


def test_the_command_line_repeats_what_blender_taught(face, frame, operators, folder, tmp_path):
    drag(face, frame)
    wanted, time = shown(face, frame), np.array([(frame - 1) / bpy.context.scene.render.fps])
    operators.mark_example()
    binding, examples, scene = (tmp_path / name for name in ("b.json", "e.json", "taught.blend"))
    operators.save_binding(filepath=str(binding))
    operators.export_examples(filepath=str(examples))
    files.save_blend(scene)

    def solve(take, *options):
        return main([str(each) for each in ("solve", folder / take, "--rig", scene, *options)])

    for number, options in enumerate((("--binding", binding), ("--examples", examples))):
        out, saved = tmp_path / f"{number}.csv", tmp_path / f"{number}.json"
        assert solve("second.trc", "-o", out, "--save-binding", saved, *options) == 0
        funnel = read_curves(out).resampled(NAMES, time)[0, FUNNEL]
        assert funnel == pytest.approx(wanted[FUNNEL], abs=0.01)
        assert len(json.loads(saved.read_text())["examples"]) == 1
        assert read_binding(saved).names
    assert main(["info", str(examples)]) == 0
    assert solve("first.trc", "-o", tmp_path / "again.blend", "--binding", binding) == 0
    np.testing.assert_allclose(
        shown(files.open_rig(tmp_path / "again.blend"), frame), wanted, atol=5e-3
    )
