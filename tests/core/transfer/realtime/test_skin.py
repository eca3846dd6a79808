"""Skin decomposition of simulated sheets, whose true bones or shapes are known."""

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.progress import finish
from facewright.core.rig.face_rig import FaceRig
from facewright.core.transfer.realtime.residual_stream import StreamSettings
from facewright.core.transfer.realtime.skin import (
    SkinSettings,
    decompose_rig,
    decompose_skin,
    solve_bones,
)
from facewright.core.transfer.realtime.skin_report import bone_level_steps
from facewright.tests.skin_fixtures import bumpy_rig

RIG = bumpy_rig(16)
SHEET = RIG.neutral


def jointed(seed, frames=12):
    """Poses of the sheet under three bones that blend from left to right. The left stays still."""
    random = np.random.default_rng(seed)
    x = SHEET.positions[:, 0]
    weights = np.array([np.interp(x, [-0.06, -0.02, 0.02, 0.06], row) for row in
                        ([1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 0, 1])])  # fmt: skip
    turns, shifts = random.normal(0, 0.3, (frames, 3, 3)), random.normal(0, 0.01, (frames, 3, 1, 3))
    turns[:, 0] = shifts[:, 0] = 0
    moved = SHEET.positions @ rotation_matrices(turns).swapaxes(2, 3) + shifts
    return np.einsum("bv,fbvd->fvd", weights, moved)


def worst(skinning, poses, transforms=None):
    played = skinning.pose(skinning.transforms if transforms is None else transforms)
    return np.linalg.norm(played - poses, axis=2).max()


@pytest.fixture(scope="module")
def skinning():
    return decompose_skin(SHEET, jointed(0), SkinSettings(bones=3, influences=2))


def test_true_bones_are_found_and_play_new_frames(skinning):
    assert np.abs(jointed(0) - SHEET.positions).max() > 0.04
    assert skinning.bone_count == 3 and worst(skinning, jointed(0)) < 3e-4
    assert worst(skinning, jointed(1), solve_bones(skinning, jointed(1))) < 4e-4


def test_bones_are_rigid_and_still_vertices_stay_exactly(skinning):
    turns = skinning.transforms[..., :3]
    assert np.allclose(turns @ turns.swapaxes(2, 3), np.eye(3), atol=1e-10)
    assert (np.linalg.det(turns) > 0).all()
    still = SHEET.positions[:, 0] <= -0.06
    assert (skinning.moving == ~still).all()
    assert (skinning.pose(skinning.transforms)[:, still] == SHEET.positions[still]).all()
    assert np.allclose(solve_bones(skinning, SHEET.positions[None]), np.eye(3, 4), atol=1e-9)


@pytest.mark.parametrize(
    ("bones", "influences", "bits"), [(2, 8, 8), (9, 1, 8), (7, 4, 2), (7, 3, 16)]
)
def test_weights_are_as_an_engine_stores_them(bones, influences, bits):
    made = decompose_rig(RIG, None, SkinSettings(bones, influences, bits))
    assert made.steps.shape == (256, influences) and made.bones.max() < made.bone_count <= bones
    assert made.steps.min() >= 0 and (made.steps.sum(axis=1) == 2**bits - 1).all()
    assert (np.diff(made.steps, axis=1) <= 0).all() and not made.bones[made.steps == 0].any()
    poses = RIG.pose(np.eye(3))
    assert ((made.pose(made.transforms) - poses) ** 2).sum() < 0.8 * (RIG.deltas**2).sum()
    # The bones are those that suit the rounded weights.
    assert np.allclose(made.transforms, solve_bones(made, poses), atol=1e-5)


def test_the_result_repeats_and_does_not_depend_on_units_or_place(skinning):
    settings = SkinSettings(3, 2)
    assert (decompose_skin(SHEET, jointed(0), settings).transforms == skinning.transforms).all()
    far = Mesh(100 * SHEET.positions + 500, SHEET.polygon_sizes, SHEET.corner_vertices)
    poses = 100 * jointed(0) + 500
    assert worst(decompose_skin(far, poses, settings), poses) < 100 * 3e-4


def test_head_motion_is_played_too(skinning):
    turns = rotation_matrices(np.random.default_rng(2).normal(0, 1, (12, 3)))
    poses = jointed(0) @ turns + [0.3, 0, 0.1]
    assert worst(skinning, poses, solve_bones(skinning, poses)) < 4e-4
    assert worst(decompose_skin(SHEET, poses, SkinSettings(4)), poses) < 1e-3


def test_a_seam_stays_closed():
    corners = SHEET.corner_vertices  # every polygon gets its own vertices
    cut = Mesh(SHEET.positions[corners], SHEET.polygon_sizes, np.arange(len(corners)))
    made = decompose_rig(FaceRig.linear(cut, "abc", RIG.deltas[:, corners]), None, SkinSettings(6))
    played, joined = made.pose(made.transforms), np.empty((3, 256, 3))
    joined[:, corners] = played
    assert (joined[:, corners] == played).all()


def test_more_bones_leave_less_error_and_a_smaller_stream():
    take = np.random.default_rng(0).random((250, 3))
    few, many = (
        finish(bone_level_steps(RIG, take, SkinSettings(count), StreamSettings(5e-5)))
        for count in (3, 10)
    )
    assert many.worst_error == pytest.approx(worst(many.skinning, RIG.pose(take)), rel=1e-3)
    assert many.mean_error < few.mean_error / 10 and many.stream_bytes < few.stream_bytes / 2
    assert few.streamed_mean_error < few.streamed_worst_error <= 5e-5 < few.worst_error
    assert (few.skin_bytes, few.animation_bytes) == (256 * 8, 250 * 3 * 28)


@pytest.mark.parametrize("moved", [0, 1, 2, 256])
def test_simple_motion_takes_few_bones(moved):
    poses = SHEET.positions[None].repeat(2, axis=0)
    poses[1, :moved] += 0.01
    made = decompose_skin(SHEET, poses)
    assert made.bone_count <= 2 and worst(made, poses) < 1e-6


def test_bad_input_is_refused(skinning):
    broken = jointed(0)
    broken[3, 17, 1] = np.nan
    for call, message in [
        (lambda: decompose_skin(SHEET, broken), "Vertex 17"),
        (lambda: decompose_skin(SHEET, broken[:0]), "at least one pose"),
        (lambda: solve_bones(skinning, broken[:, :9]), "256 vertices"),
        (lambda: decompose_rig(RIG, np.ones((4, 2))), "3 controls"),
        (lambda: decompose_rig(RIG, np.full((4, 3), np.inf)), "not a number"),
        (lambda: SkinSettings(bones=257), "2 to 256"),
        (lambda: SkinSettings(bones=2.5), "whole number"),
        (lambda: StreamSettings(bits=1), "2 to 16"),
    ]:
        with pytest.raises(FacewrightError, match=message):
            call()
