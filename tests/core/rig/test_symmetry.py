from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.rig.face_rig import FaceRig
from facewright.core.rig.sides import left_sign, side_names, split_delta, swap_sides
from facewright.core.rig.symmetry import find_symmetry
from facewright.sample_scenes.head import sample_rig

TURN = Rotation.from_rotvec([2.0, -0.7, 1.1]).as_matrix()


def shape(rig, name):
    return rig.deltas[rig.shape_names.index(name)] @ TURN.T


def turned(mesh):
    return replace(mesh, positions=mesh.positions @ TURN.T + 2)


def crooked(mesh):
    return replace(
        mesh, positions=mesh.positions + 0.0015 * np.sin(40 * mesh.positions[:, ::-1] + 1)
    )


def cut_at_random(mesh):
    quads = mesh.corner_vertices.reshape(-1, 4).copy()
    rolled = np.random.default_rng(0).random(len(quads)) < 0.5
    quads[rolled] = np.roll(quads[rolled], 1, axis=1)
    triangles = replace(mesh, corner_vertices=quads.ravel()).triangles
    return Mesh(mesh.positions, np.full(len(triangles), 3), triangles.ravel())


def miss(symmetry, rig, source, target):
    """The largest error of the mirrored shape, as a share of its largest motion."""
    errors = np.linalg.norm(symmetry.mirrored(shape(rig, source)) - shape(rig, target), axis=1)
    return errors.max() / np.linalg.norm(shape(rig, target), axis=1).max()


@pytest.mark.parametrize("changes", [(crooked,), (crooked, cut_at_random)])
def test_mirrored_shapes_match_the_other_side_and_lips_and_lids_do_not_cross(changes):
    rig = sample_rig()
    mesh = rig.neutral
    for change in changes:
        mesh = change(mesh)
    symmetry = find_symmetry(turned(mesh))
    assert abs(symmetry.normal @ TURN[:, 0]) > 0.999
    # A vertex taken from the wrong lip or lid would miss by most of the motion.
    assert miss(symmetry, rig, "mouthSmileLeft", "mouthSmileRight") < 0.12
    assert miss(symmetry, rig, "eyeBlinkLeft", "eyeBlinkRight") < 0.12
    assert miss(symmetry, rig, "jawOpen", "jawOpen") < 0.12


def test_a_mesh_without_a_mirror_plane_is_refused():
    turns = np.linspace(0, 9, 300)
    spiral = np.column_stack([turns * np.cos(turns), turns * np.sin(turns), 2 * turns])
    with pytest.raises(FacewrightError, match="no mirror plane"):
        find_symmetry(Mesh(spiral, np.full(100, 3), np.arange(300)))


@pytest.mark.parametrize("flip", [1, -1])
def test_left_is_the_characters_left_without_names_to_tell(flip):
    rig = sample_rig()
    smile = shape(rig, "mouthSmileLeft") + shape(rig, "mouthSmileRight")
    bare = FaceRig.linear(turned(rig.neutral), ["smile"], smile[None])
    symmetry = find_symmetry(bare.neutral)
    symmetry = replace(symmetry, normal=flip * symmetry.normal, across=flip * symmetry.across)
    left, right = split_delta(smile, symmetry.across * left_sign(bare, symmetry), 0.3)
    np.testing.assert_allclose(left + right, smile, atol=1e-12)
    assert np.linalg.norm(left - shape(rig, "mouthSmileLeft")) < 0.2 * np.linalg.norm(left)


def test_the_falloff_sets_the_width_of_the_blend():
    across, delta = np.linspace(-1, 1, 201), np.ones((201, 3))
    for falloff, blended in [(0, 1), (0.205, 41), (0.505, 101)]:
        share = split_delta(delta, across, falloff)[0][:, 0]
        assert ((share > 0) & (share < 1)).sum() == blended
        assert share[100] == pytest.approx(0.5)


def test_side_words_are_swapped_and_followed():
    pairs = ["smile_L smile_R", "eyeBlinkLeft eyeBlinkRight", "Eye_L_Look_Up Eye_R_Look_Up"]
    pairs += ["C_BlinkL_LookDownL C_BlinkR_LookDownR", "brow.l brow.r", "BROW_LEFT BROW_RIGHT"]
    for left, right in map(str.split, pairs):
        assert (swap_sides(left), swap_sides(right)) == (right, left)
    for name in ("LipRoll", "Leftover", "bright", "ROLL", "mouthRollLower"):
        assert swap_sides(name) == name
    assert side_names("puff", ["eyeBlinkLeft"]) == ("puffLeft", "puffRight")
    assert side_names("puff", ["jawOpen"]) == ("puff_L", "puff_R")
