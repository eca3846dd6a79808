from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.lip_sync_measures import (
    Gauge,
    evenly_spoken,
    middle_rows,
    with_unknown_names,
    with_vowel_shapes,
)
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.rig.curves import ControlCurves
from facewright.core.rig.face_rig import FaceRig
from facewright.core.rig.presets import PRESETS
from facewright.core.speech.learning import learn_visemes
from facewright.core.speech.settings import LipSyncSettings
from facewright.core.speech.timings import Phone, Timings
from facewright.core.speech.visemes import VisemeSet
from facewright.core.speech.visemes_default import default_visemes
from facewright.core.speech.workflow import lip_sync

LINE = "M AA M AE P UW B IY S T UW AH M F IY V OW P AO SH B R AA F AA"
FAST = evenly_spoken(LINE, 0.04)


@pytest.fixture(scope="module")
def rig(studio):
    return studio.rig


@pytest.fixture(scope="module")
def gauge(rig):
    return Gauge.of_sample_head(rig)


def renamed(rig, names):
    controls = (replace(each, name=names.get(each.name, each.name)) for each in rig.controls)
    return replace(rig, controls=tuple(controls))


def assert_speaks(rig, gauge, timings=FAST, **options):
    result = lip_sync(rig, timings, **options)
    values = result.curves.values
    closed = values[middle_rows(timings, "P B M")]
    assert np.abs(gauge.gaps(rig, closed)).max() < 1 and gauge.side_gaps(rig, closed).max() < 1
    assert gauge.gaps(rig, values[middle_rows(timings, "AA AE AH AO")]).min() > 3
    assert gauge.gaps(rig, values).min() > -1
    assert (values >= rig.limits[0]).all() and (values <= rig.limits[1]).all()
    assert not result.warnings
    return result.curves


def test_fast_speech_makes_contacts_that_blending_alone_misses(rig, gauge):
    curves = assert_speaks(rig, gauge)
    assert gauge.to_teeth(rig, curves.values[middle_rows(FAST, "F V")]).max() < 1.2
    assert (curves.column("mouthClose") <= curves.column("jawOpen")).all()
    blended = lip_sync(rig, FAST, settings=LipSyncSettings(contact=False)).curves.values
    assert gauge.gaps(rig, blended[middle_rows(FAST, "P B M")]).max() > 3


def test_lips_that_rest_apart_meet_even_through_a_snarl(ict_rig):
    gauge, names = Gauge.of_ict_head(ict_rig), ict_rig.control_names
    assert_speaks(ict_rig, gauge)
    snarl = [0.8 * name.startswith(("mouthSmile", "noseSneer", "cheekSquint")) for name in names]
    over = ControlCurves(names, np.array([0.0, 1.0]), np.array([snarl, snarl]))
    assert assert_speaks(ict_rig, gauge, over=over).column("mouthSmile_L") == pytest.approx(0.8)


def test_a_closure_between_two_rows_is_kept(rig, gauge):
    phones = Phone("AA", 0.2, 0.503), Phone("B", 0.503, 0.511), Phone("AA", 0.511, 0.8)
    values = lip_sync(rig, Timings(phones)).curves.values
    assert abs(gauge.gaps(rig, values[[30]])[0]) < 1


@pytest.mark.parametrize("start", np.arange(5) / 120)
def test_a_closure_shows_in_a_frame_of_film(rig, gauge, start):
    phones = (("AA", 0.2, 0.5), ("M", 0.5, 0.53), ("AA", 0.53, 0.8))
    timings = Timings(tuple(Phone(name, start + a, start + b) for name, a, b in phones))
    frames = lip_sync(rig, timings).curves.resampled(rig.control_names, np.arange(11, 15) / 24)
    assert gauge.gaps(rig, frames).min() < 1


def test_rounding_starts_before_its_vowel_and_outlasts_it_less(rig):
    def pucker(vowel):
        timings = evenly_spoken(f"IY S T {vowel} T S IY", 0.08)
        return lip_sync(rig, timings).curves.column("mouthPucker")[middle_rows(timings, "S")]

    before, after = pucker("UW")
    assert before > 0.3 and before > 1.5 * after and pucker("AA").max() < 0.01


def test_loudness_scales_the_jaw_whatever_the_recording_level(rig):
    timings, times = evenly_spoken("AA D AA D AA", 0.15), np.arange(12_000) / 8000
    samples = np.sin(2000 * times) * np.interp(times, [0.5, 0.55, 0.8, 0.85], [0.03, 0.1, 0.1, 0.3])

    def jaw(level, **settings):
        result = lip_sync(rig, timings, None, (level * samples, 8000), LipSyncSettings(**settings))
        return result.curves.column("jawOpen")[middle_rows(timings, "AA")]

    assert (np.diff(jaw(1)) > 0.08).all() and jaw(0.01) == pytest.approx(jaw(1), abs=1e-4)
    assert np.ptp(jaw(1, loudness=0)) < 0.03 and np.ptp(jaw(0)) < 0.03


def test_the_mouth_rests_in_silence_and_speech_leaves_the_upper_face(rig):
    result = lip_sync(rig, evenly_spoken(LINE, 0.08, start=1.0))
    assert not result.curves.values[:30].any() and np.abs(result.curves.values[-1]).max() < 1e-3
    assert all(name.startswith(("jaw", "mouth", "tongue")) for name in result.controls)
    assert not result.curves.values[:, ~np.isin(rig.control_names, result.controls)].any()


def test_unknown_names_speak_by_geometry_without_a_smile(rig, gauge):
    curves = replace(assert_speaks(with_unknown_names(rig), gauge), names=rig.control_names)
    assert curves.column("mouthPucker")[middle_rows(FAST, "UW")].min() > 0.4
    for name in ("mouthClose", "mouthSmileLeft", "mouthLeft", "eyeBlinkLeft", "browInnerUp"):
        assert not curves.column(name).any()


def test_another_convention_gives_the_same_curves(rig):
    preset = next(each for each in PRESETS if each.name == "Character Creator numbered")
    other = renamed(rig, {shape: names[0] for shape, names in preset.shapes.items()})
    assert (lip_sync(other, FAST).curves.values == lip_sync(rig, FAST).curves.values).all()


def test_other_axes_and_size_give_the_same_lips(rig, gauge):
    turn = 100 * rotation_matrices(np.array([0.7, -1.1, 0.4]))
    neutral = replace(rig.neutral, positions=rig.neutral.positions @ turn.T + 3)
    other = replace(rig, neutral=neutral, deltas=(rig.deltas @ turn.T).astype(np.float32))
    rows = middle_rows(FAST, "P B M AA AE AH AO UW IY S")
    gaps = [gauge.gaps(rig, lip_sync(each, FAST).curves.values[rows]) for each in (rig, other)]
    assert gaps[1] == pytest.approx(gaps[0], abs=0.5)


def test_a_jaw_with_another_name_and_range_is_found(rig, gauge):
    deltas = rig.pose(np.eye(len(rig.controls))) - rig.neutral.positions
    deltas[rig.control_names.index("jawOpen")] *= 1.8
    names = ["Bone.003:rx" if name == "jawOpen" else name for name in rig.control_names]
    other = FaceRig.linear(rig.neutral, names, deltas)
    widest = gauge.gaps(other, assert_speaks(other, gauge).values).max()
    assert widest == pytest.approx(gauge.gaps(rig, lip_sync(rig, FAST).curves.values).max(), abs=2)


@pytest.mark.parametrize(
    "names",
    [
        "A I U E O",
        "Fcl_MTH_A Fcl_MTH_I Fcl_MTH_U Fcl_MTH_E Fcl_MTH_O",
        "vrc.v_aa vrc.v_ih vrc.v_ou vrc.v_e vrc.v_oh",
        "viseme_aa viseme_I viseme_U viseme_E viseme_O",
        "あ い う え お",
    ],
)
def test_a_rig_speaks_with_its_own_vowel_shapes(rig, gauge, names):
    vowels = renamed(with_vowel_shapes(rig), dict(zip("AIUEO", names.split(), strict=True)))
    poses = default_visemes(vowels).poses
    for viseme, name in zip(("AA", "IH", "OU", "EH", "OH"), names.split(), strict=True):
        assert poses[viseme][name] == 1
    assert_speaks(vowels, gauge)


def test_own_shapes_come_before_arkit_and_get_the_jaw_they_lack(rig, gauge):
    poses = default_visemes(rig).values(rig.control_names)[[1, 2, 10, 14]]
    poses[2, rig.control_names.index("jawOpen")] = 0
    own = rig.pose(poses) - rig.neutral.positions
    names = ["V_Explosive", "V_Dental_Lip", "V_Open", "V_Tight_O", *rig.shape_names]
    other = FaceRig.linear(rig.neutral, names, np.concatenate([own, rig.deltas]))
    curves = assert_speaks(other, gauge)
    assert curves.column("V_Dental_Lip")[middle_rows(FAST, "F V")].min() > 0.8
    assert curves.column("V_Open").max() > 0.5 and curves.column("jawOpen").max() > 0.15
    assert not any(curves.column(name).any() for name in rig.shape_names if "_" in name)


def test_an_edited_pose_is_used_and_its_lips_still_meet(rig, gauge):
    edited = VisemeSet({"AA": {"JawOpen": 0.7, "wag": 1}, "PP": {"JawOpen": 0.08}})
    timings = evenly_spoken("AA P AA", 0.2)
    result = lip_sync(rig, timings, edited)
    assert result.curves.column("jawOpen").max() == pytest.approx(0.7, abs=0.02)
    assert abs(gauge.gaps(rig, result.curves.values[middle_rows(timings, "P")])[0]) < 1
    assert result.warnings == ("The visemes use controls that the rig lacks: wag.",)


def test_a_rig_that_cannot_close_its_lips_says_so(rig):
    vowels = with_vowel_shapes(rig)
    ajar = replace(vowels.neutral, positions=vowels.pose(np.array([0.2, 0, 0, 0, 0])))
    assert "cannot close its lips" in lip_sync(replace(vowels, neutral=ajar), FAST).warnings[0]


def test_a_mesh_that_is_no_face_goes_by_names():
    square = Mesh(np.eye(4)[:, :3], np.array([4]), np.arange(4))
    toy = FaceRig.linear(square, ["jawOpen", "browInnerUp"], np.ones((2, 4, 3)))
    timings = evenly_spoken("AA M AA", 0.1)
    result = lip_sync(toy, timings)
    opened, closed, _ = result.curves.column("jawOpen")[middle_rows(timings, "AA M")]
    assert opened > 0.25 and closed < 0.05 and "not measured" in result.warnings[0]
    with pytest.raises(FacewrightError, match="opens or shapes its mouth"):
        lip_sync(renamed(toy, {"jawOpen": "tail"}), timings)


def test_no_speech_gives_a_resting_mouth(rig):
    for phones in ((), (Phone("SIL", 0, 1),)):
        result = lip_sync(rig, Timings(phones))
        assert not result.curves.values.any() and "no speech" in result.warnings[0]


def test_untidy_timings_are_spoken(rig):
    phones = [("M", 0.5, 0.5), ("AA", -0.3, -0.1), ("P", -0.1, 0.05), ("OW", 0.3, 0.9)]
    values = lip_sync(rig, Timings(tuple(Phone(*each) for each in phones))).curves.values
    assert len(values) == 55 and np.isfinite(values).all() and values.any()


@pytest.mark.parametrize(
    ("phone", "message"),
    [
        (Phone("XX", 0, 1), "not an ARPAbet phone"),
        (Phone("AA", 1, 0), "must end after it starts"),
        (Phone("AA", 0, float("nan")), "must end after it starts"),
        (Phone("AA", 0, 1e7), "within 4 hours"),
    ],
)
def test_bad_timings_are_refused(rig, phone, message):
    with pytest.raises(FacewrightError, match=message):
        lip_sync(rig, Timings((phone,)))


def test_learning_recovers_poses_that_the_take_never_reaches(rig):
    truth = default_visemes(rig).with_pose("AA", {"jawOpen": 0.7, "mouthLeft": 0.3})
    timings = evenly_spoken("S AA T IY K AA S EH D AA SH UW " * 6, 0.06)
    take = lip_sync(rig, timings, truth).curves
    take.values[:, rig.control_names.index("mouthSmileLeft")] = 0.5
    take.values[:, rig.control_names.index("browInnerUp")] = 0.5
    learned = learn_visemes(rig, take, timings).poses
    assert take.column("jawOpen").max() < 0.6
    assert learned["AA"] == pytest.approx(truth.poses["AA"], abs=0.035)
    assert learned["TH"] == pytest.approx(default_visemes(rig).poses["TH"], abs=1e-3)


def test_learning_needs_a_mouth_that_speaks(rig):
    still = ControlCurves(("jawOpen",), np.array([0.0, 2.0]), np.zeros((2, 1)))
    for curves, timings, message in (
        (still, FAST, "does not move"),
        (replace(still, names=("browInnerUp",)), FAST, "no control of the mouth"),
        (still, evenly_spoken(LINE, 0.1, start=9), "Only 0 phones"),
    ):
        with pytest.raises(FacewrightError, match=message):
            learn_visemes(rig, curves, timings)
