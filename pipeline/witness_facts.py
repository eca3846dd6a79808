"""What a camera file says about a calibration from known points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.vision.witness import WitnessFit


def witness_facts(fits: Sequence[WitnessFit], names: Sequence[str]) -> dict[str, Any]:
    errors = np.array([fit.errors for fit in fits])
    return {
        "rms_pixels": float(np.sqrt(np.nanmean(errors**2))),
        "fit": [
            {
                "name": fit.camera.name,
                "rms_pixels": fit.rms_pixels,
                "focal": float(fit.camera.focal[0]),
                "focal_error": fit.focal_error,
                "position": fit.camera.center.tolist(),
                "errors": {
                    name: error
                    for name, error in zip(names, fit.errors.tolist(), strict=True)
                    if np.isfinite(error)
                },
            }
            for fit in fits
        ],
        "warnings": [warning for fit in fits for warning in fit.warnings],
    }
