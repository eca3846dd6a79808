"""A clip's landmarks to a take on the standard face. docs/topics/video.md gives the method."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..geometry.rigid import move_frames, rotation_matrices
from ..markers.prior import MM
from ..markers.take import MarkerTake
from ..signals import runs
from ..solve import standard_face
from .clip_expression import expression
from .clip_eyes import blink_frames, eye_signals
from .clip_head import FLIP, Head, find_head, head_motion
from .clip_landmarks import EYE_ROWS
from .clip_signals import Timeline, resampled

_BETWEEN_EYES = standard_face.REST[standard_face.markers("EyeOuter")].mean(axis=0)


@dataclass(frozen=True, eq=False)
class ClipTake:
    take: MarkerTake  # Y up, with the camera at the origin, looking along -Z
    blinks: list[tuple[float, float]]  # when each starts and ends, in seconds
    gaps: list[tuple[float, float]]
    close_up: bool  # of one eye, which both of the take's then follow


def clip_take(
    samples: MarkerTake, times: Floats, size: tuple[int, int], shapes: Floats
) -> ClipTake:
    """Return the evenly timed take for the tracker's samples, which were seen at `times`.

    `size` is the picture's, and `shapes` are a head's `reference_shapes`.
    """
    rate = samples.rate
    wanted = np.arange(round((times[-1] - times[0]) * rate) + 1) / rate
    even = resampled(samples.positions, times - times[0], wanted, rate)
    timeline = Timeline(np.isfinite(even[:, EYE_ROWS[0, 0], 0]), rate)
    if not timeline.seen.any():
        raise FacewrightError(
            f"No face was found in '{samples.name}'. Film a well-lit face from the front, at "
            "least a twentieth as wide as the picture; crop the picture if it is smaller."
        )
    seen = even[timeline.seen]
    close_up = bool(np.isnan(seen[0, 0, 0]))
    positions = np.tile(standard_face.REST.astype(np.float32), (len(seen), 1, 1))
    if close_up:
        closures, gaze = eye_signals(seen, _still_head(seen), timeline)
        rotations, places = np.tile(np.eye(3), (len(seen), 1, 1)), np.zeros((len(seen), 3))
    else:
        head, landmarks = find_head(seen)
        closures, gaze = eye_signals(seen, head, timeline)
        positions += expression(landmarks, head, closures, shapes, timeline)
        rotations, places = head_motion(head, timeline, size)
    standard_face.pose_eyes(positions, closures, gaze)
    positions = timeline.spread(MM * move_frames(positions - _BETWEEN_EYES, rotations, places))

    def seconds(spans: list[slice]) -> list[tuple[float, float]]:
        return [(span.start / rate, span.stop / rate) for span in spans]

    return ClipTake(
        MarkerTake.measured(
            standard_face.MARKERS, positions, rate, samples.start_timecode, samples.name
        ),
        seconds(blink_frames(timeline.spread(closures))),
        seconds(runs(~timeline.seen)),
        close_up,
    )


def _still_head(samples: Floats) -> Head:
    """Return a head that faces the camera, tilted as the close-up's eye is."""
    outer, inner = np.median(samples[:, EYE_ROWS[0, :2]] * FLIP, axis=0)
    tilt = rotation_matrices(np.array([0, 0, np.arctan2(*(outer - inner)[1::-1])]))
    count = len(samples)
    return Head(np.tile(tilt, (count, 1, 1)), np.ones(count), np.zeros((count, 3)))
