from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.reference_data import ict_arrays
from facewright.core.geometry.rigid import rotation_matrices
from facewright.core.rig.handles import key_handles
from facewright.sample_scenes.head import sample_rig

# Of the 68 landmarks; a handle should lie near the middle of those listed.
LANDMARKS = {
    "Lip Corner L": [54], "Lip Corner R": [48], "Upper Lip": [51, 62], "Lower Lip": [57, 66],
    "Upper Lid L": [43, 44], "Upper Lid R": [37, 38], "Lower Lid L": [46, 47],
    "Lower Lid R": [40, 41], "Inner Brow L": [22, 23], "Outer Brow R": [18], "Chin": [8, 8, 57],
}  # fmt: skip


def test_each_handle_is_moved_by_its_own_shape_whatever_the_names_and_axes():
    rig, turn = sample_rig(), 40 * rotation_matrices(np.array([2.0, 0.3, -1.0]))
    disguised = replace(
        rig,
        neutral=replace(rig.neutral, positions=rig.neutral.positions @ turn.T),
        deltas=(rig.deltas @ turn.T).astype(np.float32),
        controls=tuple(replace(c, name=f"key{n}") for n, c in enumerate(rig.controls)),
    )
    handles = key_handles(disguised)
    assert len(set(handles.values())) == 15

    def share(handle, shape):
        travel = np.linalg.norm(rig.deltas[rig.shape_names.index(shape)], axis=1)
        return travel[handles[handle]] / travel.max()

    for side, word in (("L", "Left"), ("R", "Right")):
        assert share(f"Lip Corner {side}", f"mouthSmile{word}") > 0.7
        assert share(f"Upper Lid {side}", f"eyeBlink{word}") > 0.6
        assert share(f"Lower Lid {side}", f"eyeBlink{word}") < 0.3
        assert share(f"Outer Brow {side}", f"browOuterUp{word}") > 0.5
        assert share(f"Cheek {side}", f"cheekSquint{word}") > 0.3
    assert share("Upper Lip", "jawOpen") < 0.2 < 0.6 < share("Lower Lip", "jawOpen")


@pytest.mark.parametrize("seed", range(3))
def test_handles_lie_near_the_landmarks_of_other_identities(ict_rig, seed):
    stored, weights = ict_arrays(), np.random.default_rng(seed).normal(size=30)
    positions = ict_rig.neutral.positions + np.tensordot(weights, stored["identity_modes"], 1) / 100
    handles = key_handles(replace(ict_rig, neutral=replace(ict_rig.neutral, positions=positions)))
    for name, marks in LANDMARKS.items():
        miss = np.linalg.norm(
            positions[handles[name]] - positions[stored["landmarks68"][marks]].mean(0)
        )
        assert miss < (0.011 if "Brow" in name or name == "Chin" else 0.006), name
