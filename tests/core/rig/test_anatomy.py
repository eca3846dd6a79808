from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.reference_data import ict_arrays
from facewright.core.errors import FacewrightError
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.rig.anatomy import find_anatomy
from facewright.core.rig.face_rig import Control, FaceRig
from facewright.core.rig.regions import control_regions
from facewright.core.rig.skin import find_skin


def test_the_chart_agrees_with_the_ict_heads_own_landmarks(ict_rig):
    skin = find_skin(ict_rig)
    landmarks = ict_rig.neutral.positions[ict_arrays()["landmarks68"]]
    chart = find_anatomy(skin).chart(landmarks)
    expected = {30: (0, 33), 62: (0, 0), 54: (25, 0), 48: (-25, 0)}  # nose tip, lips, corners
    np.testing.assert_allclose(chart[list(expected)], list(expected.values()), atol=5)
    np.testing.assert_allclose(chart[42:48].mean(axis=0), (32, 70), atol=5)  # the left eye
    # The face and neck come first in the mesh; teeth, tongue, eyeballs and lashes follow 14,062.
    assert skin.points.triangles.max() < 14_062


@pytest.mark.parametrize("inside_out", [False, True])
def test_the_frame_does_not_depend_on_axes_size_or_winding(studio, inside_out):
    rig, mesh = studio.rig, studio.rig.neutral
    moved = Similarity(rotation_matrices(np.array([2.0, 0.3, 1.0])), np.array([5.0, 6, 7]), 37.0)
    other = replace(mesh, positions=moved.apply(mesh.positions))
    if inside_out:
        other = replace(
            other,
            polygon_sizes=mesh.polygon_sizes[::-1],
            corner_vertices=mesh.corner_vertices[::-1],
        )
    turned = replace(rig, neutral=other, deltas=moved.turn(rig.deltas).astype(np.float32))
    before = find_anatomy(find_skin(rig)).to_face.apply(studio.rest)
    after = find_anatomy(find_skin(turned)).to_face.apply(moved.apply(studio.rest))
    assert np.abs(after - before).max() < 4


def test_regions_come_from_geometry_when_names_say_nothing(studio):
    rig = studio.rig
    anonymous = replace(rig, controls=tuple(Control(f"key {i}") for i in range(len(rig.controls))))
    named, found = control_regions(rig), list(control_regions(anonymous).values())
    for name in ("browInnerUp", "eyeBlinkLeft", "jawOpen", "mouthSmileRight", "mouthPucker"):
        assert found[rig.control_names.index(name)] == named[name]
    assert set(named.values()) == {"brows", "eyes", "nose", "cheeks", "mouth"}


def test_the_sample_heads_nose_is_found(studio):
    tip = studio.rest[studio.names.index("NoseTip")]
    np.testing.assert_allclose(
        find_anatomy(find_skin(studio.rig)).chart(tip[None]), [[0, 33]], atol=4
    )


def test_a_face_with_no_nose_keeps_its_frame(studio):
    rig, mesh = studio.rig, studio.rig.neutral
    to_face = find_anatomy(find_skin(rig)).to_face
    local = to_face.apply(mesh.positions)
    on_nose = (np.abs(local[:, 0]) < 22) & (local[:, 1] > 17) & (local[:, 1] < 66)
    local[on_nose, 2] = np.minimum(local[on_nose, 2], -8)
    flat = replace(rig, neutral=replace(mesh, positions=to_face.inverse().apply(local)))
    moved = find_anatomy(find_skin(flat)).to_face.apply(studio.rest) - to_face.apply(studio.rest)
    assert np.abs(moved).max() < 5


def test_a_rig_whose_shapes_do_nothing_is_refused(studio):
    with pytest.raises(FacewrightError, match="None of the shapes"):
        find_skin(replace(studio.rig, deltas=0 * studio.rig.deltas))


@pytest.mark.parametrize("kept", [("jaw", "mouth"), ("brow", "eye"), ("jawOpen",), ("brow",)])
@pytest.mark.parametrize("head", ["sample", "ict"])
def test_a_rig_with_few_shapes_gets_nearly_the_same_frame(request, studio, head, kept):
    rig = studio.rig if head == "sample" else request.getfixturevalue("ict_rig")
    names = [name for name in rig.control_names if name.startswith(kept)]
    deltas = rig.deltas[[rig.shape_names.index(name) for name in names]]
    skin, few = find_skin(rig), find_skin(FaceRig.linear(rig.neutral, names, deltas))
    whole = find_anatomy(skin).to_face
    places = whole.inverse().apply(
        np.array([[0, 0, 0], [32, 70, -12], [0, 100, 0], [0, -40, -8.0]])
    )
    assert np.abs(find_anatomy(few).to_face.apply(places) - whole.apply(places)).max() < 12
    assert few.tree.query(places)[0].max() < 0.01
