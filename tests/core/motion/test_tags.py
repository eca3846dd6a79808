from dataclasses import replace

import numpy as np
import pytest

from facewright.core.motion.clips import Clip, Library
from facewright.core.motion.renaming import on_controls
from facewright.core.motion.tags import tag_take, tagging_steps
from facewright.core.motion.tags_roles import roles_by_name, roles_of_rig
from facewright.core.progress import finish
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.presets import PRESETS
from facewright.formats.captured import read_capture
from facewright.sample_scenes.head import sample_rig
from facewright.sample_scenes.performance import sample_performance

# What the sample performance is scripted to do, in seconds.
SCRIPT = {"blink": [1.7, 3.65, 5.95, 8.05, 9.15], "smile": [3.2, 9.5], "speech": [1.5, 6.4, 8.7]}


def ranges(take, tag, roles=None):
    return [(c.start, c.end) for c in tag_take("take", take, roles) if c.tags == (tag,)]


def check(take, script, roles=None):
    for tag, moments in script.items():
        found = ranges(take, tag, roles)
        assert len(found) == len(moments), (tag, found)
        assert all(a < moment < b for (a, b), moment in zip(found, moments, strict=True)), tag


def unnamed(rig):
    controls = [replace(each, name=f"Key {n}") for n, each in enumerate(rig.controls)]
    return replace(rig, controls=tuple(controls))


@pytest.mark.parametrize("preset", PRESETS, ids=lambda preset: preset.name)
def test_the_script_is_found_under_every_convention(preset):
    names = list(dict.fromkeys(name for cell in preset.shapes.values() for name in cell))
    take = on_controls(sample_performance(), names)
    has_smile = "mouthSmileLeft" in preset.shapes
    check(take, SCRIPT if has_smile else SCRIPT | {"smile": []})
    assert roles_by_name(take.names).blind_to() == ([] if has_smile else ["smile"])


def test_plain_words_jitter_and_another_rate():
    times = np.arange(240) / 24
    values = sample_performance().resampled(("eyeBlinkLeft", "mouthSmileLeft", "jawOpen"), times)
    values += np.random.default_rng(0).normal(0, 0.005, values.shape)
    check(ControlCurves(("Eyes_Closed", "Happy", "Mouth Open"), times, values), SCRIPT)


def test_controls_without_names_are_known_by_their_motion():
    rig = unnamed(sample_rig())
    take = replace(sample_performance(), names=tuple(rig.control_names))
    assert roles_by_name(take.names).blind_to() == ["blink", "smile", "speech"]
    check(take, SCRIPT, roles_of_rig(rig))


def test_the_roles_of_a_scanned_head_without_names(ict_rig):
    table = roles_of_rig(unnamed(ict_rig)).table
    found = [{ict_rig.control_names[row] for row in np.flatnonzero(role)} for role in table.T]
    assert found[:4] == [
        {"eyeBlink_L"},
        {"eyeBlink_R"},
        {"mouthSmile_L", "mouthSmile_R"},
        {"jawOpen"},
    ]


def test_a_wink_and_shut_eyes_are_not_blinks():
    values = np.zeros((600, 2))
    values[60:70, 0] = values[200:320] = values[480:490] = 1
    take = ControlCurves(("eyeBlinkLeft", "eyeBlinkRight"), np.arange(600) / 60, values)
    check(take, {"blink": [8.08]})


def test_stillness_is_found_on_any_curves():
    times = np.arange(720) / 120
    take = ControlCurves(("knee",), times, 40 * np.sin(3 * np.clip(times, 2, 4))[:, None])
    assert np.array(ranges(take, "still")) == pytest.approx(np.array([[0, 2], [4, 6]]), abs=0.1)
    for count in (1, 2, 5):
        assert (
            tag_take("short", ControlCurves(("blink",), times[:count], take.values[:count])) == []
        )


def test_tagging_again_replaces_only_automatic_clips():
    mine, stale = Clip("a", 1, 9, ("blink",)), Clip("a", 2, 9, ("blink",), automatic=True)
    once = finish(tagging_steps(Library({"a": sample_performance()}, (mine, stale))))
    assert mine in once.clips and stale not in once.clips
    assert finish(tagging_steps(once)).clips == once.clips


def test_real_captures(data):
    take = read_capture(data / "curves/livelink_range_of_motion.csv").curves
    # Model-labelled from a plot of the curves: the take's first half minute, and its broad smiles.
    blinks = [1.25, 2.5, 6.85, 14.9, 16.7, 21.05, 22.95, 25.0, 29.6]
    found = [each for each in ranges(take, "blink") if each[0] < 32]
    assert all(a < moment < b for (a, b), moment in zip(found, blinks, strict=True))
    smiles = ranges(take, "smile")
    assert all(any(a < at < b for a, b in smiles) for at in (61.5, 74.8, 79.8, 93.0, 123.0, 131.0))
    assert smiles[0][0] > 50
    assert sum(b - a for a, b in ranges(take, "speech")) < 0.05 * take.duration
    spoken = read_capture(data / "curves/audio2face.json").curves
    assert sum(b - a for a, b in ranges(spoken, "speech")) > 6 and not ranges(spoken, "smile")
