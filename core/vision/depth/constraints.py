"""The markers' names, and the user's word on where they are. Panels may import this."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...errors import FacewrightError
from ..camera import Camera

MARKER_COUNT = 160
MARKER_NAMES = tuple(f"Skin{number:03}" for number in range(1, MARKER_COUNT + 1))

Pins = dict[tuple[int, int], tuple[float, float]]  # a camera and a marker, to a pixel


class Constraint(NamedTuple):
    """In this frame of the footage, the camera shows the marker at this pixel."""

    frame: int
    marker: str  # its name, or its number as on the overlay
    camera: str  # its name, or its number from 1
    x: float
    y: float


def pins_by_frame(
    constraints: Iterable[Constraint], cameras: Sequence[Camera], frame_count: int
) -> dict[int, Pins]:
    """Check the constraints against the footage. Of two for the same thing, the later holds."""
    pins: dict[int, Pins] = {}
    names = [camera.name for camera in cameras]
    for frame, marker, camera, x, y in constraints:
        this = f"The constraint on '{marker}' in frame {frame}"
        row, view = _index(marker, MARKER_NAMES), _index(camera, names)
        if row is None:
            raise FacewrightError(f"{this} names no marker. Give a number, 1 to {MARKER_COUNT}.")
        if view is None:
            raise FacewrightError(f"{this} has no camera '{camera}'. Choose: {', '.join(names)}.")
        if not 0 <= frame < frame_count:
            raise FacewrightError(f"{this} is off the footage. Give 0 to {frame_count - 1}.")
        width, height = cameras[view].size
        if not (-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5):
            raise FacewrightError(
                f"{this} is outside the picture. Give pixels from the top left of {width} by "
                f"{height}."
            )
        pins.setdefault(frame, {})[view, row] = (x, y)
    return pins


def _index(wanted: str, names: Sequence[str]) -> int | None:
    known = {str(index + 1): index for index in range(len(names))}
    known |= {name.lower(): index for index, name in enumerate(names)}
    return known.get(wanted.strip().lower(), known.get(wanted.strip().lstrip("0")))
