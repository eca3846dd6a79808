"""A trained model, and the one way in which every transition is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...rig.names import name_words
from ..network import Network
from .blends import Ends, plain_blend, settled
from .familiarity import Familiarity
from .features import Habits, amplitudes, describe, waves
from .settings import RATE

NO_MODEL = "there is no model"
NO_GAIN = "the model did no better on the clips that it was checked on"


@dataclass(frozen=True, eq=False)
class TransitionModel:
    """Knows only the controls that moved in its takes. The others get the plain blend."""

    names: tuple[str, ...]
    units: Floats  # (C,): each control's range
    habits: Habits
    familiarity: Familiarity
    network: Network
    seconds: float  # of takes that it learned from
    gain: float  # the share of the plain blend's error that it removed, on unseen stretches

    def summary(self) -> str:
        learned = f"{len(self.names)} controls, learned from {self.seconds:.0f} s"
        if self.gain <= 0:
            return f"{learned}. It is no better than a plain blend, which is used instead"
        return f"{learned}. {self.gain:.0%} less error than a plain blend on unseen frames"

    def columns_in(self, names: Sequence[str]) -> Ints:
        """Return where each of its controls is among these names, or -1. Spelling may differ."""
        exact = {name: column for column, name in enumerate(names)}
        others = exact.keys() - self.names
        loose = {tuple(name_words(name)): exact[name] for name in sorted(others)}
        loose.pop((), None)  # names in other alphabets have no words
        columns = np.array([exact.get(n, loose.get(tuple(name_words(n)), -1)) for n in self.names])
        if (columns < 0).all():
            raise FacewrightError(
                f"The transition model is for other controls, such as '{self.names[0]}'. "
                "Train one on takes of this rig."
            )
        return columns


class Transitions(NamedTuple):
    paths: Floats  # (N, S, C)
    plain_because: list[str]  # for each; empty where the model was used


def transitions(
    model: TransitionModel | None, names: Sequence[str], ends: Ends, shares: Floats, limits: Floats
) -> Transitions:
    """Return the poses at these shares (S,) of the way, within the limits (2, C)."""
    paths = plain_blend(ends, shares)
    reasons = np.full(len(paths), NO_GAIN if model else NO_MODEL, object)
    if model and model.gain > 0:
        columns = model.columns_in(names)
        known = columns >= 0
        own = ends.mapped(lambda each: each[:, columns] * known / model.units)
        reasons[:] = ""
        for reason, doubtful in model.familiarity.doubts(own).items():
            reasons[doubtful & (reasons == "")] = reason
        detours = _detours(model, own, shares) * model.units * (reasons == "")[:, None, None]
        paths[..., columns[known]] += detours[..., known]
    return Transitions(settled(paths, ends, shares, limits), reasons.tolist())


def next_pose(
    model: TransitionModel | None,
    names: Sequence[str],
    pose: Floats,
    velocity: Floats,
    target: Floats,
    time_left: float,
    step: float,
) -> Floats:
    """Return the pose (C,) `step` seconds on, for a target that may change as the face moves."""
    if not (step > 0 and np.isfinite([*pose, *velocity, *target, time_left]).all()):
        raise FacewrightError("A transition needs finite numbers, and a step above zero.")
    pose, velocity, target = (np.array([each], float) for each in (pose, velocity, target))
    rest, duration = np.zeros_like(pose), max(time_left, step)
    ends = Ends(pose, velocity, rest, target, rest, rest, np.array([duration]))
    shares = np.array([1.0 if duration < step * (1 + 1e-6) else step / duration])
    limits = usual_limits(np.concatenate([pose, target]))
    return np.asarray(transitions(model, names, ends, shares, limits).paths[0, 0])


def usual_limits(values: Floats) -> Floats:
    """Return limits (2, C) for curves with no rig: 0 or -1 to 1, or as far as they go."""
    low, high = values.min(axis=0), values.max(axis=0)
    return np.array([np.where(low < -0.05, np.minimum(low, -1), 0), np.maximum(high, 1)], float)


def _detours(model: TransitionModel, ends: Ends, shares: Floats) -> Floats:
    """Return what the network adds to the plain blend (N, S, C)."""
    answers = model.network(np.stack(describe(ends, model.habits), axis=-1, dtype=np.float32))
    held = (ends.start == ends.target) & (ends.start_velocity == 0) & (ends.target_velocity == 0)
    sizes = amplitudes(ends, model.habits) * ~held
    # Eased in over the first and last learned frame, so that faster rates keep the ends' velocity.
    edge = np.clip(np.minimum(shares, 1 - shares) * ends.duration[:, None] * RATE, 0, 1)
    fade = edge * (2 - edge)
    return np.asarray(waves(shares) @ answers.swapaxes(1, 2) * sizes[:, None] * fade[..., None])
