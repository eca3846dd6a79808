"""`facewright solve` for captured curves."""

from argparse import Namespace
from dataclasses import replace

from ..core.rig.capture import Capture
from ..core.rig.curves import HeadMotion
from ..core.solve.retarget import RetargetSettings, retarget_capture
from ..formats.captured import read_capture
from ..formats.name_map import read_name_map
from ..sample_scenes.head import sample_rig
from .rigs import OpenRig
from .solve_job import Solved, Solver, frame_range


def prepare(
    arguments: Namespace, given: Capture | None = None, locked: tuple[str, ...] = ()
) -> Solver:
    """Read and check everything but the rig, and the capture if it is at hand."""
    capture = given or read_capture(arguments.take)
    frames = frame_range(arguments.frames, len(capture.curves.times), capture.name)
    rows = slice(frames.start, frames.stop) if frames else slice(None)
    neutral = read_capture(arguments.neutral_take) if arguments.neutral_take else None
    name_map = read_name_map(arguments.name_map) if arguments.name_map else None
    settings = RetargetSettings(
        mirror=arguments.mirror,
        gains=dict(arguments.gain),
        neutral_frame=arguments.neutral_frame,
        method=arguments.method or "auto",
        locked=locked,
    )

    def solve(opened: OpenRig) -> Solved:
        rig = opened.rig
        result = retarget_capture(
            rig, capture, settings, neutral=neutral, name_map=name_map, reference=sample_rig()
        )
        curves, head = result.curves, result.head
        curves = replace(curves, times=curves.times[rows], values=curves.values[rows])
        if head:
            head = HeadMotion(head.times[rows], head.rotations[rows], head.translations[rows])
        figures = {
            "method": "names" if result.residual is None else "geometry",
            "unmatched_channels": result.unmatched.channels,
            "unmatched_controls": result.unmatched.controls,
        }
        summary = replace(result, curves=curves).summary()
        return Solved(curves, head, summary, figures, result.warnings)

    return solve
