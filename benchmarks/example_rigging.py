"""Example-based rigging against plain transfer, on unseen expressions of simulated actors.

An actor's muscles attach elsewhere, pull by other amounts and in other directions, drag their
neighbors along, raise folds and interfere with each other. Scans have noise and any head pose.
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from ..core.deform.scan_set import ScanSet
from ..core.geometry.laplacian import surface_graph
from ..core.progress import finish
from ..core.rig.face_rig import FaceRig
from ..core.rig.name_matching import match_names
from ..core.rig.presets import ARKIT_NAMES
from ..core.transfer.example_rigging import ExampleRig, rig_from_examples
from ..core.transfer.settings import DEFAULT_METHOD, METHODS
from ..core.transfer.workflow import Transfer, TransferResult, transfer_rig_steps
from ..sample_scenes.head import sample_rig
from .reference_data import ICT_FRONT_VERTICES, ict_arrays, ict_rig, range_of_motion

# A short scan session. `*` stands for both sides.
SESSION = (
    "jawOpen browInnerUp eyeWide*",
    "mouthSmile* cheekSquint* browOuterUp*",
    "mouthPucker eyeBlink*",
    "mouthFunnel browDown* eyeLookUp*",
    "mouthFrown* mouthShrugLower eyeSquint*",
    "noseSneer* mouthLowerDown* eyeLookDown*",
    "mouthStretch* mouthUpperUp* browInnerUp",
    "cheekPuff mouthRollLower mouthRollUpper browOuterUp*",
    "mouthLeft jawRight mouthShrugUpper browDown*",
    "mouthDimple* mouthPress* jawForward eyeBlink*",
)
GUESS_NOISE, SCAN_NOISE = 0.15, 5e-5


@dataclass(frozen=True, eq=False)
class Actor:
    """A rig whose shapes weaken each other where they move the same skin."""

    rig: FaceRig

    def offsets(self, values: Floats) -> Floats:
        values = values.astype(np.float32)
        sizes = np.linalg.norm(self.rig.deltas, axis=2)
        crowding = np.square(values @ sizes) - np.square(values) @ np.square(sizes)
        damping = 1 / (1 + 0.1 * np.tanh(crowding / 0.01**2))
        offsets: Floats = np.tensordot(values, self.rig.deltas, 1) * damping[..., None]
        return offsets


def simulated_actor(plain: FaceRig, random: np.random.Generator) -> Actor:
    """Return an actor with the neutral of `plain`. Each shape differs in its own way."""
    points, normals = plain.neutral.positions, plain.neutral.vertex_normals
    graph = surface_graph(plain.neutral)
    smoothing, deltas = graph.averaging(), plain.deltas.astype(float)
    sizes = np.linalg.norm(deltas, axis=2)
    places = sizes / np.maximum(np.linalg.norm(sizes, axis=1, keepdims=True), 1e-12)
    neighbors = np.argsort(-places @ places.T, axis=1)[:, 1:7]
    # Normals keep the lips apart when looking for skin nearby.
    keys = np.column_stack([points, 0.01 * normals, graph.pieces])

    def waves(length: float, count: int) -> Floats:
        phases = points @ random.normal(0, 2 * np.pi / length / 3**0.5, (3, 6))
        mixed: Floats = np.sin(phases + random.uniform(0, 7, 6)) @ random.normal(size=(6, count))
        return mixed / 3**0.5

    tree, mobility, shapes = KDTree(keys), np.exp(0.15 * waves(0.15, 1)), deltas.copy()
    for index, name in enumerate(plain.shape_names):
        if name.startswith(("eyeLook", "eyeBlink", "Pupil")):  # set by the eye's own geometry
            continue
        shifted = keys.copy()
        shifted[:, :3] += 0.002 * waves(0.1, 3)
        moved = deltas[index][tree.query(shifted)[1]] - deltas[index]
        for _ in range(4):
            moved = smoothing @ moved
        shape = deltas[index] + moved[graph.nodes]
        turns = Rotation.from_rotvec(0.15 * waves(0.12, 3) + random.normal(0, 0.1, 3))
        gain = np.exp(random.normal(0, 0.2) + 0.25 * waves(0.08, 1)) * mobility
        other = random.choice(neighbors[index])
        dragged = random.normal(0, 0.2) * min(sizes[index].max() / sizes[other].max(), 1)
        folds = (0.12 * waves(0.04, 1) + 0.04 * waves(0.012, 1)) * sizes[index][:, None]
        shapes[index] = gain * turns.apply(shape) + dragged * deltas[other] + folds * normals
    return Actor(replace(plain, deltas=shapes.astype(np.float32)))


def scan_session(
    actor: Actor, random: np.random.Generator, noise: float = GUESS_NOISE
) -> tuple[ScanSet, dict[str, dict[str, float]]]:
    """Return ten unaligned scans, and rough guesses of their sliders."""
    names = actor.rig.control_names
    asked, off = np.zeros((2, len(SESSION), len(ARKIT_NAMES)))
    for row, errors, line in zip(asked, off, SESSION, strict=True):
        for word in line.split():
            sides = [ARKIT_NAMES.index(word.replace("*", side)) for side in ("Left", "Right")]
            row[sides] = random.uniform(0.7, 1)
            errors[sides] = random.normal(0, noise)  # shared, so the sides cannot average it out
    values, off = (each @ match_names(ARKIT_NAMES, names).weights for each in (asked, off))
    rough = np.round(np.clip(values + off, 0.1, 1), 1)
    scans = actor.rig.neutral.positions + actor.offsets(values)
    scans += random.normal(0, SCAN_NOISE, scans.shape)
    for scan in scans:
        scan[:] = Rotation.from_rotvec(random.normal(0, 0.2, 3)).apply(scan) + random.random(3) / 20
    guesses = {
        line: {names[i]: float(row[i]) for i in np.flatnonzero(true)}
        for line, row, true in zip(SESSION, rough, values, strict=True)
    }
    return ScanSet(actor.rig.neutral, SESSION, scans.astype(np.float32)), guesses


def error(rig: FaceRig, actor: Actor, values: Floats, face: np.ndarray) -> float:
    """Return the mean distance in millimeters, with both at the same slider values."""
    misses = rig.pose(values) - rig.neutral.positions - actor.offsets(values)
    return 1000 * float(np.linalg.norm(misses[:, face], axis=2).mean())


def cosines(result: ExampleRig, plain: FaceRig) -> Floats:
    new, old = (rig.deltas.reshape(len(rig.deltas), -1) for rig in (result.rig, plain))
    norms = np.linalg.norm(new, axis=1) * np.linalg.norm(old, axis=1)
    found: Floats = np.einsum("sn,sn->s", new, old)[norms > 0] / norms[norms > 0]
    return found


def ict_actor(template: FaceRig, random: np.random.Generator) -> tuple[TransferResult, Actor]:
    modes = ict_arrays()["identity_modes"] * 0.01
    identity = np.tensordot(random.normal(size=len(modes)), modes, 1)
    neutral = replace(template.neutral, positions=template.neutral.positions + identity)
    moved = finish(transfer_rig_steps(template, neutral))
    return moved, simulated_actor(moved.rig, random)


def sample_actor(template: FaceRig) -> tuple[TransferResult, Actor]:
    """Return the sample head as an actor: another topology, with shapes by another artist."""
    own = sample_rig()
    moved = finish(transfer_rig_steps(template, own.neutral))
    values = match_names(template.control_names, own.control_names).weights
    deltas = (own.pose(values) - own.neutral.positions).astype(np.float32)
    return moved, Actor(replace(moved.rig, deltas=deltas))


def main(seeds: list[int]) -> None:
    """Seed 0 is the sample head."""
    template = ict_rig(arkit_only=True)
    unseen = range_of_motion(template)[::40]
    print("seed  guesses  plain mm  fitted mm  ratio  examples mm  mean, least cosine  CPU s")
    ratios = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        moved, actor = ict_actor(template, random) if seed else sample_actor(template)
        face = np.flatnonzero(actor.rig.deltas.any(axis=(0, 2)))
        face = face[face < ICT_FRONT_VERTICES]
        scans, guesses = scan_session(actor, random)
        neutral, found = moved.rig.neutral, moved.correspondence
        others = [
            Transfer(template, neutral, found, m).rig() for m in METHODS if m != DEFAULT_METHOD
        ]
        plain = min(error(rig, actor, unseen, face) for rig in (moved.rig, *others))
        for label, given in (("rough", guesses), ("none", None)):
            start = time.process_time()
            result = rig_from_examples(moved.rig, scans, given)
            seconds = time.process_time() - start
            fitted, alike = error(result.rig, actor, unseen, face), cosines(result, moved.rig)
            ratios += [fitted / plain] if given else []
            print(
                f"{seed:4}  {label:7}  {plain:8.3f}  {fitted:9.3f}  {fitted / plain:5.2f}  "
                f"{1000 * result.misses.mean():11.3f}  {alike.mean():10.2f}  {alike.min():6.2f}  "
                f"{seconds:5.1f}",
                flush=True,
            )
    print(f"Mean ratio with rough guesses: {np.mean(ratios):.2f} (target: 0.5 at most)")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2, 3, 4])
