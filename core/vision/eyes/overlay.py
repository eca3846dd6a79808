"""Each camera's eyes, enlarged and without their dots, with the lids, iris and gaze drawn on."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...arrays import Floats
from ..drawing import GREEN, RED, WHITE, YELLOW, Color, lines, write
from ..frame import Image
from .eyeballs import directions
from .head import Sight
from .picture import outline
from .track import is_seen
from .tracker import EyeFrame, EyeTracker

_WIDTH, _HEIGHT, _CAPTION = 360, 240, 26
_CIRCLE = np.linspace(0, 2 * np.pi, 33)
_POINTER = 0.012  # meters


def overlay(tracker: EyeTracker, sights: Sequence[Sight], found: EyeFrame, number: int) -> Image:
    """Return a row for each camera, with the actor's right eye on the left, as one faces them."""
    seen = is_seen(found.lids, found.support)
    rows = [
        np.hstack([_pane(tracker, found, camera, eye, bool(seen[eye])) for eye in (1, 0)])
        if any(found.pictures[camera])
        else _whole(sight.gray)
        for camera, sight in enumerate(sights)
    ]
    canvas = np.vstack([*rows, np.zeros((_CAPTION, 2 * _WIDTH, 3), np.uint8)])
    text = str(number) if found.pose else f"{number}  no face"
    write(canvas, text, (8, len(canvas) - 8), 0.55, WHITE if found.pose else RED)
    return canvas


def _whole(gray: Image) -> Image:
    zoom = min(2 * _WIDTH / gray.shape[1], _HEIGHT / gray.shape[0])
    fitted = cv2.warpAffine(gray, zoom * np.eye(2, 3), (2 * _WIDTH, _HEIGHT))
    return np.asarray(cv2.cvtColor(fitted, cv2.COLOR_GRAY2BGR), np.uint8)


def _pane(tracker: EyeTracker, found: EyeFrame, camera: int, eye: int, seen: bool) -> Image:
    picture = found.pictures[camera][eye]
    if picture is None or found.pose is None:
        return np.zeros((_HEIGHT, _WIDTH, 3), np.uint8)
    zoom = _WIDTH / (0.8 * picture.crop.size)
    shift = np.array([_WIDTH, _HEIGHT]) / 2 - zoom * np.array([picture.crop.x, picture.crop.y])
    gray = cv2.warpAffine(
        picture.image, np.column_stack([zoom * np.eye(2), shift]), (_WIDTH, _HEIGHT)
    )
    pane = np.asarray(cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR), np.uint8)

    def draw(pixels: Floats, color: Color) -> None:
        lines(pane, [zoom * pixels + shift], color, closed=True)

    draw(outline(picture.contour), GREEN if seen else RED)
    if seen:
        balls, way = tracker.eyeballs, directions(found.gaze[eye])
        middle = balls.centers[eye] + balls.iris_depth * way
        spokes = np.column_stack([np.cos(_CIRCLE), np.sin(_CIRCLE)]) @ np.linalg.svd([way])[2][1:]
        for line in (middle + balls.iris_radius * spokes, middle + np.outer([0, _POINTER], way)):
            draw(tracker.cameras[camera].project(found.pose.apply(line)), YELLOW)
    return pane
