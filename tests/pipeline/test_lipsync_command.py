import json

import bpy
import numpy as np
import pytest
import soundfile

from facewright.benchmarks.lip_sync_measures import Gauge
from facewright.core.rig.curves import ControlCurves
from facewright.core.speech.visemes import VisemeSet
from facewright.facial_addon.scene import files, layers, media_strips
from facewright.facial_addon.scene.speech_markers import line_markers
from facewright.facial_addon.scene.speech_record import stored_lines
from facewright.formats.curves_csv import read_curves, write_curves
from facewright.formats.rig_file import write_rig
from facewright.formats.viseme_file import read_visemes, write_visemes

SAID = ["sil", "sil", "m", "aa", "p", "aa", "t", "uw", "f", "iy", "sil", "sil"]  # 0.1 s each
M, AA, LOUD_AA = 15, 21, 33  # rows


@pytest.fixture(scope="module")
def line(tmp_path_factory, rig):
    """Labels, a tone that is louder on the second `aa`, and the sample head."""
    folder = tmp_path_factory.mktemp("line")
    rows = (f"{at * 10**6} {(at + 1) * 10**6} {name}\n" for at, name in enumerate(SAID))
    (folder / "line.lab").write_text("".join(rows))
    times = np.arange(12_000) / 8000
    level = np.where(np.abs(times - 0.55) < 0.05, 0.8, 0.1)
    soundfile.write(folder / "tone.wav", level * np.sin(2000 * times), 8000)
    write_rig(folder / "head.npz", rig)
    return folder


@pytest.fixture
def lipsync(facewright, line):
    def run(*options, speech=line / "line.lab", rig=line / "head.npz"):
        return facewright("lipsync", speech, "--rig", rig, *options)

    return run


def brows(rig, seconds=2.0):
    values = np.zeros((2, len(rig.controls)))
    values[:, rig.control_names.index("browInnerUp")] = 0.7
    values[:, rig.control_names.index("jawOpen")] = 0.9
    return ControlCurves(rig.control_names, np.array([0, seconds]), values)


def test_labels_give_sixty_rows_a_second_with_closed_lips(lipsync, rig):
    figures = lipsync("-o", "out.csv", "--json").json
    curves = read_curves("out.csv")
    assert curves.names == rig.control_names and figures["phones"] == 8
    assert curves.times == pytest.approx(np.arange(73) / 60, abs=1e-5)
    closed, opened = Gauge.of_sample_head(rig).gaps(rig, curves.values[[M, AA]])
    assert abs(closed) < 1 and opened > 8


def test_the_sound_sets_the_length_and_the_jaw(lipsync, line):
    assert lipsync("-o", "out.csv", "--audio", line / "tone.wav").status == 0
    jaw = read_curves("out.csv").column("jawOpen")
    assert len(jaw) == 91 and jaw[LOUD_AA] > 1.2 * jaw[AA]


def test_saved_visemes_can_be_edited_and_learned_back(lipsync, line, tmp_path):
    assert lipsync("-o", "out.csv", "--save-visemes", "mine.json").status == 0
    stored = json.loads((tmp_path / "mine.json").read_text())
    stored["visemes"]["AA"] = {"jawOpen": 0.8}
    (tmp_path / "mine.json").write_text(json.dumps(stored))
    assert lipsync("-o", "wide.csv", "--visemes", "mine.json").status == 0
    assert read_curves("wide.csv").column("jawOpen").max() > 0.65
    learn = "--learn", "wide.csv", line / "line.lab"
    assert lipsync("-o", "out.csv", *learn, "--save-visemes", "learned.json").status == 0
    assert read_visemes("learned.json").poses["AA"]["jawOpen"] == pytest.approx(0.8, abs=0.1)


def test_a_solve_keeps_its_upper_face(lipsync, rig):
    write_curves("take.csv", brows(rig))
    assert lipsync("-o", "out.csv", "--over", "take.csv").status == 0
    curves = read_curves("out.csv")
    assert curves.duration == pytest.approx(2) and curves.column("jawOpen")[M] < 0.1
    assert curves.column("browInnerUp") == pytest.approx(0.7)


def test_a_point_cache_has_a_sample_for_each_row(lipsync, rig, tmp_path):
    assert lipsync("-o", "out.pc2").status == 0
    assert (tmp_path / "out.pc2").stat().st_size == 32 + 73 * 12 * len(rig.neutral.positions)


def test_a_solved_scene_gets_a_layer_and_the_sound(facewright, lipsync, line, rig, tmp_path):
    write_curves("take.csv", brows(rig))
    solve = "solve", "take.csv", "--rig", line / "head.npz", "-o", "solved.blend"
    assert facewright(*solve).status == 0
    done = lipsync("-o", "out.blend", "--audio", line / "tone.wav", rig="solved.blend")
    assert done.status == 0, done.err
    face, scene = files.open_rig(tmp_path / "out.blend"), bpy.context.scene
    assert [layer.name for layer in layers.list_layers(face)] == ["Lip Sync: line"]
    assert media_strips.has_sound(scene, line / "tone.wav")
    frames = scene.frame_start + scene.render.fps * np.array([M, AA]) / 60
    shown = layers.read_layered(face, ["browInnerUp", "jawOpen"], frames)
    assert shown[:, 0] == pytest.approx(0.7, abs=1e-3) and shown[0, 1] < 0.1 < shown[1, 1] < 0.5


def test_a_new_scene_closes_its_lips_and_keeps_its_visemes(lipsync, rig, tmp_path):
    write_visemes("mine.json", VisemeSet({"AA": {"jawOpen": 0.8}}))
    assert lipsync("-o", "out.blend", "--visemes", "mine.json").status == 0
    face, scene = files.open_rig(tmp_path / "out.blend"), bpy.context.scene
    shown = []
    for row in (M, AA):
        scene.frame_set(scene.frame_start + round(scene.render.fps * row / 60))
        shown.append([face.data.shape_keys.key_blocks[name].value for name in rig.control_names])
    closed, opened = Gauge.of_sample_head(rig).gaps(rig, np.array(shown))
    assert abs(closed) < 1 and opened > 15
    assert lipsync("-o", "again.csv", rig="out.blend").status == 0
    assert read_curves("again.csv").column("jawOpen").max() > 0.65


def test_the_panel_finds_the_markers_of_a_line(lipsync, request, tmp_path):
    assert lipsync("-o", "out.blend").status == 0
    request.getfixturevalue("operators")
    face = files.open_rig(tmp_path / "out.blend")
    (stored,) = stored_lines(face)
    assert [each.name for each in line_markers(bpy.context.scene, stored.key)][:2] == ["M", "AA"]


def test_speech_alone_is_recognized(lipsync, data):
    pytest.importorskip("pocketsphinx")
    sound, text = data / "speech" / "mary.wav", "Mary rolled the barrel"
    figures = lipsync("-o", "out.csv", "--text", text, "--json", speech=sound).json
    jaw = read_curves("out.csv").column("jawOpen")
    assert figures["widest_closure_mm"] < 1 and jaw[:10].max() < 0.02 and jaw.max() > 0.15


def test_the_text_beside_a_sound_is_used(lipsync, data, tmp_path):
    pytest.importorskip("pocketsphinx")
    sound, script = tmp_path / "said.wav", tmp_path / "said.txt"
    sound.write_bytes((data / "speech" / "mary.wav").read_bytes())
    assert 'Heard "mary' in lipsync("-o", "out.csv", speech=sound).out
    script.write_text("Mary rolled the barrul")
    done = lipsync("-o", "out.csv", speech=sound)
    assert "Took the text from" in done.out and "barrul" in done.err
    script.write_text("Mary rolled the barrel", "utf-16")
    assert "as UTF-8" in lipsync("-o", "out.csv", "--text-file", script, speech=sound).err


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (("-o", "out.txt"), 1, "End the name in .csv"),
        (("-o", "out.csv", "--text", "hello"), 1, "--text has no use"),
        (("-o", "out.csv", "--fps", "30"), 1, "only for a .dat"),
        (("-o", "out.csv", "--visemes", "absent.json"), 1, "There is no file"),
        (("-o", "other.csv", "--over", "other.csv"), 1, "would replace"),
        (("-o", "out.csv", "--over", "other.csv"), 1, "are not for"),
        (("-o", "out.csv", "--strength", "9"), 2, "from 0.1 to 2"),
        (("-o", "out.csv", "--visemes", "a", "--learn", "b", "c"), 2, "choose one"),
    ],
)
def test_bad_input_is_refused(lipsync, tmp_path, options, status, message):
    (tmp_path / "other.csv").write_text("time,wag,ears\n0,0,0\n1,1,1\n")
    done = lipsync(*options)
    assert (done.status, message in done.err) == (status, True), done.err
    assert not (tmp_path / "out.csv").exists()
