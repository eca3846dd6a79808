"""Calibration boards: their corners, and the orders in which a camera may list them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..errors import FacewrightError

_MOST_CORNERS = 40  # along one side


@dataclass(frozen=True)
class Board:
    """A checkerboard is counted in inner corners and a ChArUco board in squares, as in OpenCV."""

    columns: int
    rows: int
    square: float  # meters along a square's side
    charuco: bool = False

    def __post_init__(self) -> None:
        if not (min(self.grid) >= 3 and max(self.grid) <= _MOST_CORNERS):
            raise FacewrightError(
                f"A board needs from 3 to {_MOST_CORNERS} inner corners each way, and "
                f"{self.columns}x{self.rows} has {self.grid[0]} by {self.grid[1]}."
            )
        if not 1e-5 <= self.square <= 1000:
            raise FacewrightError(
                f"A square cannot be {self.square:g} m wide. Give its side in meters, as 0.025."
            )

    def __str__(self) -> str:
        kind = "ChArUco board of {}x{} squares" if self.charuco else "board of {}x{} inner corners"
        return kind.format(self.columns, self.rows)

    @property
    def grid(self) -> tuple[int, int]:
        """The inner corners across and down."""
        return self.columns - self.charuco, self.rows - self.charuco

    @property
    def corners(self) -> Floats:
        """The inner corners (N, 3), row by row, in meters from the board's middle."""
        down, across = np.indices(self.grid[::-1]).reshape(2, -1)
        points = np.column_stack([across, down, 0 * down]) * float(self.square)
        return points - points.mean(axis=0)

    @property
    def orders(self) -> list[Ints]:
        """The corners' indices (N,) under each turn that may leave the board looking the same."""
        grid = np.arange(len(self.corners)).reshape(self.grid[::-1])
        turns = (0,) if self.charuco else range(4) if self.columns == self.rows else (0, 2)
        return [np.rot90(grid, turn).ravel() for turn in turns]
