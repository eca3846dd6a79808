from dataclasses import replace

import bpy
import numpy as np
import pytest

from facewright.facial_addon.scene import storage
from facewright.facial_addon.scene.sound_decoding import decode_sound
from facewright.sample_scenes.take import sample_take
from facewright.tests.media_files import counting_video, room, wav


def heard_clap(scene, folder):
    """Return the scene frame of the clap in what Blender itself mixes down."""
    scene.frame_end = scene.frame_start + 96
    bpy.ops.sound.mixdown(filepath=str(folder / "mix.flac"), container="FLAC", codec="FLAC")
    sound = decode_sound(folder / "mix.flac")
    slope = np.abs(np.diff(np.concatenate(list(sound.blocks))[:, 0]))
    seconds = np.argmax(slope > 0.3 * slope.max()) / sound.rate
    return scene.frame_start + seconds * scene.render.fps / scene.render.fps_base


@pytest.mark.parametrize("offset", [0.513, -1.02])
def test_sound_by_timecode_plays_between_frames(operators, empty_scene, tmp_path, offset):
    empty_scene.render.fps, empty_scene.render.fps_base, empty_scene.frame_start = 30, 1.001, 10
    storage.store_take(empty_scene, replace(sample_take(), start_timecode=86_399.9))
    (tmp_path / "a.wav").write_bytes(wav(room(), (86_399.9 + offset) % 86_400))
    assert operators.add_sound(filepath=str(tmp_path / "a.wav")) == {"FINISHED"}
    expected = 10 + (offset + 1.5) * 30 / 1.001
    assert heard_clap(empty_scene, tmp_path) == pytest.approx(expected, abs=0.03)
    assert empty_scene.render.fps == 30


def test_compressed_sound_by_a_clap_in_a_file_or_at_a_frame(operators, empty_scene, tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(room()))
    operators.add_sound(filepath=str(tmp_path / "a.wav"), clap_frame=50.5)
    assert heard_clap(empty_scene, tmp_path) == pytest.approx(50.5, abs=0.03)

    empty_scene.sequence_editor_clear()
    flac = (tmp_path / "mix.flac").rename(tmp_path / "b.flac")
    rows = (f"{n / 60},{np.interp(n, [20, 40, 54, 60], [0, 1, 1, 0])}" for n in range(120))
    (tmp_path / "face.csv").write_text("\n".join(["time,jawOpen", *rows]))
    operators.add_sound(filepath=str(flac), reference=str(tmp_path / "face.csv"), start_frame=11)
    assert heard_clap(empty_scene, tmp_path) == pytest.approx(11 + 24, abs=0.05)


@pytest.mark.parametrize(("rate", "fps"), [("24:1", 24), ("60000:1001", 59.94), ("12:1", 12)])
def test_video_keeps_real_time(operators, empty_scene, tmp_path, rate, fps):
    scene, render = empty_scene, empty_scene.render
    bpy.ops.object.camera_add()
    scene.camera = bpy.context.object
    (tmp_path / "a.y4m").write_bytes(counting_video(rate, round(3 * fps)))
    starts = {"take_timecode": "10:00:01:00", "media_timecode": "10:00:00:12", "rate": "24"}
    operators.add_reference_video(filepath=str(tmp_path / "a.y4m"), **starts)
    assert (render.fps, render.fps_base, render.use_sequencer) == (24, 1, False)
    if animation := scene.camera.data.animation_data:
        assert animation.drivers[0].driver.is_simple_expression

    render.use_sequencer, render.resolution_x, render.resolution_y = True, 32, 32
    scene.view_settings.view_transform, render.dither_intensity = "Standard", 0
    for frame in (1, 29, 57):
        expected = ((frame - 1) / 24 + 0.5) * fps
        scene.frame_set(frame)
        camera = scene.camera.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        user = camera.background_images[0].image_user
        assert frame - user.frame_start < user.frame_duration
        assert frame - user.frame_start + user.frame_offset == round(expected)
        render.filepath = str(tmp_path / f"{frame}.png")
        bpy.ops.render.render(write_still=True)
        gray = bpy.data.images.load(render.filepath).pixels[4 * 528]
        assert 219 * gray == pytest.approx(expected, abs=1.6)


@pytest.mark.parametrize(
    ("operator", "name", "choices", "cause"),
    [
        ("add_sound", "a.wav", {"clap_frame": 3}, "no distinct clap"),
        ("add_sound", "absent.wav", {}, "no file"),
        ("add_sound", "a.y4m", {"clap_frame": 3, "clap_time": 1}, "has no sound"),
        ("add_reference_video", "a.y4m", {"clap_frame": 3}, "has no sound"),
        ("add_reference_video", "a.wav", {"clap_frame": 3, "clap_time": 1}, "no video|cannot play"),
    ],
)
def test_refusals_add_nothing(operators, empty_scene, tmp_path, operator, name, choices, cause):
    (tmp_path / "a.wav").write_bytes(wav(room(claps=[])))
    (tmp_path / "a.y4m").write_bytes(counting_video("24:1", 3))
    with pytest.raises(RuntimeError, match=cause):
        getattr(operators, operator)(filepath=str(tmp_path / name), **choices)
    assert not (empty_scene.sequence_editor and len(empty_scene.sequence_editor.strips))
