import bpy
import pytest

from facewright.facial_addon.properties import current_solve, current_take
from facewright.facial_addon.scene.media_strips import has_sound
from facewright.formats.film import write_film
from facewright.sample_scenes.scene import build_sample_scene


@pytest.fixture(scope="module")
def clip(portraits, tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.avi"
    write_film(path, [portraits[pose] for pose in ("rest", "open", "blink") for _ in range(4)], 12)
    return path


def played(face, key, frame):
    bpy.context.scene.frame_set(frame)
    keys = face.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.shape_keys
    return keys.key_blocks[key].value


def test_a_video_animates_the_head_in_real_time(clip, operators):
    face = build_sample_scene(bpy.context.scene)
    assert operators.track_video(filepath=str(clip), overlay=True) == {"FINISHED"}
    assert played(face, "jawOpen", 3) < 0.02 and played(face, "jawOpen", 12) > 0.25
    assert played(face, "eyeBlinkLeft", 21) > 0.99
    assert clip.with_name("clip_overlay.mp4").exists()
    assert not has_sound(bpy.context.scene, clip)


def test_without_a_head_the_take_waits_for_one(clip, operators):
    operators.track_video(filepath=str(clip))
    assert current_take(bpy.context).frame_count == 12 and not current_solve(bpy.context)


def test_the_sound_is_added_once(data, operators, tmp_path):
    path = tmp_path / "start.mpg"  # an MPEG stream plays up to wherever it is cut
    path.write_bytes((data / "video" / "lbax4n.mpg").read_bytes()[:70_000])
    for _ in range(2):
        operators.track_video(filepath=str(path))
    (strip,) = bpy.context.scene.sequence_editor.strips
    assert strip.type == "SOUND" and strip.frame_final_start == bpy.context.scene.frame_start


def test_a_file_that_is_no_video_changes_nothing(operators, tmp_path):
    (tmp_path / "notes.mp4").write_text("not a film")
    with pytest.raises(RuntimeError, match="notes"):
        operators.track_video(filepath=str(tmp_path / "notes.mp4"))
    assert current_take(bpy.context) is None
