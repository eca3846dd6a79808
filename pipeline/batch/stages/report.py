"""The report stage: measuring a solve for faults. The run's page is made from these figures."""

from ....core.solve.diagnostics import diagnose_curves
from ....core.solve.window_diagnostics import diagnose_in_windows
from .call import Call, Made


def run(call: Call) -> Made:
    solved, rig = call.input(), call.rig()
    assert solved.curves
    given = call.solved_from()
    if solved.result:
        take = (given and given.markers) or solved.result.markers
        return Made(figures=diagnose_in_windows(rig, take, solved.result).to_json())
    captured = given.curves if given else None
    if captured and len(captured.times) != len(solved.curves.times):
        captured = None
    return Made(figures=diagnose_curves(rig, solved.curves, captured).to_json())
