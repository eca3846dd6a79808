"""Label training footage with a model so far, and see which of its dots are real."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...progress import Progress, Steps
from ..frame import Image
from ..recording import Recording
from .detection import find_dots
from .layout import (
    dots_on_skin,
    recurring,
    unlabeled_dots,
)
from .model import MOST_DOTS, DotModel
from .tracker import DotTracker
from .tracks import DotState

FEWEST_DOTS = 20
_STUDIED_FRAMES = 300  # spread over the footage
_RARE = 0.04  # of the frames: a dot that is seen less often is taken for chance


@dataclass(frozen=True, eq=False)
class Study:
    """The frames that were labeled well."""

    frames: Ints  # (F,)
    positions: Floats  # (F, M, 3); NaN unless tracked
    sightings: Floats  # (N, 4): unlabeled dots at rest, and whether they looked like paint
    share: float  # of the studied frames
    painted: Ints  # the markers that look and behave like paint

    def with_dots(self, kept: Ints, added: int) -> "Study":
        unknown = np.full((len(self.frames), added, 3), np.nan)
        return replace(self, positions=np.hstack([self.positions[:, kept], unknown]))


def study_steps(model: DotModel, recording: Recording, rest_frame: int) -> Steps[Study]:
    step = -(-recording.frame_count // _STUDIED_FRAMES)
    frames = range(rest_frame % step, recording.frame_count, step)
    tracker, positions, sightings = DotTracker(model, thorough=True), [], []
    odd = []
    paired = model.facing.all(axis=0)
    usual = np.where(paired, DotState.TRACKED, DotState.ONE_VIEW)
    for number, images in enumerate(recording.read(frames)):
        yield Progress(number / len(frames), "Labeling the footage")
        frame = tracker.step(images)
        tracked = frame.states == usual
        positions.append(np.where(tracked[:, None], frame.positions, np.nan))
        found = np.zeros((0, 4))
        if tracked.any():
            found = unlabeled_dots(model.cameras, tracker.views, frame, model.rest)
        sightings.append(found)
        odd.append(tracker.oddness)
    counts = np.isfinite(np.array(positions)[..., 0]).sum(axis=1)
    if counts.max() < FEWEST_DOTS:
        raise FacewrightError(
            f"The dots of '{recording.name}' could not be followed. Check the calibration, and "
            "that the cameras are synchronized."
        )
    good = np.flatnonzero(counts >= 0.85 * np.percentile(counts[counts > 0], 90))
    return Study(
        np.array(frames)[good],
        np.array(positions)[good],
        np.concatenate([sightings[number] for number in good]),
        len(good) / len(frames),
        _painted(model.rest, np.array(positions)[good], np.array(odd)[good]),
    )


def _painted(rest: Floats, positions: Floats, looked: Floats) -> Ints:
    """Return the markers that are no eye's corner or tuft of brow, unless one that holds well."""
    seen, tracked = np.isfinite(looked).mean(axis=0), np.isfinite(positions[..., 0]).mean(axis=0)
    odd = np.nan_to_num(looked).mean(axis=0) / np.maximum(seen, 1e-9)
    apart = cdist(rest, rest)
    spacing = np.median(np.sort(apart, axis=1)[:, 1])
    crowding = ((apart < 0.6 * spacing) & (odd < odd[:, None])).any(axis=1)
    allowed = np.interp(tracked * ~crowding, (0.4, 0.85), (0.55, 1.3))
    return np.flatnonzero((seen > 0.2) & (odd < allowed))


def further_dots(
    model: DotModel, rest: Floats, study: Study, images: Sequence[Image], skin: Floats | None
) -> tuple[Floats, Bools]:
    """Return the dots (N, 3) that the rest frame did not pair, and who faces them (C, N).

    With a `skin` to place them on, these include the dots that only one camera sees.
    """
    clear, every = study.sightings[study.sightings[:, 3] > 0, :3], study.sightings[:, :3]
    added = recurring(clear, rest, max(_RARE * len(study.frames), 2))
    faint = recurring(every, np.vstack([rest, added]), max(0.8 * len(study.frames), 10))
    added = np.vstack([added, faint])
    facing = np.ones((len(images), len(added)), bool)
    for number, (camera, look) in enumerate(zip(model.cameras, model.looks, strict=True)):
        if skin is not None:
            pixels = find_dots(images[number], look).centers
            found = dots_on_skin(camera, pixels, skin, np.vstack([rest, added]))
            alone = np.arange(len(images))[:, None] == np.full(len(found), number)
            added, facing = np.vstack([added, found]), np.hstack([facing, alone])
    return added[: MOST_DOTS - len(rest)], facing[:, : MOST_DOTS - len(rest)]
