"""What blending alone loses in fast speech: lips that meet, and vowels that part them."""

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..signals import smoothstep
from .coarticulation import ROUNDING
from .contact_fit import ContactFit
from .contact_lips import MIDDLE
from .settings import RATE
from .visemes import BITTEN, CLOSED, OPEN_VOWELS, Segments

_HOLD = RATE / 24  # rows: a contact lasts through a frame of film, if its neighbors leave room
_CLOSING, _RELEASE = 5.0, 4.0  # rows, at most
_KEPT_ROUNDING = {CLOSED: 0.7, BITTEN: 0.35}
_LEAST_OPENING, _ENOUGH_OPENING = 0.65, 6.0  # of a vowel's own gap, and in millimeters


class Contact:
    """The rows in which the lips hold a viseme, and the eased way into and out of them."""

    def __init__(self, segments: Segments, viseme: int, count: int) -> None:
        self.viseme = viseme
        self.pull = np.zeros(count)  # 1 while held
        self._source = np.zeros(count, int)  # the held row that each row eases from
        middles = segments.middles * RATE
        for index in np.flatnonzero(segments.visemes == viseme):
            start, end = segments.starts[index] * RATE, segments.ends[index] * RATE
            if end < 0 or start > count:
                continue
            before, middle, after = middles[index - 1 : index + 2]
            # The end of a stop is its burst, by when the lips have parted.
            last = min(max(end - min(0.25 * (end - start), 2), np.ceil(middle)), after - 1.5)
            first = max(
                min(start + 0.15 * (end - start), np.floor(last) - np.ceil(_HOLD)), before + 1.5
            )
            first = int(np.clip(min(np.ceil(first), np.round(middle)), 0, count - 1))
            last = int(np.clip(max(np.floor(last), np.round(middle)), 0, count - 1))
            rows = np.arange(max(first - int(_CLOSING), 0), min(last + int(_RELEASE) + 1, count))
            closing = np.clip(first - before, 1, _CLOSING)
            release = np.clip(after - last, 1, _RELEASE)
            pull = smoothstep(1, 0, np.maximum((first - rows) / closing, (rows - last) / release))
            stronger = rows[pull > self.pull[rows]]
            self._source[stronger] = np.clip(stronger, first, last)
            self.pull[rows] = np.maximum(self.pull[rows], pull)

    @property
    def held(self) -> Bools:
        return np.asarray(self.pull == 1)

    def approach(self, values: Floats, pose: Floats, articulators: Ints) -> None:
        """Blend values (F, C) toward the viseme's pose, keeping some of their rounding."""
        shares = np.where(articulators == ROUNDING, 1 - _KEPT_ROUNDING[self.viseme], 1)
        values += self.pull[:, None] * shares * (pose - values)

    def settle(self, values: Floats, fit: ContactFit) -> None:
        """Make the contact exact in the held rows, and ease the change out around them."""
        changes, poses = np.zeros_like(values), values[self.held]
        changes[self.held] = (fit.close if self.viseme == CLOSED else fit.bite)(poses) - poses
        values += self.pull[:, None] * changes[self._source]
        values[:] = fit.mouth.tidy(values)


def keep_apart(values: Floats, fit: ContactFit, rows: Bools) -> None:
    """Open the jaw in those of these rows whose lips pass through each other."""
    gaps = np.tile(fit.least_gaps, (rows.sum(), 1))
    values[rows] += fit.part(values[rows], gaps)[:, None] * fit.mouth.jaw


def open_vowels(
    values: Floats, segments: Segments, targets: Floats, fit: ContactFit, loose: Floats
) -> None:
    """Open the jaw on the open vowels that their neighbors have all but swallowed.

    `loose` (F,) falls to 0 at a contact.
    """
    vowels = np.flatnonzero(np.isin(segments.visemes, OPEN_VOWELS) & (segments.middles >= 0))
    rows: Ints = np.minimum(np.round(segments.middles[vowels] * RATE).astype(int), len(values) - 1)
    gaps = np.full((len(rows), len(fit.least_gaps)), -np.inf)
    gaps[:, MIDDLE] = np.minimum(_LEAST_OPENING * fit.lips.gap(targets[vowels]), _ENOUGH_OPENING)
    amounts, opening = fit.part(values[rows], gaps), np.zeros(len(values))
    for offset in range(-3, 4):
        near = np.clip(rows + offset, 0, len(values) - 1)
        np.maximum.at(opening, near, amounts * np.cos(offset * np.pi / 8) ** 2)
    values += (loose * opening)[:, None] * fit.mouth.jaw
