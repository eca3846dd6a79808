from dataclasses import replace

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import Similarity, fit_similarity, rotation_matrices
from facewright.core.geometry.sampling import sample_evenly
from facewright.core.transfer.morphable import MorphableModel, build_morphable
from facewright.core.transfer.morphable_fit import ModelSkin, fit_scan
from facewright.core.transfer.morphable_picture import PictureCamera, PictureLandmarks, fit_picture
from facewright.core.transfer.morphable_settings import MorphableSettings
from facewright.formats.morphable_file import read_morphable, write_morphable
from facewright.sample_scenes.head import sample_rig

WEIGHTS = np.array([1.2, -0.8, 1.5, -1.0])
POSE = Similarity(rotation_matrices(np.array([1.0, -2.0, 0.5])), np.array([3.0, 1, -2]))


@pytest.fixture(scope="module")
def model():
    mesh, random = sample_rig().neutral, np.random.default_rng(0)
    waves = np.sin(
        mesh.positions @ random.normal(size=(4, 3, 3)) * 18 + random.random((4, 1, 3)) * 6
    )
    return MorphableModel(mesh, (0.002 * waves).astype(np.float32))


def heads_of(model, count=8):
    heads = [model.head(model.random_weights(seed)) for seed in range(count)]
    return [(f"h{n}", replace(model.mean, positions=head)) for n, head in enumerate(heads)]


def test_components_are_the_heads_standard_deviations_whatever_their_pose_and_unit(model):
    heads = heads_of(model)
    plain = build_morphable(heads, MorphableSettings(components=4))
    for number, unit in ((2, 1), (3, 1000), (5, 1 / 0.0254)):
        name, mesh = heads[number]
        heads[number] = name, replace(mesh, positions=unit * POSE.apply(mesh.positions))
    built = build_morphable(heads, MorphableSettings(components=4))
    assert built.components == pytest.approx(plain.components, abs=1e-6)
    laid = []
    for _, mesh in heads_of(model):
        turn = fit_similarity(mesh.positions, built.mean.positions).rotation
        laid.append((mesh.positions - mesh.positions.mean(axis=0)) @ turn.T)
    offsets, basis = (laid - np.mean(laid, axis=0)).reshape(8, -1), built.components.reshape(4, -1)
    weights = offsets @ np.linalg.pinv(basis)
    assert np.cov(weights.T) == pytest.approx(np.eye(4), abs=1e-3)
    assert np.abs(weights @ basis - offsets).max() < 1e-4


def test_a_share_of_variance_keeps_just_enough(model):
    built = build_morphable(heads_of(model), MorphableSettings(variance=0.8))
    fewer = build_morphable(heads_of(model), MorphableSettings(len(built.components) - 1))
    assert fewer.explained < 0.8 <= built.explained


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p: p[:-1], "vertices, but"),
        (lambda p: np.random.default_rng(0).permutation(p), "vertex order"),
        (lambda p: p * [-1, 1, 1], "mirrored"),
        (lambda p: p * np.nan, "not finite"),
        (POSE.apply, "same shape"),
    ],
)
def test_bad_heads_are_refused(model, spoil, message):
    other = replace(model.mean, positions=spoil(model.mean.positions))
    with pytest.raises(FacewrightError, match=message):
        build_morphable([("a", model.mean), ("b", other)])


def test_a_noisy_cloud_with_a_lump_gives_back_its_weights_and_unit(model):
    truth = model.head(WEIGHTS)
    cloud = sample_evenly(truth, ModelSkin(model).outer, 12_000).sample(truth)
    cloud[np.linalg.norm(cloud - [0, -0.1, -0.065], axis=1) < 0.03] += [0, -0.006, -0.004]
    cloud += 2e-4 * np.random.default_rng(0).normal(size=cloud.shape)
    fit = fit_scan(model, Mesh(100 * POSE.apply(cloud), np.zeros(0, int), np.zeros(0, int)))
    assert fit.weights == pytest.approx(WEIGHTS, abs=0.1)
    assert fit.placement.scale == pytest.approx(0.01)
    assert not fit.warnings


def picture_of(model, yaw):
    vertices = np.flatnonzero(model.mean.positions[:, 1] < -0.04)[::90]
    turn = rotation_matrices(np.array([0.1, yaw, 0.3])) @ [[1, 0, 0], [0, 0, 1], [0, -1, 0]]
    camera = PictureCamera(Similarity(turn, np.array([0.05, 0, -0.5])), 32.0, (900, 1200))
    pixels = camera.project(model.head(WEIGHTS)[vertices])
    return camera, PictureLandmarks(camera.size, tuple(map(str, vertices)), vertices, pixels)


@pytest.mark.parametrize("yaw", [-1.0, 0.0, 0.5])
def test_a_picture_gives_back_the_camera_and_names_a_wrong_landmark(model, yaw):
    camera, landmarks = picture_of(model, yaw)
    landmarks.pixels[3] += 90
    fit = fit_picture(model, landmarks)
    assert fit.weights == pytest.approx(WEIGHTS, abs=0.15)
    assert fit.camera.lens == pytest.approx(32, rel=0.05)
    assert fit.camera.from_model.rotation == pytest.approx(camera.from_model.rotation, abs=0.02)
    assert f"'{landmarks.names[3]}'" in fit.warnings[-1]


def test_a_mirrored_picture_is_warned_of_and_a_line_refused(model):
    landmarks = picture_of(model, 0.0)[1]
    mirrored = replace(landmarks, pixels=landmarks.pixels * [-1, 1] + [900, 0])
    assert "mirrored" in " ".join(fit_picture(model, mirrored).warnings)
    with pytest.raises(FacewrightError, match="one line"):
        fit_picture(model, replace(landmarks, pixels=landmarks.pixels * [1, 0]))


def test_the_file_is_whole_or_refused(model, tmp_path):
    path = tmp_path / "model.npz"
    write_morphable(path, replace(model, unit=0.01))
    back, arrays = read_morphable(path), dict(np.load(path))
    assert np.array_equal(back.head(WEIGHTS), model.head(WEIGHTS))
    assert back.unit == 0.01
    for change, message in (
        ({"facewright_morphable": 2}, "Update Facewright"),
        ({"mean": arrays["mean"][:5]}, "damaged"),
        ({"unit": "text"}, "damaged"),
    ):
        np.savez(path, **arrays | change)
        with pytest.raises(FacewrightError, match=message):
            read_morphable(path)
