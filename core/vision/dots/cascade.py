"""A cascaded regressor that finds the face's pose in one camera's picture, from any start.

Each stage reads the blurred picture around the dots' current places and corrects the prior's
weights linearly; later stages blur less.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ...arrays import Floats
from ...markers.prior import MM
from ...progress import Progress, Steps
from ..camera import Camera
from .detection import Reduced
from .prior import DotPrior, pixels_per_meter

BLURS = (8 * MM, 5 * MM, 3 * MM, 2 * MM, 1.5 * MM)
FEATURES = 5  # for each dot and stage
_STARTS = (700, 2000)  # in all, for one picture and for many
_SLOPE = 12.0  # log gray levels at which a feature saturates, so that no hand or glare dominates
_PROBES = np.array(
    [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (2.5, 0), (-2.5, 0), (0, 2.5), (0, -2.5)], np.float32
)
_MIXES = np.array(
    [
        (-2, 0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0),
        (0, 1, -1, 0, 0, 0, 0, 0, 0),
        (0, 0, 0, 1, -1, 0, 0, 0, 0),
        (0, 0, 0, 0, 0, 0.5, -0.5, 0, 0),
        (0, 0, 0, 0, 0, 0, 0, 0.5, -0.5),
    ],
    np.float32,
).T / np.float32(_SLOPE)


def predict_weights(stages: Floats, prior: DotPrior, camera: Camera, picture: Reduced) -> Floats:
    """Return the prior's weights (K,) in a picture. `stages` is (stages, features + 1, K)."""
    weights = np.zeros((1, len(prior.modes)), np.float32)
    for stage, blur in zip(stages, BLURS, strict=True):
        weights = (
            weights + _features(prior, camera, picture, weights, blur) @ stage[:-1] + stage[-1]
        )
    return np.asarray(weights[0])


def train_cascade_steps(
    prior: DotPrior, camera: Camera, pictures: Sequence[Reduced], labels: Floats
) -> Steps[Floats]:
    """Return the stages that lead to each picture's weights, `labels` (N, K)."""
    from sklearn.linear_model import Ridge  # slow to load, and tracking does without it

    random = np.random.default_rng(0)
    starts_each = int(np.clip(80 * len(pictures), *_STARTS)) // len(pictures)
    shape = (len(pictures), starts_each, len(prior.modes))
    # Starts around the label teach expressions that no picture shows; those around the mean,
    # where tracking starts, teach the large ones.
    starts = labels[:, None] * (random.random((*shape[:2], 1)) < 0.6)
    starts = starts + random.normal(size=shape) * random.uniform(0.2, 1.4, (*shape[:2], 1))
    hidden = _hidden_patches(prior.mean, shape[0] * shape[1], random)
    stages = []
    for number, blur in enumerate(BLURS):
        yield Progress(number / len(BLURS), "Training the predictor")
        features = np.concatenate(
            [_features(prior, camera, *pair, blur) for pair in zip(pictures, starts, strict=True)]
        )
        features[hidden] = 0
        wanted = (labels[:, None] - starts).reshape(len(features), -1).astype(np.float32)
        ridge = Ridge(alpha=0.03 * len(features), solver="cholesky").fit(features, wanted)
        stages.append(np.vstack([ridge.coef_.T, ridge.intercept_]))
        starts = starts + ridge.predict(features).reshape(shape)
        # A stage fits its own examples too well; the next must expect worse.
        starts += random.normal(size=shape) * random.uniform(0, 0.5 / (number + 1), (*shape[:2], 1))
    return np.array(stages, np.float32)


def _hidden_patches(rest: Floats, count: int, random: np.random.Generator) -> np.ndarray:
    """Return which features a pretended hand covers, in a third of `count` examples."""
    distances = np.linalg.norm(rest[random.integers(len(rest), size=count), None] - rest, axis=2)
    return np.repeat(distances < random.uniform(-0.12, 0.06, (count, 1)), FEATURES, axis=1)


def _features(
    prior: DotPrior, camera: Camera, picture: Reduced, weights: Floats, blur: float
) -> Floats:
    width = blur * pixels_per_meter(camera, prior.mean) / picture.factor
    box = (2 * round(width) + 1,) * 2
    image = cv2.blur(cv2.blur(picture.image, box), box)
    centers = picture.from_full(np.nan_to_num(camera.project(prior.shape(weights))))
    probes = (centers[:, :, None] + np.float32(width) * _PROBES).reshape(len(weights), -1, 2)
    levels = cv2.remap(image, probes, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    mixed = levels.reshape(-1, len(_PROBES)).astype(np.float32) @ _MIXES
    return np.tanh(mixed).reshape(len(weights), -1)
