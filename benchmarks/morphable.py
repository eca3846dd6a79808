"""How well a morphable model fits heads that it was not built from, against its mean head."""

import sys
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.mesh import Mesh
from ..core.geometry.nearest import NearestSurface
from ..core.geometry.rigid import Similarity, fit_similarity, rigid_modes, rotation_matrices
from ..core.geometry.sampling import sample_evenly
from ..core.progress import finish
from ..core.solve.auto_bind import bind_markers
from ..core.transfer.morphable import MorphableModel, build_morphable
from ..core.transfer.morphable_fit import ModelSkin, fit_scan, fit_scan_steps
from ..core.transfer.morphable_landmarks import carry_landmarks_steps
from ..core.transfer.morphable_markers import fit_bound_steps, outer_skin
from ..core.transfer.morphable_picture import PictureCamera, PictureLandmarks, fit_picture
from ..core.transfer.morphable_settings import MorphableSettings, MorphFitSettings
from ..formats.mesh_file import read_mesh_file
from ..formats.takes import read_take
from ..sample_scenes.features import sample_features
from ..sample_scenes.head import sample_rig
from .reference_data import DATA, ICT_FRONT_VERTICES, ict_arrays, ict_rig
from .simulated_stranger import simulate_stranger

_MEAN_ONLY = 1e9
# The standard landmarks that are among ICT's 68.
_STANDARD = {
    "Chin": 8,
    "Nose Bridge": 27,
    "Nose Tip": 30,
    "Nose Base": 33,
    "Upper Lip": 51,
    "Lower Lip": 57,
    "Lip Corner R": 48,
    "Lip Corner L": 54,
    "Outer Eye R": 36,
    "Inner Eye R": 39,
    "Inner Eye L": 42,
    "Outer Eye L": 45,
    "Outer Brow R": 17,
    "Inner Brow R": 21,
    "Inner Brow L": 22,
    "Outer Brow L": 26,
}


def simulated_head(seed: int) -> Floats:
    """Return the head that `simulate_stranger` makes from this seed, out of ICT's 30 modes."""
    stored = ict_arrays()
    weights = np.random.default_rng(seed).normal(size=30).astype(np.float32)
    return 0.01 * (stored["neutral"] + np.tensordot(weights, stored["identity_modes"], 1))


def any_pose(random: np.random.Generator, scale: float = 1.0) -> Similarity:
    return Similarity(rotation_matrices(2 * random.normal(size=3)), random.normal(size=3), scale)


def face_error(head: Floats, truth: Floats) -> float:
    """Return the mean millimeters between the faces' vertices, after the best similarity."""
    head, truth = head[:ICT_FRONT_VERTICES], truth[:ICT_FRONT_VERTICES]
    moved = fit_similarity(head, truth).apply(head)
    return 1000 * float(np.linalg.norm(moved - truth, axis=1).mean())


def ict_model(mesh: Mesh) -> MorphableModel:
    random = np.random.default_rng(0)
    heads = [simulated_head(1000 + seed) for seed in range(60)]
    heads[1:] = [any_pose(random).apply(head) for head in heads[1:]]
    named = [("head", replace(mesh, positions=head)) for head in heads]
    return build_morphable(named, MorphableSettings(components=20))


def _closest_face(model: MorphableModel, truth: Floats) -> Floats:
    """Return the least-squares weights, given every true vertex of the face."""
    mean, truth = model.mean.positions[:ICT_FRONT_VERTICES], truth[:ICT_FRONT_VERTICES]
    modes = np.concatenate([model.components[:, :ICT_FRONT_VERTICES], rigid_modes(mean), [mean]])
    offsets = fit_similarity(truth, mean).apply(truth) - mean
    return np.linalg.lstsq(modes.reshape(len(modes), -1).T, offsets.ravel(), rcond=None)[0][:-7]


def _simulated_picture(
    truth: Floats, random: np.random.Generator
) -> tuple[PictureLandmarks, float]:
    vertices, lens = ict_arrays()["landmarks68"].astype(int), random.uniform(28, 100)
    turn = rotation_matrices(random.uniform(-1, 1, 3) * [0.25, 0.6, 0.2])
    shift = [0.02, -0.01, -0.012 * lens] - turn @ truth[vertices].mean(axis=0)
    camera = PictureCamera(Similarity(turn, shift), lens, (1200, 900))
    pixels = camera.project(truth[vertices]) + random.normal(size=(68, 2)) * 1.5
    pixels[random.choice(68, 3, replace=False)] += 40 * random.normal(size=(3, 2))
    return PictureLandmarks(camera.size, tuple(map(str, vertices)), vertices, pixels), lens


def _surface_gap(model: MorphableModel, scan: Mesh, prior: float) -> float:
    """Return the mean millimeters from the fitted face's vertices to the scan's surface."""
    settings = MorphFitSettings()
    object.__setattr__(settings, "prior", prior)  # past its range, to leave only pose and scale
    fit = fit_scan(model, scan, settings)
    head, skin = model.head(fit.weights), ModelSkin(model)
    face = np.intersect1d(skin.outer, np.arange(ICT_FRONT_VERTICES))
    middle = model.mean.positions[ict_arrays()["landmarks68"][30]]
    face = face[np.linalg.norm(model.mean.positions[face] - middle, axis=1) < 0.075]
    surface = NearestSurface(fit.placement.apply(scan.positions), scan.triangles)
    return 1000 * float(surface.query(head[face])[1].mean())


def main(heads: int = 5) -> int:
    rig, guide, random = ict_rig(), sample_rig(), np.random.default_rng(1)
    model = ict_model(rig.neutral)
    skin = ModelSkin(model)
    as_guide = finish(fit_scan_steps(skin, outer_skin(guide.neutral)))
    named, _ = finish(carry_landmarks_steps(model, guide, sample_features()))
    print(model.summary())
    errors: dict[str, list[float]] = {}
    for seed in range(heads):
        truth = simulated_head(seed)
        cloud = sample_evenly(truth, skin.outer, 30_000).sample(truth)
        cloud = any_pose(random, 1000).apply(cloud + 2e-4 * random.normal(size=cloud.shape))
        binding = bind_markers(guide, simulate_stranger(rig, 60, seed, 600).take)
        picture, lens = _simulated_picture(truth, random)
        seen = fit_picture(model, picture)
        # As a user gives them: where ICT's own landmarks are, on the vertices found for the names.
        rows = list(_STANDARD.values())
        vertices = np.array([named[name] for name in _STANDARD])
        few = PictureLandmarks(picture.size, tuple(_STANDARD), vertices, picture.pixels[rows])
        for label, weights in {
            "mean head": np.zeros(len(model.components)),
            "best possible": _closest_face(model, truth),
            "scan": fit_scan(model, Mesh(cloud, np.zeros(0, int), np.zeros(0, int))).weights,
            "markers": finish(fit_bound_steps(skin, binding, as_guide)).weights,
            "picture": seen.weights,
            "picture, standard landmarks": fit_picture(model, few).weights,
        }.items():
            errors.setdefault(label, []).append(face_error(model.head(weights), truth))
        errors.setdefault("lens, %", []).append(100 * abs(seen.camera.lens / lens - 1))
    for label, values in errors.items():
        print(
            f"Simulated, {label}: mean {np.mean(values):.2f}, worst {max(values):.2f}", flush=True
        )
    met = all(
        np.mean(errors[k]) < np.mean(errors["mean head"]) for k in ("scan", "markers", "picture")
    )

    with np.load(DATA / "scans" / "head_poses.npz") as stored:
        triangles = stored["triangles"]
        whole = Mesh(stored["positions"][0], np.full(len(triangles), 3), triangles.ravel())
    mask = read_mesh_file(DATA / "scans" / "spacetime" / "neutral.ply")
    for label, scan in (("face mask", mask), ("whole head", whole)):
        mean, fitted = (_surface_gap(model, scan, prior) for prior in (_MEAN_ONLY, 1.0))
        print(f"Real {label}: mean head {mean:.2f} mm, fitted {fitted:.2f} mm", flush=True)
        met &= fitted < mean

    held, fits = MorphFitSettings(), []
    object.__setattr__(held, "prior", _MEAN_ONLY)
    for name in ("animface_jaw.trc", "animface_brows.trc", "optitrack_sing.c3d"):
        binding = bind_markers(guide, read_take(DATA / "markers" / name))
        still, fit = (finish(fit_bound_steps(skin, binding, as_guide, s)) for s in (held, None))
        fits.append(model.head(fit.weights))
        print(f"{name}: mean head {1000 * still.distance:.2f} mm. {fit.summary()}", *fit.warnings)
    print(
        f"Two takes of one actor give faces {face_error(fits[0], fits[1]):.2f} mm apart; "
        f"another actor's is {face_error(fits[0], fits[2]):.2f} mm away"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
