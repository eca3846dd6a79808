"""A small neural network, evaluated with numpy alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True, eq=False)
class Network:
    """Layers `x @ weights + biases`, with ReLU between them. Any scaling is folded in."""

    weights: tuple[Floats, ...]  # each (inputs, outputs), float32
    biases: tuple[Floats, ...]

    @property
    def inputs(self) -> int:
        return int(self.weights[0].shape[0])

    @property
    def outputs(self) -> int:
        return int(self.weights[-1].shape[1])

    def __call__(self, features: Floats) -> Floats:
        """Return the outputs (..., outputs) for features (..., inputs)."""
        rows: Floats = np.asarray(features, np.float32).reshape(-1, self.inputs)
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            rows = np.maximum(rows @ weights + biases, 0)
        rows = rows @ self.weights[-1] + self.biases[-1]
        return rows.reshape(*features.shape[:-1], self.outputs)

    def to_arrays(self) -> dict[str, Floats]:
        """Return the arrays to store, by name."""
        return {
            f"{kind}_{layer}": array
            for kind, arrays in (("weights", self.weights), ("biases", self.biases))
            for layer, array in enumerate(arrays)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Network":
        """Undo `to_arrays`. Raise ValueError or KeyError if they do not make a network."""
        layers = range(max(sum(name.startswith("weights_") for name in arrays), 1))
        weights, biases = (
            tuple(np.asarray(arrays[f"{kind}_{layer}"], np.float32) for layer in layers)
            for kind in ("weights", "biases")
        )
        sizes = [len(weights[0]), *(each.size for each in biases)]
        for layer in layers:
            if weights[layer].shape != tuple(sizes[layer : layer + 2]) or biases[layer].ndim != 1:
                raise ValueError("its layers do not fit together")
        if not all(np.isfinite(each).all() for each in weights + biases):
            raise ValueError("a weight is not finite")
        return cls(weights, biases)
