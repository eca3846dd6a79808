"""How simulated corrections of real takes carry over to frames that were not taught."""

import sys
from dataclasses import dataclass, replace

import numpy as np

from ..core.markers.take import MarkerTake
from ..core.rig.face_rig import FaceRig
from ..core.solve.auto_bind import bind_markers
from ..core.solve.binding import MarkerBinding
from ..core.solve.marking import make_example
from ..core.solve.workflow import SolveInputs, solve_take
from ..formats.takes import read_take
from .reference_data import DATA, ict_rig
from .timing import at_least, at_most

_CHANGE = 0.3


@dataclass(frozen=True)
class Case:
    """A control to raise at one frame before `cut`, and spans of frames after it.

    The spans are model-labelled, from plots of marker distances and of the untaught solve.
    """

    name: str
    file: str
    control: str
    frame: int
    cut: int
    similar: tuple[tuple[int, int], ...]
    unlike: tuple[tuple[int, int], ...]
    reach: float = 1.0


_SONG, _JAW, _BROWS = "optitrack_sing.c3d", "animface_jaw.trc", "animface_brows.trc"
CASES = (
    Case("wide mouth", _SONG, "mouthFunnel", 1790, 1880, ((1945, 1975), (2070, 2090)),
         ((1880, 1920), (2010, 2045), (2150, 3000))),
    # The later frowns pull down more than in, and lie 4 to 5 mm from the taught one. The automatic
    # reach carries only a third of the correction to them, so this case widens it.
    Case("frown", _SONG, "browInnerUp_L", 1100, 1500, ((1740, 1820), (1950, 2100)),
         ((1600, 1660), (2200, 3000)), reach=2),
    # These takes make each motion once, so the similar frames are the rest of the same hold.
    Case("open jaw", _JAW, "mouthFunnel", 380, 410, ((410, 450),), ((520, 1590),)),
    Case("raised brows", _BROWS, "browDown_L", 410, 450, ((450, 505),), ((560, 900),)),
)  # fmt: skip


@dataclass(frozen=True)
class Carried:
    """Mean shares of the correction in the held-out frames."""

    similar: float
    unlike: float
    other_controls: float  # the largest change
    largest_step: float  # between samples


def measure(rig: FaceRig, case: Case, binding: MarkerBinding | None = None) -> Carried:
    """Teach one frame of the take's first part, and solve the rest as another take."""
    take = read_take(DATA / "markers" / case.file)
    first, rest = _part(take, slice(case.cut), "first"), _part(take, slice(case.cut, None), "rest")
    inputs = SolveInputs(binding or bind_markers(rig, take))
    solved = solve_take(rig, first, inputs=inputs)
    wanted = {case.control: float(solved.curves.column(case.control)[case.frame]) + _CHANGE}
    example = replace(make_example(rig, solved, case.frame / take.rate, wanted), reach=case.reach)

    plain = solve_take(rig, rest, inputs=inputs).curves
    taught = solve_take(rig, rest, inputs=replace(inputs, examples=(example,))).curves
    shares = (taught.column(case.control) - plain.column(case.control)) / _CHANGE
    others = np.delete(taught.values - plain.values, plain.names.index(case.control), axis=1)
    similar, unlike = (
        np.concatenate([shares[start - case.cut : stop - case.cut] for start, stop in spans])
        for spans in (case.similar, case.unlike)
    )
    return Carried(
        float(similar.mean()),
        float(np.abs(unlike).mean()),
        float(np.abs(others).max()),
        float(np.abs(np.diff(shares)).max()),
    )


def _part(take: MarkerTake, rows: slice, name: str) -> MarkerTake:
    return replace(take, positions=take.positions[rows], status=take.status[rows], name=name)


def main() -> int:
    """Print the figures; return 1 if a target is missed."""
    met, rig = [], ict_rig()
    for case in CASES:
        found = measure(rig, case)
        print(f"{case.name}, in {case.file}, at reach {case.reach:g}")
        met += [
            at_least("share of the correction in similar poses", found.similar, 0.7),
            at_most("share in unlike poses", found.unlike, 0.05),
            at_most("change of any other control", found.other_controls, 0),
        ]
        print(f"  largest step between samples: {found.largest_step:.2f} of the correction")
        if case.reach != 1:
            automatic = measure(rig, replace(case, reach=1))
            print(f"  at reach 1: {automatic.similar:.2f} similar, {automatic.unlike:.2f} unlike")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
