"""Find a board's corners in a picture, to a fraction of a pixel."""

from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np

from ..arrays import Floats
from .boards import Board
from .frame import Image

_SEARCHED = 1280  # pixels along the long side of the picture that is searched
_LARGEST_WINDOW = 24  # pixels from a corner to the edge of the patch that refines it
_FEWEST = 8  # corners of a board that is partly seen
_MARKER = 0.72  # of a square. It only gives each corner's first guess, so it need not be exact
# The smaller dictionaries of a family are the start of its largest.
_DICTIONARIES = ("4X4_1000", "5X5_1000", "6X6_1000", "7X7_1000", "ARUCO_ORIGINAL", "APRILTAG_36h11")


class _Print(NamedTuple):
    """One of the ways in which a ChArUco board of a given size is printed."""

    dictionary: str
    sideways: bool  # its markers count along what the user calls a column
    legacy: bool  # OpenCV before 4.6 started an even number of rows with a white square


class BoardFinder:
    """Finds one board in many pictures, and learns from them how a ChArUco board is printed."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._prints = [
            _Print(*each) for each in product(_DICTIONARIES, (False, True), (False, True))
        ]

    def find(self, gray: Image) -> Floats:
        """Return the pixels (N, 2) of `board.corners`, with NaN for those that are not seen."""
        shrink = min(1.0, _SEARCHED / max(gray.shape))
        small: Any = cv2.resize(gray, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)
        if not self._board.charuco:
            return self._refined(gray, (self._checkerboard(small) + 0.5) / shrink - 0.5, 0.25)
        corners = (self._charuco(small) + 0.5) / shrink - 0.5
        if shrink < 1 and np.isnan(corners).mean() > 0.5:  # small markers need every pixel
            corners = self._charuco(gray)
        return self._refined(gray, corners, 0.13)  # the patch must stop short of the markers

    def _nothing(self) -> Floats:
        return np.full((len(self._board.corners), 2), np.nan)

    def _checkerboard(self, gray: Image) -> Floats:
        grid = self._board.grid
        flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_FAST_CHECK
        found, corners = cv2.findChessboardCorners(gray, grid, flags=flags)
        if not found:  # slower, but it copes with blur, glare and a thin border
            found, corners = cv2.findChessboardCornersSB(gray, grid)
        if not found:
            return self._nothing()
        rows = np.array(corners, float).reshape(grid[1], grid[0], 2)
        mirrored = np.linalg.det([rows[0, -1] - rows[0, 0], rows[-1, 0] - rows[0, 0]]) < 0
        return (rows[:, ::-1] if mirrored else rows).reshape(-1, 2)

    def _charuco(self, gray: Image) -> Floats:
        markers: dict[str, Any] = {}
        for each in self._prints:
            dictionary = cv2.aruco.getPredefinedDictionary(
                getattr(cv2.aruco, f"DICT_{each.dictionary}")
            )
            if each.dictionary not in markers:
                markers[each.dictionary] = cv2.aruco.ArucoDetector(dictionary).detectMarkers(gray)
            outlines, names, _ = markers[each.dictionary]
            if len(outlines) < 4:
                continue
            size = (self._board.columns, self._board.rows)[:: -1 if each.sideways else 1]
            pattern = cv2.aruco.CharucoBoard(size, 1.0, _MARKER, dictionary)
            pattern.setLegacyPattern(each.legacy)
            pixels, indices, *_ = cv2.aruco.CharucoDetector(pattern).detectBoard(
                gray, None, None, outlines, names
            )
            corners = self._nothing()
            if indices is not None:
                corners[np.ravel(indices)] = np.reshape(pixels, (-1, 2))
            if each.sideways:
                corners = np.rot90(corners.reshape(*self._board.grid, 2)).reshape(-1, 2)
            if self._spans(corners):
                if np.isfinite(corners).mean() > 0.5:
                    self._prints = [each]
                return corners
        return self._nothing()

    def _spans(self, corners: Floats) -> bool:
        """Return whether enough corners are seen, and off one line, to place the board."""
        seen = self._board.corners[np.isfinite(corners[:, 0]), :2] / self._board.square
        return len(seen) >= _FEWEST and np.linalg.eigvalsh(np.cov(seen.T))[0] > 0.2

    def _refined(self, gray: Image, corners: Floats, reach: float) -> Floats:
        """Move each corner to where the edges within `reach` squares of it meet."""
        rows = corners.reshape(*self._board.grid[::-1], 2)
        sides = np.concatenate([np.diff(rows, axis=axis).reshape(-1, 2) for axis in (0, 1)])
        if np.isnan(sides).all():
            return self._nothing()
        shortest = np.nanmin(np.linalg.norm(sides, axis=1))
        window = int(np.clip(round(reach * shortest), 2, _LARGEST_WINDOW))
        last = np.subtract(gray.shape[::-1], 1)
        usable = ((corners >= window) & (corners <= last - window)).all(axis=1)
        refined = self._nothing()
        if usable.any():
            until = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 50, 1e-3)
            guesses = corners[usable].astype(np.float32)
            refined[usable] = cv2.cornerSubPix(gray, guesses, (window, window), (-1, -1), until)
        return refined if self._spans(refined) else self._nothing()
