from facewright.benchmarks.scaling import Cost, too_fast


def test_growth_is_judged_against_the_work():
    usual = Cost(1.0, 100.0)
    assert too_fast(usual, Cost(12.0, 1200.0), work=10) == []
    assert too_fast(usual, Cost(40.0, 1200.0), work=10) == ["time"]
    assert too_fast(usual, Cost(40.0, 4000.0), work=100) == ["memory"]


def test_costs_too_small_to_measure_count_as_their_floors():
    assert too_fast(Cost(0.001, 0.0), Cost(1.0, 200.0), work=10) == []
    assert too_fast(Cost(0.001, 0.0), Cost(2.0, 400.0), work=10) == ["time", "memory"]
