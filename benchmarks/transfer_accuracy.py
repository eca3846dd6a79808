"""How true a transfer is: onto the same mesh, and from the ICT head to the sample head and back."""

import sys
from dataclasses import replace

import numpy as np

from ..core.arrays import Floats
from ..core.geometry.rigid import Similarity, rotation_matrices
from ..core.rig.face_rig import FaceRig
from ..core.transfer.matching.workflow import find_correspondence
from ..core.transfer.settings import DEFAULT_METHOD, METHODS, Method
from ..core.transfer.workflow import Transfer
from ..sample_scenes.head import sample_rig
from .reference_data import ICT_FRONT_VERTICES, ict_arrays, ict_rig
from .timing import at_least, at_most
from .transfer_measures import ICT_AXES, SAMPLE_AXES, eyeball_showing, posed, sample_vertices

_ICT_SKIN = np.arange(14062)
_ICT_EYES = {"L": np.arange(21451, 23021), "R": np.arange(23021, 24591)}
_LID_PAIRS = {"L": [(43, 47), (44, 46)], "R": [(37, 41), (38, 40)]}  # of the 68 landmarks
_ALIKE = {
    "jawOpen": ["jawOpen"],
    "mouthPucker": ["mouthPucker"],
    "browInnerUp": ["browInnerUp_L", "browInnerUp_R"],
} | {
    name + side: [f"{name}_{side[0]}"]
    for name in ("mouthSmile", "eyeBlink", "browDown", "browOuterUp")
    for side in ("Left", "Right")
}


def same_mesh(rig: FaceRig) -> bool:
    """The worst vertex of any shape, in place and on a copy that is moved, turned and scaled."""
    elsewhere = Similarity(rotation_matrices(np.array([0.4, -1.1, 2])), np.array([1, 2, -0.5]), 1.7)
    worst = 0.0
    for place in (Similarity(np.eye(3), np.zeros(3)), elsewhere):
        target = replace(rig.neutral, positions=place.apply(rig.neutral.positions))
        match = find_correspondence(rig, target)
        for method in METHODS:
            errors = Transfer(rig, target, match, method).rig().deltas - place.turn(rig.deltas)
            worst = max(worst, float(np.linalg.norm(errors, axis=2).max()))
    return at_most(f"{rig.name} onto itself, mm", 1000 * worst, 0.01)


def cosines(moved: FaceRig, sample: FaceRig) -> dict[str, float]:
    """Compare shapes on the skin; ICT's eyeballs do not turn."""
    skin, found = sample_vertices("head"), {}
    for name, theirs in _ALIKE.items():
        own = sample.deltas[sample.shape_names.index(name), skin].ravel()
        new = sum(moved.deltas[moved.shape_names.index(each), skin] for each in theirs)
        found[name] = float(own @ np.ravel(new) / np.linalg.norm(own) / np.linalg.norm(new))
    return found


def landmark_gaps(rig: FaceRig) -> Floats:
    """Return the distances, in millimeters, between ICT's lid landmarks in its blinks."""
    landmarks, gaps = ict_arrays()["landmarks68"], []
    for side, pairs in _LID_PAIRS.items():
        ends = posed(rig, **{f"eyeBlink_{side}": 1})[landmarks[np.array(pairs)]]
        gaps += list(1000 * np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1))
    return np.array(gaps)


def showing(rig: FaceRig, on_ict: bool) -> float:
    found = []
    for side, name in (("L", "left eye"), ("R", "right eye")):
        skin, ball = (
            (_ICT_SKIN, _ICT_EYES[side]) if on_ict else map(sample_vertices, ("head", name))
        )
        blink = posed(rig, **{f"eyeBlink_{side}": 1})
        found.append(
            eyeball_showing(rig.neutral, blink, ICT_AXES if on_ict else SAMPLE_AXES, skin, ball)
        )
    return max(found)


def round_trip(method: Method, ict: FaceRig, sample: FaceRig) -> bool:
    print(f"ICT to the sample head and back, by {method}")
    there = Transfer(ict, sample.neutral, find_correspondence(ict, sample.neutral), method).rig()
    back = Transfer(there, ict.neutral, find_correspondence(there, ict.neutral), method).rig()
    errors, travel = (
        1000 * np.linalg.norm(deltas[:, :ICT_FRONT_VERTICES], axis=2)
        for deltas in (back.deltas - ict.deltas, ict.deltas)
    )
    alike, gaps, own_gaps = cosines(there, sample), landmark_gaps(back), landmark_gaps(ict)
    print("  cosines: " + ", ".join(f"{name} {value:.2f}" for name, value in alike.items()))
    print(f"  lid landmarks in a blink, mm: {gaps.round(2)}; ICT's own {own_gaps.round(2)}")
    print(f"  eyeball showing in ICT's own blink, mm: {showing(ict, True):.2f}")
    return all(
        [
            at_most("mean error on the face, mm", errors.mean(), 1),
            at_most("  where a shape moves over 1 mm", errors[travel > 1].mean(), 1),
            at_most("  of the worst shape", errors.mean(axis=1).max(), 1),
            at_most("eyeball showing in a blink, there, mm", showing(there, False), 0.3),
            at_most("eyeball showing in a blink, back, mm", showing(back, True), 0.3),
            at_most("lid landmarks beyond ICT's own gap, mm", (gaps - own_gaps).max(), 0.3),
            at_least("least cosine", min(alike.values()), 0.7),
        ]
    )


def main() -> int:
    ict, sample = ict_rig(arkit_only=True), sample_rig()
    met = [same_mesh(rig) for rig in (sample, ict_rig())]
    trips = {method: round_trip(method, ict, sample) for method in METHODS}
    return 0 if all(met) and trips[DEFAULT_METHOD] else 1


if __name__ == "__main__":
    sys.exit(main())
