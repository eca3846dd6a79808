"""Live Link Face CSV: a timecode, ARKit's 52 weights, and head and eye angles in radians."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.rig.capture import Capture, eye_angles, head_angles
from ..core.rig.curves import ControlCurves, HeadMotion
from ..core.rig.face_rig import FaceRig
from ..core.rig.name_matching import NameMap, listed, match_names, name_key, recognize
from ..core.signals import interpolated
from .curve_table import TIMECODE, read_table
from .live_link_timecode import format_timecodes, time_rows
from .number_table import format_rows
from .output import whole_text

# The app's own order, which some importers rely on.
_EYE = ("Blink", "LookDown", "LookIn", "LookOut", "LookUp", "Squint", "Wide")
_SHAPES = (
    *(f"Eye{part}{side}" for side in ("Left", "Right") for part in _EYE),
    *("JawForward", "JawRight", "JawLeft", "JawOpen", "MouthClose", "MouthFunnel", "MouthPucker"),
    *("MouthRight", "MouthLeft", "MouthSmileLeft", "MouthSmileRight", "MouthFrownLeft"),
    *("MouthFrownRight", "MouthDimpleLeft", "MouthDimpleRight", "MouthStretchLeft"),
    *("MouthStretchRight", "MouthRollLower", "MouthRollUpper", "MouthShrugLower"),
    *("MouthShrugUpper", "MouthPressLeft", "MouthPressRight", "MouthLowerDownLeft"),
    *("MouthLowerDownRight", "MouthUpperUpLeft", "MouthUpperUpRight", "BrowDownLeft"),
    *("BrowDownRight", "BrowInnerUp", "BrowOuterUpLeft", "BrowOuterUpRight", "CheekPuff"),
    *("CheekSquintLeft", "CheekSquintRight", "NoseSneerLeft", "NoseSneerRight", "TongueOut"),
)
_COUNT = "BlendShapeCount"
_ANGLES = tuple(
    part + angle for part in ("Head", "LeftEye", "RightEye") for angle in ("Yaw", "Pitch", "Roll")
)
_HEAD_SIGNS = np.array([-1, -1, 1])  # the file's head, unlike its eyes, turns right and up
_BLENDER_AXES = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # left, up, forward
_BLOCK_ROWS = 2_000
_DECIMALS = 7


def read_live_link(path: Path | str) -> Capture:
    """Read columns by name and time rows by their timecodes."""
    table, source = read_table(path, TIMECODE, _is_unknown), Path(path).name
    times, start, warnings = time_rows(source, table.timecodes, table.line_numbers)
    curves = ControlCurves(table.names, times, table.values, start)
    if table.notes:
        warnings += (f"These columns hold no numbers, and are left out: {listed(table.notes)}.",)
    return replace(split_angles(curves, source), warnings=warnings)


def _is_unknown(name: str) -> bool:
    return name_key(name) not in map(name_key, _ANGLES) and not recognize([name]).shapes


def split_angles(curves: ControlCurves, source: str) -> Capture:
    """Return the capture in a table whose columns may include Live Link's angles and count."""
    columns: dict[str, int] = {}
    special = {name_key(name) for name in (_COUNT, *_ANGLES)}
    for column, name in enumerate(curves.names):
        if name_key(name) in special and columns.setdefault(name_key(name), column) != column:
            raise FacewrightError(f"'{source}' has two columns for '{name}'. Keep only one.")
    angles = np.zeros((len(curves.times), 3, 3))
    for index, name in enumerate(_ANGLES):
        if name_key(name) in columns:
            angles[:, index // 3, index % 3] = curves.values[:, columns[name_key(name)]]
    shapes = [column for column in range(len(curves.names)) if column not in columns.values()]
    if not shapes and not angles.any():
        raise FacewrightError(f"'{source}' has no curves. Export it again with its shapes.")
    names = tuple(curves.names[column] for column in shapes)
    head, eyes = angles[:, 0] * _HEAD_SIGNS, angles[:, 1:, :2]
    return Capture(
        replace(curves, names=names, values=curves.values[:, shapes]),
        head if head.any() else None,
        eyes if eyes.any() else None,
        source,
    )


def write_live_link(
    path: Path | str,
    curves: ControlCurves,
    head: HeadMotion | None = None,
    *,
    rig: FaceRig | None = None,
    name_map: NameMap | None = None,
) -> tuple[str, ...]:
    """Write any rig's curves under ARKit's names, one row per sample, and return warnings.

    `rig` shows which way the head faces; without it, Z is up and the face looks along -Y.
    """
    angles = None
    if head is not None:
        from ..core.rig.head_frame import head_frame  # reading needs no SciPy

        axes = head_frame(rig)[0] if rig else _BLENDER_AXES
        turns = head_angles(axes @ head.rotations @ axes.T)
        angles = interpolated(curves.times, head.times, turns)
    return write_capture(path, Capture(curves, angles), name_map)


def write_capture(
    path: Path | str, capture: Capture, name_map: NameMap | None = None
) -> tuple[str, ...]:
    """Write a capture as Live Link CSV, with its head and eye angles, and return warnings."""
    curves, source = capture.curves, Path(path).name
    weights = _to_arkit(curves.names, name_map)
    if not weights.any() or not len(curves.times):
        raise FacewrightError(
            f"Cannot write '{source}': no curve has a name that stands for an ARKit shape. "
            "Give a name map, or write plain curves instead."
        )
    shapes = ControlCurves(_SHAPES, curves.times, curves.values @ weights)
    angles = np.zeros((len(curves.times), 3, 3))
    angles[:, 0] = 0 if capture.head is None else capture.head * _HEAD_SIGNS
    angles[:, 1:, :2] = eye_angles(shapes) if capture.eyes is None else capture.eyes
    counts = np.full((len(angles), 1), len(_SHAPES) + len(_ANGLES))
    table = np.hstack([counts, shapes.values, angles.reshape(-1, 9)])
    timecodes = format_timecodes(curves.times + (curves.start_timecode or 0.0))

    warnings = []
    if left_out := [n for n, row in zip(curves.names, weights, strict=True) if not row.any()]:
        warnings.append(f"ARKit has no shape for these, so they are left out: {listed(left_out)}.")
    read_back = time_rows(source, timecodes, range(2, len(timecodes) + 2)).times
    if abs(read_back - (curves.times - curves.times[0])).max() > 1e-3:
        warnings.append(
            f"The samples of '{source}' are too uneven to show that its timecode has 60 frames "
            "a second, so a reader may time them wrongly."
        )
    with whole_text(path) as file:
        file.write(",".join(("Timecode", _COUNT, *_SHAPES, *_ANGLES)) + "\n")
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            lines = format_rows([(table[rows], _DECIMALS)], ",").splitlines()
            file.writelines(f"{t},{line}\n" for t, line in zip(timecodes[rows], lines, strict=True))
    return tuple(warnings)


def _to_arkit(names: tuple[str, ...], name_map: NameMap | None) -> Floats:
    """Return weights (C, 52); the user's map, made for importing, is run backward."""
    weights = match_names(names, _SHAPES).weights
    if name_map:
        forward = match_names(_SHAPES, names, name_map).weights
        changed = (forward != match_names(_SHAPES, names).weights).any(axis=1)
        weights[:, changed] = np.linalg.pinv(forward)[:, changed].round(9)
    return weights
