from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facewright.core.deform.scan_set import ScanSet
from facewright.core.deform.wrinkles.baking import bake_maps_steps
from facewright.core.deform.wrinkles.cage import bind_cage, make_cage
from facewright.core.deform.wrinkles.masks import wrinkle_masks
from facewright.core.deform.wrinkles.settings import MaskSettings
from facewright.core.deform.wrinkles.texels import enlarged
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.progress import finish
from facewright.sample_scenes.head import piece_polygons, sample_rig

RAW = MaskSettings(gain=1.0, threshold=0.0)
HALF = MaskSettings(gain=5.0, threshold=0.0)  # a strain of 0.1 gives a half


def sheet(count, uv=lambda uv: uv):
    xy = np.indices((count, count)).reshape(2, -1).T / (count - 1)
    first = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1)
    corners = (first + np.array([0, count, count + 1, 1])).ravel()
    positions = np.column_stack([xy, np.zeros(len(xy))])
    return Mesh(positions, np.full(len(first), 4), corners, uv(xy[corners]))


def caged(mesh):
    return bind_cage(mesh, make_cage(mesh, count=20))


def waves(x):
    return 0.004 * np.sin(40 * x)


def dense(scale, height):
    mesh = sheet(120)
    x, y, _ = mesh.positions.T
    return lambda: replace(mesh, positions=np.column_stack([x * scale, y, height(x, y)]))


def bake(mesh, sources=None):
    poses = np.array([mesh.positions * (0.9, 1, 1), mesh.positions * (1.1, 1, 1), mesh.positions])
    sources = sources or {
        "squeezed": dense(0.9, lambda x, y: waves(x)),
        "pulled": dense(1.1, lambda x, y: waves(y)),
    }
    scans = ScanSet(mesh, ("squeezed", "pulled", "calm"), poses)
    return finish(bake_maps_steps(scans, caged(mesh), HALF, 64, sources))


def test_compression_counts_when_area_is_kept():
    mesh = sheet(21)
    turn = Rotation.from_rotvec([0, 0, 0.6]).as_matrix()
    masks = wrinkle_masks(caged(mesh), mesh.positions @ turn * (0.8, 1.25, 1), RAW)
    assert masks[220] == pytest.approx([0.2, 0.25])


def test_rigid_motion_shows_nothing():
    head = sample_rig().neutral
    moved = Rotation.from_rotvec([1, 2, 3]).apply(head.positions) + 5
    assert wrinkle_masks(bind_cage(head, make_cage(head)), moved, RAW).max() < 1e-9


def test_a_squint_marks_one_side_and_never_the_eyeball():
    rig = sample_rig()
    cage = bind_cage(rig.neutral, make_cage(rig.neutral, rig.neutral.positions + rig.deltas))
    squint = np.isin(rig.control_names, ["cheekSquintLeft"]).astype(float)
    masks, x = wrinkle_masks(cage, rig.pose(squint)), rig.neutral.positions[:, 0]
    assert (masks[x > 0.01].max(axis=0) > 0.3).all()
    assert masks[x < -0.025].max() < 0.01
    assert not masks[rig.neutral.corner_vertices.reshape(-1, 4)[piece_polygons("left eye")]].any()


def test_maps_hold_the_detail_under_a_full_mask():
    maps = bake(sheet(21))
    image, at = maps.tiles[1001][12:52, 12:52], (np.arange(12, 52) + 0.5) / 64
    assert np.abs(0.5 * image[..., 0, 2] - waves(at)).max() < 3e-4
    assert np.abs(0.5 * image[..., 1, 2] - waves(at)[:, None]).max() < 3e-4
    assert np.abs(0.5 * image[..., 0, 0] + 0.16 / 0.9 * np.cos(40 * at)).max() < 0.02
    assert np.abs(0.5 * image[..., 1, 1] + 0.16 * np.cos(40 * at)[:, None]).max() < 0.02
    assert maps.explained > 0.98
    assert maps.overlap == 0


@pytest.mark.parametrize("relaxed", [None, "calm"])
def test_what_relaxed_skin_has_is_left_out(relaxed):
    sources = {
        relaxed: dense(1, lambda x, y: waves(y)),
        "squeezed": dense(0.9, lambda x, y: waves(x) + waves(y)),
    }
    image = bake(sheet(21), sources).tiles[1001][12:52, 12:52, 0]
    assert np.abs(image[..., 1]).max() < 0.03 < 0.3 < np.abs(image[..., 0]).max()


def test_seams_are_padded():
    image = bake(sheet(21, lambda uv: 0.25 + uv / 2)).tiles[1001]
    filled = image.any(axis=(2, 3))
    assert filled[32, 14:16].all()
    assert not filled[32, :12].any()


def test_udim_tiles_join_up():
    tiles = bake(sheet(21, lambda uv: uv * (2, 1))).tiles
    heights = np.concatenate([tiles[1001][32, :, 0, 2], tiles[1002][32, :, 0, 2]])
    assert np.abs(heights / 2 - waves((np.arange(128) + 0.5) / 128))[20:-20].max() < 3e-4


def test_mirrored_uvs_share_symmetric_detail():
    mesh = sheet(21, lambda uv: np.column_stack([np.abs(2 * uv[:, 0] - 1), uv[:, 1]]))
    maps = bake(mesh, {"squeezed": dense(0.9, lambda x, y: waves(np.abs(x - 0.5) + np.pi / 80))})
    assert maps.overlap > 0.9
    assert maps.explained > 0.95


@pytest.mark.parametrize(
    ("uv", "message"),
    [(lambda uv: None, "no UV map"), (np.zeros_like, "no area"), (lambda uv: 9 * uv - 4, "UDIM")],
)
def test_unusable_uvs_are_refused(uv, message):
    with pytest.raises(FacewrightError, match=message):
        bake(sheet(21, uv))


def test_without_dense_scans_only_short_waves_are_kept():
    mesh = sheet(81)
    x = mesh.positions[:, 0]
    pose = mesh.positions * (0.9, 1, 1) + np.outer(waves(x) + 0.05 * np.sin(2 * x), [0, 0, 1])
    maps = finish(bake_maps_steps(ScanSet(mesh, ("a",), pose[None]), caged(mesh), HALF, 64))
    at = (np.arange(20, 44) + 0.5) / 64
    assert np.abs(maps.tiles[1001][32, 20:44, 0, 2] / 2 - waves(at)).max() < 1.2e-3


def test_enlarging_keeps_each_value_in_its_place():
    def ramp(size):
        return (np.indices((size, size)).transpose(1, 2, 0) + 0.5) / size

    assert enlarged(ramp(8), 33)[3:-3, 3:-3] == pytest.approx(ramp(33)[3:-3, 3:-3], abs=1e-6)
