"""A transition model as plain arrays, for files and for the .blend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..network import Network
from .familiarity import Familiarity
from .features import FEATURES, WAVES, Habits
from .model import TransitionModel

MARK, VERSION = "facewright_transitions", 2


def model_arrays(model: TransitionModel) -> dict[str, Any]:
    return {
        MARK: VERSION,
        "names": np.array(model.names),
        "units": model.units,
        "seconds": model.seconds,
        "gain": model.gain,
        **model.habits._asdict(),
        **model.familiarity._asdict(),
        **model.network.to_arrays(),
    }


def model_from(arrays: Mapping[str, Any]) -> TransitionModel:
    """Undo `model_arrays`. Raise KeyError, TypeError or ValueError if they make no model."""
    names = tuple(str(name) for name in arrays["names"])
    numbers = {name: np.asarray(each, float) for name, each in arrays.items() if name != "names"}
    if not all(np.isfinite(each).all() for each in numbers.values()):
        raise ValueError("a number is not finite")
    habits = Habits(*(numbers[name] for name in Habits._fields))
    poses, units, network = numbers["poses"], numbers["units"], Network.from_arrays(arrays)
    if numbers[MARK] == 1:  # which lacks the last feature
        first, *later = network.weights
        network = Network((np.pad(first, ((0, 1), (0, 0))), *later), network.biases)
    scales = (units, habits.spread, habits.pace)
    if not (
        all(each.shape == (len(names),) for each in (habits.mean, *scales))
        and habits.kinship.shape == (len(names), len(names))
        and np.min([*scales, habits.kinship.diagonal()]) > 0
        and poses.size
        and poses.shape[1:] == (len(names),)
        and (network.inputs, network.outputs) == (FEATURES, WAVES)
    ):
        raise ValueError("its arrays do not agree")
    bounds = (numbers[name].item() for name in Familiarity._fields[1:])
    seconds, gain = numbers["seconds"].item(), numbers["gain"].item()
    return TransitionModel(
        names, units, habits, Familiarity(poses, *bounds), network, seconds, gain
    )
