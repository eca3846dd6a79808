"""A frame of the footage with its tracks drawn on, for checking."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..drawing import BLUE, GREEN, ORANGE, RED, WHITE, YELLOW, circle, write
from ..frame import Image
from .model import DotModel
from .tracks import DotState, DotTracks

_HEIGHT = 960
_COLORS = {
    DotState.TRACKED: GREEN,
    DotState.ONE_VIEW: BLUE,
    DotState.DOUBTFUL: ORANGE,
    DotState.HIDDEN: RED,
}


def overlay(
    model: DotModel, tracks: DotTracks, row: int, images: Sequence[Image], chosen: int | None = None
) -> Image:
    """Return the cameras side by side: a ring on each labeled dot, a cross on each hidden one."""
    panes = []
    for number, (camera, image) in enumerate(zip(model.cameras, images, strict=True)):
        scale = _HEIGHT / image.shape[0]
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pane = np.asarray(cv2.cvtColor(small, cv2.COLOR_GRAY2BGR), np.uint8)
        pixels, states = tracks.pixels[row, number], tracks.states[row]
        hidden = (states == DotState.HIDDEN) & model.facing[number]
        pixels = np.where(hidden[:, None], camera.project(tracks.positions[row]), pixels)
        radius = round(1.8 * model.looks[number].radius * scale)
        for marker in np.flatnonzero((np.abs(pixels) < 1e5).all(axis=1)):
            place, color = (pixels[marker] + 0.5) * scale - 0.5, _COLORS[states[marker]]
            x, y = place.round().astype(int).tolist()
            if marker == chosen:
                circle(pane, place, 3 * radius, YELLOW, 2)
            if hidden[marker]:
                cv2.drawMarker(pane, (x, y), color, cv2.MARKER_TILTED_CROSS, radius)
            else:
                circle(pane, place, radius, color)
            write(pane, tracks.names[marker].removeprefix("Dot"), (x + radius, y - 4), 0.3, color)
        write(pane, f"{camera.name}  {tracks.first_frame + row}", (10, 24), 0.6, WHITE)
        panes.append(pane)
    for state, color in _COLORS.items():
        write(panes[0], state.label, (10, _HEIGHT - 70 + 18 * state), 0.5, color)
    return np.hstack(panes)


def footage_pixel(model: DotModel, across: float, down: float) -> tuple[int, tuple[float, float]]:
    """Return the camera, and its pixel, at a place on the overlay given in shares of its size."""
    sizes = np.array([camera.size for camera in model.cameras])
    edges = np.cumsum([0, *np.round(_HEIGHT * sizes[:, 0] / sizes[:, 1])])
    camera = int(np.searchsorted(edges[1:-1], across * edges[-1]))
    x = (across * edges[-1] - edges[camera]) * sizes[camera, 1] / _HEIGHT
    return camera, (float(x - 0.5), float(down * sizes[camera, 1] - 0.5))
