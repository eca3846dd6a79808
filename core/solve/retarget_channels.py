"""A capture's own channels, adjusted before they meet a rig: neutral, gains and mirror."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import FacewrightError
from ..rig.capture import GAZE_SHAPES, Capture, gaze_curves, head_angles, head_rotations
from ..rig.name_matching import NameIndex, match_names, mirrored_name, recognize
from ..settings import did_you_mean

HEAD_CHANNELS = ("headYaw", "headPitch", "headRoll")
_OPPOSED = (*GAZE_SHAPES[0], *GAZE_SHAPES[1], ("jawLeft", "jawRight"), ("mouthLeft", "mouthRight"))
_LEAST_ROOM = 0.2  # above a neutral weight; stretching less than this would only show noise


def with_gaze(capture: Capture) -> Capture:
    """Give the capture look curves from its eye angles, unless it has some that move."""
    if capture.eyes is None:
        return capture
    curves, (names, weights) = capture.curves, gaze_curves(capture.eyes)
    shapes = recognize(curves.names).shapes
    present = [column for name in names for column in shapes.get(name, [])]
    if curves.values[:, present].any():
        return capture
    others = tuple(name for column, name in enumerate(curves.names) if column not in present)
    values = np.hstack([np.delete(curves.values, present, axis=1), weights])
    return replace(capture, curves=replace(curves, names=others + names, values=values))


def without_neutral(capture: Capture, neutral: Capture, frame: int | None) -> Capture:
    """Make the neutral's median, or one frame of it, the rest pose. A weight of one stays one."""
    count = len(neutral.curves.times)
    if frame is not None and not 0 <= frame < count:
        raise FacewrightError(f"'{neutral.name}' has no frame {frame}. Choose 0 to {count - 1}.")
    rows, curves = slice(None) if frame is None else slice(frame, frame + 1), capture.curves
    weights = match_names(neutral.curves.names, curves.names).weights
    if curves.names and not weights.any():
        raise FacewrightError(
            f"'{neutral.name}' has none of the channels of '{capture.name}'. "
            "Choose a neutral from the same app."
        )
    rest = np.median(neutral.curves.values[rows], axis=0) @ weights
    change = curves.values - rest
    values = np.maximum(change / np.clip(1 - rest, _LEAST_ROOM, 1), np.minimum(curves.values, 0))
    # Eyes that rest looking down at a phone look up when they come level.
    shapes = recognize(curves.names).shapes
    for one, other in _OPPOSED:
        pair = shapes.get(one, []) + shapes.get(other, [])
        if len(pair) == 2 and rest[pair].any():
            net = change[:, pair[0]] - change[:, pair[1]]
            values[:, pair] = np.maximum(net[:, None] * [1, -1], 0)
    head = capture.head
    if head is not None and neutral.head is not None:
        resting = head_rotations(np.median(neutral.head[rows], axis=0)[None])[0]
        head = head_angles(resting.T @ head_rotations(head))
    return replace(capture, curves=replace(curves, values=values), head=head)


def with_gains(capture: Capture, gains: Mapping[str, float]) -> Capture:
    """Scale channels, named as in the capture or as in ARKit, and the head's angles."""
    curves = capture.curves
    names = curves.names + HEAD_CHANNELS
    index, shapes, factors = NameIndex(names), recognize(curves.names).shapes, np.ones(len(names))
    for name, gain in gains.items():
        if not (columns := index.find(name) or shapes.get(name)):
            hint = did_you_mean(name, names) or " Remove its gain."
            raise FacewrightError(f"'{capture.name}' has no channel '{name}'.{hint}")
        factors[columns] = gain
    head = None if capture.head is None else capture.head * factors[-3:]
    return replace(capture, curves=replace(curves, values=curves.values * factors[:-3]), head=head)


def mirrored(capture: Capture) -> Capture:
    """Return the performance as a mirror shows it."""
    names = tuple(map(mirrored_name, capture.curves.names))
    return replace(
        capture,
        curves=replace(capture.curves, names=names),
        head=None if capture.head is None else capture.head * [-1, 1, -1],
        eyes=None if capture.eyes is None else capture.eyes[:, ::-1] * [-1, 1],
    )
