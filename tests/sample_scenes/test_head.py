import numpy as np
import pytest
from scipy.spatial.distance import pdist

from facewright.core.errors import FacewrightError
from facewright.sample_scenes import head
from facewright.sample_scenes.head import piece_polygons, sample_rig

MM = 0.001
SIDES = ("Left", "Right")
PAIRED = (
    "browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp "
    "eyeSquint eyeWide jaw mouth mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile "
    "mouthStretch mouthUpperUp noseSneer"
)
SINGLE = (
    "browInnerUp cheekPuff jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower "
    "mouthRollUpper mouthShrugLower mouthShrugUpper tongueOut"
)
RIG = sample_rig()
REST = RIG.neutral.positions
QUADS = RIG.neutral.corner_vertices.reshape(-1, 4)


def vertices(*pieces):
    return np.unique(QUADS[piece_polygons(*pieces)])


def pose(**amounts):
    assert set(amounts) <= set(RIG.control_names)
    return RIG.pose(np.array([amounts.get(name, 0.0) for name in RIG.control_names]))


def uncorrected(**amounts):
    return REST + sum(v * RIG.deltas[RIG.shape_names.index(name)] for name, v in amounts.items())


def eye_center(side):
    ball = REST[vertices(f"{side.lower()} eye")]
    return np.linalg.lstsq(np.c_[2 * ball, np.ones(len(ball))], (ball**2).sum(1), None)[0][:3]


def visible_eye_area(positions, side):
    """Square millimeters of eyeball seen from the front, by casting a grid of rays."""
    center = eye_center(side)
    grid = np.mgrid[-14:14:0.7, -9:9:0.25].reshape(2, -1).T * MM + center[[0, 2]]

    def depth(*pieces):
        corners = positions[RIG.neutral.triangles.reshape(-1, 2, 3)[piece_polygons(*pieces)]]
        corners = corners.reshape(-1, 3, 3)
        middles = corners.mean(axis=1) - center
        corners = corners[(np.linalg.norm(middles, axis=1) < 32 * MM) & (middles[:, 1] < 0)]
        x, z = (corners[None, ..., [0, 2]] - grid[:, None, None]).transpose(3, 0, 1, 2)
        areas = np.roll(x, -1, 2) * np.roll(z, -2, 2) - np.roll(x, -2, 2) * np.roll(z, -1, 2)
        depths = (areas * corners[..., 1]).sum(axis=2) / areas.sum(axis=2)
        return np.where((areas >= 0).all(axis=2), depths, np.inf).min(axis=1)

    return 0.7 * 0.25 * np.sum(depth(f"{side.lower()} eye") < depth("head", "sockets"))


def test_the_controls_are_exactly_arkits():
    names = {stem + side for stem in PAIRED.split() for side in SIDES} | set(SINGLE.split())
    assert len(RIG.controls) == 52
    assert set(RIG.control_names) == names


def test_every_shape_moves_something_and_follows_the_rule_in_its_name():
    assert np.linalg.norm(RIG.deltas, axis=2).max(axis=1).min() > 0.5 * MM
    rules = dict(zip(RIG.shape_names, RIG.rules, strict=True))
    assert rules["jawOpen"].is_plain
    assert rules["jawOpen_50"].ramps[0].knots == (0, 0.5, 1)
    for name, combine in (
        ("jawOpen_mouthSmileLeft", "product"),
        ("mouthFunnel_mouthPucker_min", "minimum"),
    ):
        assert rules[name].combine == combine
        assert [RIG.control_names[r.control] for r in rules[name].ramps] == name.split("_")[:2]


def test_the_head_is_life_size_and_faces_minus_y():
    left, right = eye_center("Left"), eye_center("Right")
    assert 55 * MM < left[0] - right[0] < 70 * MM
    nose = REST[REST[:, 1].argmin()]
    assert abs(nose[0]) < MM
    assert 25 * MM < left[2] - nose[2] < 50 * MM
    assert len(REST) < 9000


def test_the_only_opening_is_a_flat_still_rim_at_the_neck():
    skin = QUADS[piece_polygons("head", "neck", "sockets", "lining")]
    edges = np.sort(np.stack([skin, np.roll(skin, 1, axis=1)], axis=2).reshape(-1, 2))
    edges, uses = np.unique(edges, axis=0, return_counts=True)
    rim, edges_at_vertex = np.unique(edges[uses == 1], return_counts=True)
    assert (edges_at_vertex == 2).all()
    assert np.linalg.svd(REST[rim] - REST[rim].mean(axis=0))[1][2] < 1e-6
    assert not RIG.deltas[:, rim].any()


@pytest.mark.parametrize("stem", PAIRED.split())
def test_left_is_the_characters_left(stem):
    for side, sign in zip(SIDES, (1, -1), strict=True):
        delta = pose(**{stem + side: 1}) - REST
        travel = np.linalg.norm(delta, axis=1)
        across = delta[:, 0] if stem in ("jaw", "mouth") else REST[:, 0]
        assert sign * np.average(across, weights=travel) > 2 * MM


@pytest.mark.parametrize("side", SIDES)
def test_the_eyeballs_turn_in_place(side):
    ball, center = vertices(f"{side.lower()} eye"), eye_center(side)
    pupil, out = ball[REST[ball, 1].argmin()], np.sign(center[0])
    radius = np.linalg.norm(REST[pupil] - center)
    for look, way in {"Up": (0, 1), "Down": (0, -1), "Out": (out, 0), "In": (-out, 0)}.items():
        posed = pose(**{f"eyeLook{look}{side}": 1})
        assert (posed - REST)[pupil, [0, 2]] @ way > 2 * MM
        assert np.linalg.norm(posed[ball] - center, axis=1) == pytest.approx(radius, abs=0.03 * MM)


@pytest.mark.parametrize("side", SIDES)
def test_closed_lids_cover_the_eyeball(side):
    blink = {f"eyeBlink{side}": 1}
    assert visible_eye_area(REST, side) > 100
    assert visible_eye_area(pose(**blink), side) == 0
    for other in ("eyeWide", "eyeSquint", "eyeLookUp", "eyeLookDown"):
        assert visible_eye_area(pose(**blink, **{other + side: 1}), side) == 0
    assert visible_eye_area(uncorrected(**blink, **{f"eyeWide{side}": 1}), side) > 20


def test_the_half_closed_lid_arcs_over_the_eyeball():
    skin, center = vertices("head"), eye_center("Left")
    half, straight, shut = (
        pose(eyeBlinkLeft=0.5),
        uncorrected(eyeBlinkLeft=0.5),
        pose(eyeBlinkLeft=1),
    )
    lid = skin[np.linalg.norm(shut - REST, axis=1)[skin].argmax()]
    rest, half, straight, shut = (
        np.linalg.norm(p[lid] - center) for p in (REST, half, straight, shut)
    )
    assert half == pytest.approx((rest + shut) / 2, abs=0.03 * MM)
    assert straight < half - 0.4 * MM


@pytest.mark.parametrize("control", ["jawOpen", "jawLeft", "jawRight", "jawForward"])
def test_the_lower_teeth_and_tongue_follow_the_jaw(control):
    posed = pose(**{control: 1})
    travel = np.linalg.norm(posed - REST, axis=1)
    teeth = vertices("lower teeth", "lower gum")[::5]
    assert travel[teeth].min() > 4 * MM
    assert travel[vertices("tongue")].mean() > 4 * MM
    assert travel[vertices("upper teeth", "upper gum")].max() == 0
    assert pdist(posed[teeth]) == pytest.approx(pdist(REST[teeth]), abs=0.03 * MM)


def test_the_half_open_jaw_is_on_its_arc():
    teeth = vertices("lower teeth")

    def shrinkage(positions):
        return np.abs(pdist(positions[teeth]) - pdist(REST[teeth])).max()

    assert shrinkage(pose(jawOpen=0.5)) < 0.04 * MM
    assert shrinkage(uncorrected(jawOpen=0.5)) > 0.3 * MM


def test_a_head_from_a_newer_version_is_refused(tmp_path, monkeypatch):
    np.savez(tmp_path / "head.npz", version=head.VERSION + 1)
    monkeypatch.setattr(head, "HEAD_FILE", tmp_path / "head.npz")
    with pytest.raises(FacewrightError, match="newer Facewright"):
        sample_rig()


def test_changing_one_rig_leaves_the_next_as_it_was():
    changed = sample_rig()
    changed.neutral.positions[:] = changed.neutral.corner_uvs[:] = changed.deltas[:] = 0
    fresh = sample_rig()
    assert fresh.neutral.positions.any() and fresh.neutral.corner_uvs.any() and fresh.deltas.any()
