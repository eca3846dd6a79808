"""Simulated pictures of a calibration board, through known cameras."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from ..core.arrays import Floats
from ..core.geometry.rigid import rotation_matrices
from ..core.vision.boards import Board
from ..core.vision.camera import Camera
from ..core.vision.frame import Image

DISTANCE = 0.4  # meters from the cameras to where they all look
_SQUARE = 72  # pixels of the print
_OVERSAMPLED = 2


def arc_of_cameras(count: int, size: tuple[int, int], apart: float = 0.3) -> list[Camera]:
    """Return cameras with unlike lenses, `apart` radians from each other around the board."""
    cameras = []
    for number in range(count):
        focal, (x, y) = size[0] * (1 + 0.04 * number), np.multiply(size, 0.49 + 0.01 * number)
        turn = rotation_matrices(np.array([0.0, apart * number, 0.0]))
        middle = np.array([0, 0, DISTANCE])
        matrix = np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]])
        lens = np.array([-0.25 + 0.03 * number, 0.08, 0.001, -0.002, 0])
        cameras.append(Camera(f"camera{number}", size, matrix, lens, turn, middle - turn @ middle))
    return cameras


def board_poses(count: int, facing: float = 0.15, seed: int = 0) -> Iterator[tuple[Floats, Floats]]:
    """Yield rotations and translations of a board that is tilted and spun every way."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        tilt = rotation_matrices(random.uniform(-0.45, 0.45, 3) * [1, 1, 0] - [0, facing, 0])
        spin = rotation_matrices(np.array([0, 0, random.uniform(-np.pi, np.pi)]))
        yield tilt @ spin, random.uniform(-1, 1, 3) * [0.06, 0.035, 0.04] + [0, 0, DISTANCE]


def printed(board: Board, dictionary: str = "5X5_100", legacy: bool = False) -> Image:
    """Return the board with a white border of one square."""
    across, down = np.add(board.grid, 1).tolist()
    if board.charuco:
        markers = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{dictionary}"))
        pattern = cv2.aruco.CharucoBoard((across, down), 1.0, 0.75, markers)
        pattern.setLegacyPattern(legacy)
        squares = pattern.generateImage((across * _SQUARE, down * _SQUARE))
    else:
        squares = np.kron(np.indices((down, across)).sum(axis=0) % 2, np.full((_SQUARE,) * 2, 255))
    return np.pad(squares, _SQUARE, constant_values=255).astype(np.uint8)


def photograph(
    camera: Camera, board: Board, sheet: Image, pose: tuple[Floats, Floats], seed: int = 0
) -> Image:
    """Return a gray picture of the printed sheet in this pose, with blur and noise."""
    rotation, translation = pose
    rays, origin = _rays(camera) @ rotation.astype("f"), (camera.center - translation) @ rotation
    hits = origin[:2] - origin[2] * rays[..., :2] / rays[..., 2:]
    places = hits * _SQUARE / board.square + np.subtract(sheet.shape[::-1], 1) / 2
    soft = cv2.GaussianBlur(sheet, (0, 0), 1.0)
    across, down = np.moveaxis(places, -1, 0).astype("f")
    fine = cv2.remap(soft, across, down, cv2.INTER_LINEAR, borderValue=(110,))
    picture = cv2.resize(fine.astype("f"), camera.size, interpolation=cv2.INTER_AREA)
    picture = cv2.GaussianBlur(picture, (0, 0), 0.6) * 0.75 + 25
    noise = np.random.default_rng(seed).normal(0, 2, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8)


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> Floats:
    """Return the rays of a finer grid than the pixels, smoothly filled in from a coarse one."""
    width, height = (side // 4 for side in camera.size)
    grid = np.dstack(np.meshgrid(np.arange(-1, width + 1), np.arange(-1, height + 1)))
    rays = camera.resized((width, height)).rays(grid).astype(np.float32)
    step = 4 * _OVERSAMPLED
    return np.asarray(cv2.resize(rays, None, fx=step, fy=step)[step:-step, step:-step], np.float32)
