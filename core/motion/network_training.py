"""Fitting a `Network` with scikit-learn, on examples that are drawn afresh for each round."""

from collections.abc import Callable, Sequence

import numpy as np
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
) -> Steps[Network]:
    """Minimize squared error on `draw`'s features (N, I) and answers (N, O), one pass a round.

    Features are standardized here. Answers are not, so their scale weighs the outputs and should
    be near 1. The weights are averaged over the last half of the rounds, which settles the
    optimizer's noise without a schedule or frames spent on early stopping. Past `outlier`, an
    example's error counts by its length instead of its square: Huber's loss.
    """
    random = np.random.default_rng(seed)
    regressor = MLPRegressor(
        hidden_layer_sizes=tuple(hidden),
        alpha=decay,
        learning_rate_init=learning_rate,
        random_state=np.random.RandomState(seed),
    )
    mean: list[Floats] = []
    for done in range(rounds):
        yield Progress(done / rounds, "Training the network")
        features, answers = draw(random)
        if not done:
            center, spread = features.mean(0, dtype=float), features.std(0, dtype=float)
            spread[spread < 1e-6] = np.inf  # nothing can be learned from a constant
        regressor.set_params(batch_size=min(_BATCH, len(features)))
        features = (features - center.astype(np.float32)) / spread.astype(np.float32)
        if outlier and done:
            # scikit-learn has only squared error. Answers pulled to within `outlier` of the
            # present guess give that the gradient of Huber's.
            guess = regressor.predict(features).reshape(answers.shape)
            miss = np.linalg.norm(answers - guess, axis=1, keepdims=True)
            answers = guess + (answers - guess) * outlier / np.maximum(miss, outlier)
        regressor.partial_fit(features, answers[:, 0] if answers.shape[1] == 1 else answers)
        present = [each.astype(float) for each in regressor.coefs_ + regressor.intercepts_]
        count = done - rounds // 2 + 1
        if count > 1:
            present = [old + (new - old) / count for old, new in zip(mean, present, strict=True)]
        mean = present
    weights, biases = mean[: len(hidden) + 1], mean[len(hidden) + 1 :]
    weights[0] = weights[0] / spread[:, None]
    biases[0] = biases[0] - center @ weights[0]
    return Network(*(tuple(each.astype(np.float32) for each in kind) for kind in (weights, biases)))
