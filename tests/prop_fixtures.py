"""Simulated witness cameras, and drawn footage of a bouncing ball."""

import cv2
import numpy as np

from facewright.core.vision.camera import Camera
from facewright.core.vision.props.sightings import Sightings
from facewright.formats.film import write_film
from facewright.formats.set_points import SetPoints, write_set_points

MARKS = np.array([[x, y, 0.0] for x in (0, 1.3, 2.6) for y in (0, 1.5)])
NAMES = tuple("ABCDEF")
RADIUS = 0.04
TWIN = np.array([0.7, 1.3, RADIUS])


def aimed(name, place, focal=600, size=(640, 360), at=(1.3, 0.7, 0.1)):
    forward = np.subtract(at, place) / np.linalg.norm(np.subtract(at, place))
    right = np.cross(forward, [0, 0, 1]) if abs(forward[2]) < 0.999 else np.array([1.0, 0, 0])
    right /= np.linalg.norm(right)
    rotation = np.array([right, np.cross(forward, right), forward])
    matrix = [[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]]
    return Camera(name, size, matrix, np.zeros(5), rotation, -rotation @ place)


CAMERAS = (
    aimed("left", (-0.5, -2.4, 1.7)),
    aimed("right", (3.7, -2.0, 2.0), 680),
    aimed("back", (1.0, 4.4, 1.5)),
)


def ball(times):
    """Bounces every half second, at 0.24, 0.74 and so on, while it swings to and fro."""
    phase = (np.asarray(times) - 0.24) % 0.5
    height = RADIUS + 9.81 / 2 * phase * (0.5 - phase)
    return np.stack([1.3 - np.cos(1.5 * times), 0.7 + 0.3 * np.sin(times), height], axis=-1)


def sighted(camera, *objects, rate=30, start=0.0, seconds=3, noise=0.1):
    """Each object is a function from times to positions, NaN where unseen, and a radius."""
    times = np.arange(round(seconds * rate)) / rate
    points = np.stack([path(times + start) for path, _ in objects], axis=1)
    radii = np.array([each[1] for each in objects]) * camera.focal[0]
    radii = radii / camera.to_camera(points)[..., 2]
    pixels = np.random.default_rng(rate).normal(camera.project(points), noise)
    seen = np.isfinite(pixels[..., 0])
    return Sightings(times, np.nonzero(seen)[0], pixels[seen], radii[seen])


def draw(camera, time, hidden=(0, 0)):
    image = np.full((*camera.size[::-1], 3), (110, 90, 70), np.uint8)
    for mark in np.rint(16 * camera.project(MARKS)).astype(int).tolist():
        cv2.circle(image, mark, 32, (255, 255, 255), -1, cv2.LINE_AA, 4)
    for point in (TWIN,) if hidden[0] < time < hidden[1] else (TWIN, ball(np.array(time))):
        radius = RADIUS * camera.focal[0] / camera.to_camera(point)[2]
        center = np.rint(16 * camera.project(point)).astype(int).tolist()
        cv2.circle(image, center, round(16 * radius), (25, 20, 220), -1, cv2.LINE_AA, 4)
    return image


def write_shoot(folder, hidden=(0, 0)):
    """Write left.mp4 at 30 a second, right.mp4 at 25 that starts 0.13 s later, and points.csv."""
    for camera, rate, start in zip(CAMERAS, (30, 25), (0, 0.13), strict=False):
        images = (draw(camera, start + frame / rate, hidden) for frame in range(round(1.6 * rate)))
        write_film(folder / f"{camera.name}.mp4", images, rate)
    pixels = {camera.name: camera.project(MARKS) for camera in CAMERAS[:2]}
    write_set_points(folder / "points.csv", SetPoints(NAMES, MARKS, pixels))
    return folder
