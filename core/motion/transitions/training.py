"""Training a transition model on a library, and checking that it is worth using."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...progress import Steps, portion
from ...rig.curves import ControlCurves
from ...rig.sides import swap_sides
from ..harness.measures import recorded_error
from ..harness.scenarios import CONTEXT, batches, every_gap
from ..network_training import fit_network_steps
from .examples import FEWEST_FRAMES, Examples
from .familiarity import Familiarity
from .features import Habits
from .model import TransitionModel
from .recordings import FaceRecordings, face_recordings, spelled_alike
from .settings import DEFAULT_DURATION, RATE, TransitionSettings

LEAST_SECONDS = 4
_HIDDEN, _MEMBERS, _OUTLIER, _DECAY = (64, 64), 4, 1.0, 0.03
_MOVES = 1e-3  # of a control's range
_BLOCK_FRAMES, _FOLDS = 120, 5
_CHECK_EFFORT, _MOST_CHECKS = 0.2, 2000
_EMPHASIS, _MOST_EMPHASIS = 5.0, 0.5  # an added frame's weight; all of theirs over the library's


def train_transitions_steps(
    segments: Sequence[ControlCurves],
    settings: TransitionSettings | None = None,
    added: Sequence[ControlCurves] = (),
) -> Steps[TransitionModel]:
    """Learn from unbroken segments. The `added` ones, such as a test's worst cases, count more.

    A short first run, without a fifth of the frames, measures the gain over the plain blend.
    """
    settings = settings or TransitionSettings()
    library = face_recordings(segments)
    takes = _usable(library.poses)
    if (seconds := sum(map(len, takes)) / RATE) < LEAST_SECONDS:
        raise FacewrightError(
            f"Training needs {LEAST_SECONDS} s of clips that each last {FEWEST_FRAMES / RATE:.1f} "
            f"s or more, and there are {seconds:.1f} s. Add clips; a minute or two is good."
        )
    learned, unseen = _split(takes)
    brief = replace(settings, rounds=max(round(settings.rounds * _CHECK_EFFORT), 2))
    share = brief.rounds / (brief.rounds + settings.rounds)
    gain = 0.0
    if unseen and _moving(library, learned).any():
        first = yield from portion(_fit(library, learned, [], brief), 0, share)
        gain = _gain(first, replace(library, poses=tuple(unseen)), settings)
    _, (_, *added) = spelled_alike([library.curves(takes[0]), *added])
    extra = [each.resampled(library.names, _frames(each)) for each in added]
    model = yield from portion(_fit(library, takes, _usable(extra), settings), share, 1)
    return replace(model, gain=gain)


def mirror_columns(names: Sequence[str], limits: Floats) -> Ints:
    """Return each control's opposite. One that has two directions might need its sign flipped."""
    columns = {name: column for column, name in enumerate(names) if limits[0, column] >= 0}
    return np.array(
        [
            columns.get(swap_sides(name), column) if name in columns else column
            for column, name in enumerate(names)
        ]
    )


def _fit(
    library: FaceRecordings, takes: list[Floats], extra: list[Floats], settings: TransitionSettings
) -> Steps[TransitionModel]:
    kept = np.flatnonzero(_moving(library, takes + extra))
    if not len(kept):
        raise FacewrightError("Nothing moves in the clips. Add clips of a performance.")
    names, limits = tuple(library.names[column] for column in kept), library.limits[:, kept]
    mirror = mirror_columns(names, limits) if settings.mirror else np.arange(len(names))
    units = np.abs(limits).max(axis=0).astype(np.float32)
    frames, more = sum(map(len, takes)), sum(map(len, extra))
    emphasis = min(_EMPHASIS, _MOST_EMPHASIS * frames / max(more, 1))
    weights = np.repeat([1, emphasis], [len(takes), len(extra)])
    takes = [take[:, kept] / units for take in takes + extra]
    habits = Habits.of(takes, mirror)
    examples = Examples(takes, weights, habits, mirror, settings)
    network = yield from fit_network_steps(
        examples,
        _HIDDEN,
        int(settings.rounds),
        int(settings.seed),
        decay=_DECAY,
        outlier=_OUTLIER,
        members=_MEMBERS,
    )
    longest = min(settings.longest, _room(takes) / RATE * (1 + settings.retime))
    familiarity = Familiarity.of(takes, mirror, longest)
    return TransitionModel(names, units, habits, familiarity, network, frames / RATE, gain=1.0)


def _gain(model: TransitionModel, unseen: FaceRecordings, settings: TransitionSettings) -> float:
    seconds = min(DEFAULT_DURATION, settings.longest, model.familiarity.longest)
    steps = min(int(seconds * RATE), _room(unseen.poses))
    gaps = every_gap(unseen, steps, -(-sum(map(len, unseen.poses)) // _MOST_CHECKS))
    squares = np.zeros(2)
    for _, batch in batches(unseen, gaps):
        paths = (unseen.method(each)(batch).paths for each in (model, None))
        squares += [(recorded_error(batch, each) ** 2).sum() for each in paths]
    return float(1 - np.sqrt(squares[0] / squares[1])) if squares[1] else 0.0


def _split(takes: list[Floats]) -> tuple[list[Floats], list[Floats]]:
    """Cut the takes into blocks, and return most of them and the rest."""
    size = min(_BLOCK_FRAMES, sum(map(len, takes)) // _FOLDS)
    blocks = [block for take in takes for block in np.array_split(take, max(len(take) // size, 1))]
    held = range(min(_FOLDS, len(blocks)) // 2, len(blocks), _FOLDS)
    return [b for index, b in enumerate(blocks) if index not in held], [blocks[i] for i in held]


def _moving(library: FaceRecordings, takes: list[Floats]) -> Bools:
    ranges = [np.ptp(take, axis=0) for take in takes]
    return np.asarray(np.max(ranges, axis=0, initial=0) > _MOVES * library.limits[1])


def _usable(takes: Sequence[Floats]) -> list[Floats]:
    return [take for take in takes if len(take) >= FEWEST_FRAMES]


def _room(takes: Sequence[Floats]) -> int:
    """Return the most frames that a gap in these takes can span."""
    return max(map(len, takes)) - 2 * CONTEXT + 1


def _frames(curves: ControlCurves) -> Floats:
    return np.asarray(curves.times[0] + np.arange(round(curves.duration * RATE) + 1) / RATE)
