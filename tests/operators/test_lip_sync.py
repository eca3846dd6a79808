import bpy
import numpy as np
import pytest
import soundfile

import facewright
from facewright.core.rig.curves import ControlCurves
from facewright.core.speech.mouth import find_mouth
from facewright.facial_addon.scene import layers, media_strips
from facewright.facial_addon.scene.animation import write_curves
from facewright.facial_addon.scene.controls import control_names
from facewright.facial_addon.scene.live_pose import read_pose, set_pose
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_cache import cached_rig
from facewright.facial_addon.scene.speech_record import stored_lines, stored_visemes
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import slider_at

LABELS = ["sil", "aa", "m", "aa", "s", "uw", "p", "aa", "sil"]
STEP = 0.26  # seconds, so phones start between frames


@pytest.fixture
def face(operators):
    return build_face(sample_rig(), "Head")


@pytest.fixture
def line(tmp_path):
    rows = (f"{n * STEP:.2f} {(n + 1) * STEP:.2f} {label}\n" for n, label in enumerate(LABELS))
    (tmp_path / "hello.lab").write_text("".join(rows))
    soundfile.write(tmp_path / "hello.wav", 0.2 * np.sin(np.arange(38_400) / 9), 16_000)
    return str(tmp_path / "hello.lab")


def middle(phone, start=1):
    return round(start + (phone + 0.5) * STEP * 24)


def markers():
    return sorted(bpy.context.scene.timeline_markers, key=lambda marker: marker.frame)


def strips():
    return media_strips.sound_strips(bpy.context.scene)


def phones(face):
    return [phone for phone in stored_lines(face)[0].phones if phone.name != "SIL"]


def add_take(face):
    names = ("browInnerUp", "jawOpen", "mouthSmileLeft", "mouthSmileRight")
    values = np.tile([0.7, 0.9, 0.5, 0.5], (200, 1))
    write_curves(face, ControlCurves(names, np.arange(200) / 24, values), name="Take")


def test_speech_takes_over_the_mouth_of_a_take_and_plays_without_us(
    operators, face, line, tmp_path
):
    add_take(face)
    operators.lip_sync(filepath=line, frame=20)
    assert [each.name for each in layers.list_layers(face)] == ["Lip Sync: hello"]
    assert [marker.name for marker in markers()] == [each.upper() for each in LABELS[1:]]
    assert media_strips.sound_start(bpy.context.scene, *strips()) == 20
    rig = cached_rig(face)
    bpy.context.scene.frame_set(middle(2, 20))
    assert find_mouth(rig).lips.gap(read_pose(face, rig.control_names)[None])[0] < 1

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    facewright.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
        face = bpy.data.objects["Head"]
        assert (
            slider_at(face, "jawOpen", middle(3, 20))
            > slider_at(face, "jawOpen", middle(2, 20)) + 0.15
        )
        assert slider_at(face, "browInnerUp", middle(2, 20)) == pytest.approx(0.7)
        assert [slider_at(face, "jawOpen", at) for at in (5, 120)] == pytest.approx([0.9, 0.9])
    finally:
        facewright.register()
    markers()[1].name = "F"
    operators.update_lip_sync()
    assert phones(face)[1].name == "F"


def test_markers_are_moved_renamed_deleted_and_added(operators, face, line):
    scene = bpy.context.scene
    scene.timeline_markers.new("B", frame=30)  # the user's own
    operators.lip_sync(filepath=line)
    before, open_jaw = phones(face), slider_at(face, "jawOpen", middle(3))
    operators.update_lip_sync()
    assert np.array([p[1:] for p in phones(face)]) == pytest.approx(
        np.array([p[1:] for p in before]), abs=1e-6
    )

    first, _, third, hiss, *_ = markers()
    first.frame, third.name = 4, "b"
    scene.timeline_markers.remove(hiss)
    scene.timeline_markers.new("f", frame=49)
    operators.update_lip_sync()
    assert [phone.name for phone in phones(face)] == ["AA", "M", "B", "UW", "P", "AA", "F"]
    assert phones(face)[0].start == pytest.approx(3 / 24)
    assert phones(face)[2].end == pytest.approx(5 * STEP)
    assert slider_at(face, "jawOpen", middle(3)) < open_jaw - 0.15

    markers()[0].name = "oops"
    with pytest.raises(RuntimeError, match="'oops' at frame 4 is not a phone"):
        operators.update_lip_sync()
    operators.remove_lip_sync()
    assert [marker.name for marker in markers()] == ["B"]
    assert not (strips() or layers.list_layers(face) or stored_lines(face))


@pytest.mark.parametrize("how", ["strip", "strip and markers", "operator"])
def test_a_line_moves_as_one(operators, face, line, how):
    operators.lip_sync(filepath=line)
    frames, jaw = [marker.frame for marker in markers()], slider_at(face, "jawOpen", middle(3))
    if how == "operator":
        operators.update_lip_sync(frame=101)
    else:
        media_strips.move_sound(*strips(), 100)
        for marker in markers() if "markers" in how else ():
            marker.frame += 100
        operators.update_lip_sync()
    assert [marker.frame - 100 for marker in markers()] == frames
    assert media_strips.sound_start(bpy.context.scene, *strips()) == 101
    assert slider_at(face, "jawOpen", middle(3, 101)) == pytest.approx(jaw, abs=1e-3)
    assert slider_at(face, "jawOpen", middle(3)) == 0


def test_lines_share_a_scene_without_hushing_each_other(operators, face, line):
    operators.lip_sync(filepath=line, frame=1)
    jaw = slider_at(face, "jawOpen", middle(7))
    for _ in range(2):  # the second replaces the first
        operators.lip_sync(filepath=line, frame=48, markers=False)
    assert [each.name for each in stored_lines(face)] == ["hello", "hello 2"]
    assert (len(strips()), len(markers())) == (2, 8)
    assert slider_at(face, "jawOpen", middle(7)) == pytest.approx(jaw, abs=1e-3)
    assert slider_at(face, "jawOpen", middle(3, 48)) > 0.2
    operators.update_lip_sync(name="hello 2", markers=True)
    assert len(markers()) == 16
    with pytest.raises(RuntimeError, match="several lines"):
        operators.remove_lip_sync()


def test_a_sound_that_is_in_the_timeline_is_used_and_left(operators, face, line, tmp_path):
    media_strips.add_sound(bpy.context.scene, tmp_path / "hello.wav", 40.5)
    operators.lip_sync(filepath=line)
    assert stored_lines(face)[0].start == pytest.approx(40.5)
    (tmp_path / "hello.wav").unlink()
    operators.update_lip_sync()
    operators.remove_lip_sync()
    assert len(strips()) == 1


@pytest.mark.parametrize("has_take", [False, True])
def test_a_dragged_viseme_is_stored_and_the_animation_is_left(operators, face, line, has_take):
    if has_take:
        add_take(face)
        layers.add_edit(face, {"cheekPuff": 0.5}, 1)
    else:
        set_pose(face, ["cheekPuff"], [0.5])
    operators.lip_sync(filepath=line)
    names, listed = control_names(face), layers.list_layers(face)
    before = read_pose(face, names)
    operators.edit_viseme(viseme="OU")
    assert read_pose(face, ["mouthPucker"])[0] > 0.3
    assert not operators.lip_sync.poll()
    operators.cancel_viseme()
    assert read_pose(face, names) == pytest.approx(before, abs=1e-5)

    operators.edit_viseme(viseme="AA")
    layers.add_edit(face, {"mouthLeft": 0.6}, 1)  # as a drag ends
    operators.store_viseme()
    pose = stored_visemes(face).poses["AA"]
    assert pose["mouthLeft"] == pytest.approx(0.6)
    assert not {"cheekPuff", "browInnerUp"} & set(pose)
    assert [each[:3] for each in layers.list_layers(face)] == [each[:3] for each in listed]
    assert slider_at(face, "mouthLeft", middle(3)) > 0.3
    operators.reset_visemes()
    assert slider_at(face, "mouthLeft", middle(3)) == 0


def test_visemes_are_learned_from_the_take_and_travel_in_a_file(operators, face, line, tmp_path):
    with pytest.raises(RuntimeError, match="plays no take"):
        operators.learn_visemes(filepath=line)
    times = np.arange(140) / 60
    rounds = np.array(LABELS)[(times / STEP).astype(int)] == "uw"
    curves = ControlCurves(("mouthLeft",), times, 0.8 * rounds[:, None])
    write_curves(face, curves, name="Take", start_frame=30)
    operators.learn_visemes(filepath=line)
    poses = stored_visemes(face).poses
    assert poses["OU"]["mouthLeft"] > 0.5 > 0.2 > poses["AA"].get("mouthLeft", 0)
    operators.export_visemes(filepath=str(tmp_path / "actor.json"))
    operators.reset_visemes()
    assert stored_visemes(face) is None
    operators.import_visemes(filepath=str(tmp_path / "actor.json"))
    assert stored_visemes(face).poses["OU"] == pytest.approx(poses["OU"])


def test_bad_input_changes_nothing(operators, face, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(16_000), 16_000)
    (tmp_path / "notes.pdf").write_text("notes")
    for name, cause in {
        "quiet.wav": "no speech",
        "notes.pdf": "neither",
        "a.lab": "no file",
    }.items():
        with pytest.raises(RuntimeError, match=cause):
            operators.lip_sync(filepath=str(tmp_path / name))
    assert not (strips() or markers() or layers.list_layers(face))


def test_a_recording_closes_the_lips_on_whole_frames(operators, face, data):
    operators.lip_sync(filepath=str(data / "speech" / "mary.wav"), text="Mary rolled the barrel.")
    rig = cached_rig(face)
    gaps = find_mouth(rig).lips.gap(layers.read_layered(face, rig.control_names, np.arange(1, 46)))
    closures = [phone for phone in phones(face) if phone.name in ("M", "B")]
    assert len(closures) == 2
    for _, start, end in closures:
        assert gaps[int(start * 24) : int(end * 24) + 1].min() < 1
    assert gaps.max() > 4


def test_no_brief_closure_falls_between_frames(operators, face, tmp_path):
    rows = (
        f"{n * 0.035:.3f} {(n + 1) * 0.035:.3f} {'m' if n % 4 == 2 else 'aa'}\n" for n in range(40)
    )
    (tmp_path / "fast.lab").write_text("".join(rows))
    operators.lip_sync(filepath=str(tmp_path / "fast.lab"))
    rig = cached_rig(face)
    gaps = find_mouth(rig).lips.gap(layers.read_layered(face, rig.control_names, np.arange(1, 40)))
    for _, start, end in (phone for phone in phones(face) if phone.name == "M"):
        assert gaps[int(start * 24) : int(end * 24) + 2].min() < 1
