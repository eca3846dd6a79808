"""How well heads are matched by shape with no landmarks, and the transfers that rest on it."""

import time
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.mesh import Mesh, triangle_mesh
from ..core.geometry.rigid import Similarity, rotation_matrices
from ..core.geometry.vectors import length
from ..core.rig.face_rig import FaceRig
from ..core.transfer.matching.source_face import study_source
from ..core.transfer.matching.workflow import find_correspondence
from ..core.transfer.workflow import Transfer
from ..sample_scenes.head import sample_rig
from .reference_data import DATA, ICT_FRONT_VERTICES, ict_arrays, ict_rig

_SKIN_VERTICES = 14062
_FEATURES = {"nose": slice(27, 36), "lids": slice(36, 48), "lips": slice(48, 68)}
_GROUPS = {
    "jaw": ("jawOpen",),
    "smile": ("mouthSmile",),
    "pucker": ("mouthPucker",),
    "blink": ("eyeBlink",),
    "brows up": ("browInnerUp", "browOuterUp"),
    "brows down": ("browDown",),
}


def simulated_identity(seed: int) -> Mesh:
    """Return the skin of another ICT head, in another pose and unit, with its own vertex order."""
    stored, neutral = ict_arrays(), ict_rig().neutral
    random = np.random.default_rng(seed)
    change = 0.01 * np.tensordot(random.normal(size=30), stored["identity_modes"], axes=1)
    pose = Similarity(rotation_matrices(random.normal(size=3)), random.normal(size=3), 37.0)
    triangles = neutral.triangles[(neutral.triangles < _SKIN_VERTICES).all(axis=1)]
    return triangle_mesh(pose.apply(neutral.positions + change)[:_SKIN_VERTICES], triangles)


def _identities(ict: FaceRig, count: int = 6) -> None:
    marks = ict_arrays()["landmarks68"]
    jaw = ict.deltas[ict.shape_names.index("jawOpen")]
    rows = []
    for seed in range(count):
        match = find_correspondence(ict, simulated_identity(seed), "shape")
        misses = 1000 * length(
            match.points.sample(ict.neutral.positions) - ict.neutral.positions[:_SKIN_VERTICES]
        )
        crossed = length(match.points.sample(jaw) - jaw[:_SKIN_VERTICES]) > 0.5 * length(jaw).max()
        features = [misses[marks[each]].mean() for each in _FEATURES.values()]
        rows.append(
            [misses[:ICT_FRONT_VERTICES].mean(), *features, (crossed & (match.trust > 0)).sum()]
        )
    print(f"ICT to {count} simulated identities, from the true vertex (mean, worst head):")
    labels = [f"{name}, mm" for name in ("face", *_FEATURES)] + ["vertices on the wrong jaw"]
    for label, column in zip(labels, np.transpose(rows), strict=True):
        print(f"  {label}: {column.mean():.2f}, {column.max():.2f}")


def _summed(rig: FaceRig, starts: tuple[str, ...]) -> Floats:
    return (
        rig.pose(np.array([name.startswith(starts) for name in rig.control_names], float))
        - rig.neutral.positions
    )


def _cosine(first: Floats, second: Floats) -> float:
    return float((first * second).sum() / np.linalg.norm(first) / np.linalg.norm(second))


def _moved(source: FaceRig, own: FaceRig) -> FaceRig:
    """Transfer onto a bare copy of `own`, and compare with its shapes."""
    bare = replace(own.neutral, corner_uvs=None)
    start = time.process_time()
    match = find_correspondence(source, bare, "shape")
    print(f"{source.name} to {own.name}: matched in {time.process_time() - start:.1f} s. Cosines:")
    moved = Transfer(source, bare, match).rig()
    shell = study_source(own).shell
    seen = np.unique(shell.outside.triangles)
    for label, starts in _GROUPS.items():
        ours, theirs = _summed(moved, starts), _summed(own, starts)
        outer, whole = (_cosine(ours[each], theirs[each]) for each in (seen, shell.vertices))
        print(f"  {label}: {outer:.2f} on visible skin, {whole:.2f} with sockets and lining")
    return moved


def main() -> None:
    if not DATA.is_dir():
        print("Skipped: the reference data is absent. Set FACEWRIGHT_DATA to its folder.")
        return
    ict, sample = ict_rig(arkit_only=True), sample_rig()
    there = _moved(ict, sample)
    _moved(sample, ict)
    back = Transfer(there, ict.neutral, find_correspondence(there, ict.neutral, "shape")).rig()
    errors = 1000 * length(back.deltas - ict.deltas)[:, :ICT_FRONT_VERTICES].mean(axis=1)
    worst = ict.shape_names[errors.argmax()]
    print(f"There and back: {errors.mean():.2f} mm; {worst}, the worst, {errors.max():.2f} mm")
    _identities(ict)


if __name__ == "__main__":
    main()
