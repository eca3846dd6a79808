"""Fitting a `Network` with scikit-learn, on examples that are drawn afresh for each round."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from sklearn.neural_network import MLPRegressor

from ..arrays import Floats
from ..progress import Progress, Steps
from .network import Network

Draw = Callable[[np.random.Generator], tuple[Floats, Floats]]
_BATCH = 256


def fit_network_steps(
    draw: Draw,
    hidden: Sequence[int],
    rounds: int,
    seed: int = 0,
    *,
    decay: float = 1e-3,
    learning_rate: float = 2e-3,
    outlier: float | None = None,
    members: int = 1,
) -> Steps[Network]:
    """Minimize squared error on `draw`'s features (N, I) and answers (N, O), one pass a round.

    Features are standardized here. Answers are not, so their scale weighs the outputs and should
    be near 1. The weights are averaged over the last half of the rounds, which settles the
    optimizer's noise without a schedule or frames spent on early stopping. Past `outlier`, an
    example's error counts by its length instead of its square: Huber's loss. Several `members`
    start from different weights, and are joined into one network that gives their mean.
    """
    random, starts = np.random.default_rng(seed), np.random.RandomState(seed)
    regressors = [
        MLPRegressor(
            hidden_layer_sizes=tuple(hidden),
            alpha=decay,
            learning_rate_init=learning_rate,
            random_state=starts,
        )
        for _ in range(members)
    ]
    settled: list[list[Any]] = [[] for _ in regressors]
    for done in range(rounds):
        features, answers = draw(random)
        if not done:
            center, spread = features.mean(0, dtype=float), features.std(0, dtype=float)
            spread[spread < 1e-6] = np.inf  # nothing can be learned from a constant
        features = (features - center.astype(np.float32)) / spread.astype(np.float32)
        for member, regressor in enumerate(regressors):
            yield Progress((done + member / members) / rounds, "Training the network")
            _one_pass(regressor, features, answers, outlier if done else None)
            if done >= rounds // 2:
                present = regressor.coefs_ + regressor.intercepts_
                sums = settled[member] or [0.0] * len(present)
                settled[member] = [old + new for old, new in zip(sums, present, strict=True)]

    layers = [np.array(each, float) / (rounds - rounds // 2) for each in zip(*settled, strict=True)]
    first, *inner, last = layers[: len(hidden) + 1]
    weights = [
        np.hstack(first) / spread[:, None],
        *(block_diag(*each) for each in inner),
        np.vstack(last) / members,
    ]
    biases = [*(each.ravel() for each in layers[len(hidden) + 1 : -1]), layers[-1].mean(axis=0)]
    biases[0] = biases[0] - center @ weights[0]
    return Network(*(tuple(each.astype(np.float32) for each in kind) for kind in (weights, biases)))


def _one_pass(
    regressor: MLPRegressor, features: Floats, answers: Floats, outlier: float | None
) -> None:
    if outlier:
        # scikit-learn has only squared error. Answers pulled to within `outlier` of the present
        # guess give that the gradient of Huber's.
        guess = regressor.predict(features).reshape(answers.shape)
        miss = np.linalg.norm(answers - guess, axis=1, keepdims=True)
        answers = guess + (answers - guess) * outlier / np.maximum(miss, outlier)
    regressor.set_params(batch_size=min(_BATCH, len(features)))
    with warnings.catch_warnings():
        # scikit-learn swallows Ctrl+C, with this warning.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            regressor.partial_fit(features, answers[:, 0] if answers.shape[1] == 1 else answers)
        except UserWarning as warning:
            if isinstance(warning.__context__, KeyboardInterrupt):
                raise warning.__context__ from None
            raise
