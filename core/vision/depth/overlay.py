"""A frame of the footage with its markers drawn on, and the neutral frame's depth."""

import cv2
import numpy as np

from ..drawing import BLUE, GREEN, RED, WHITE, YELLOW, circle, write
from ..frame import Image
from .anchors import TrackedFrame
from .neutral import Neutral

_HEIGHT = 960
_SIGHTS = (("filled", RED), ("one camera", BLUE), ("matched", GREEN))


def overlay(neutral: Neutral, tracked: TrackedFrame) -> Image:
    """Return the cameras side by side, with each marker's number."""
    panes, sights = [], np.minimum(tracked.seen.sum(axis=0), 2)
    for number, (camera, gray) in enumerate(
        zip(neutral.tracker.cameras, tracked.grays, strict=True)
    ):
        shown = camera.resized((2 * round(_HEIGHT * gray.shape[1] / len(gray) / 2), _HEIGHT))
        pane = np.asarray(cv2.cvtColor(cv2.resize(gray, shown.size), cv2.COLOR_GRAY2BGR), np.uint8)
        pixels = shown.project(tracked.positions)
        for marker in np.flatnonzero(shown.sees(tracked.positions)).tolist():
            color = YELLOW if (number, marker) in tracked.pins else _SIGHTS[sights[marker]][1]
            circle(pane, pixels[marker], 3, color)
            write(pane, str(marker + 1), pixels[marker] + (4, -4), 0.3, color)
        note = "  anchor" * tracked.is_anchor + "  lost" * bool(np.isnan(pixels).all())
        write(pane, f"{camera.name}  {tracked.frame}{note}", (10, 24), 0.6, WHITE)
        panes.append(pane)
    for row, (label, color) in enumerate(_SIGHTS):
        write(panes[0], label, (10, _HEIGHT - 52 + 18 * row), 0.5, color)
    return np.hstack(panes)


def neutral_picture(neutral: Neutral) -> Image:
    """Return the measured depth, its normals, and the registered rig on the first camera."""
    depth, camera, registration = neutral.depth, neutral.tracker.cameras[0], neutral.registration
    distances = depth.camera.to_camera(depth.points)[..., 2]
    near, far = np.quantile(distances[depth.measured], [0, 0.99])
    levels = (255 * (far - distances) / (far - near)).clip(0, 255).astype(np.uint8)
    normals = depth.normals @ camera.rotation.T * [1, -1, -1]
    maps = [cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), 127.5 + 127 * normals[..., ::-1]]
    # The depth's rows run between the cameras, which may be one above the other.
    x, y, _ = camera.rotation @ depth.camera.rotation[0]
    turns = -round(np.arctan2(y, x) / (np.pi / 2))
    panes = [np.rot90(each * depth.measured[..., None], turns).astype(np.uint8) for each in maps]
    fitted = cv2.cvtColor(neutral.pictures.grays[0], cv2.COLOR_GRAY2BGR)
    shown = camera.sees(registration.positions)
    across, down = np.floor(camera.project(registration.positions[shown])).astype(int).clip(0).T
    fitted[down, across] = GREEN
    return np.hstack(
        [
            cv2.resize(each, (round(_HEIGHT * each.shape[1] / len(each)), _HEIGHT))
            for each in (*panes, fitted)
        ]
    )
