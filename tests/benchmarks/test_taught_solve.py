import pytest

from facewright.benchmarks.taught_solve import CASES, measure


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_simulated_correction_of_a_real_take_carries_to_held_out_frames(ict_rig, case):
    found = measure(ict_rig, case)
    assert found.similar >= 0.7
    assert found.unlike <= 0.05
    assert found.other_controls == 0
    assert found.largest_step < 0.3
