"""Audio2Face's blendshape export: JSON with a row of weights for each frame."""

from collections import Counter
from pathlib import Path

import numpy as np

from ..core.errors import FacewrightError
from ..core.rig.capture import Capture
from ..core.rig.curves import ControlCurves
from .curve_table import check_curves_size
from .json_fields import read_json

MAX_BYTES = 500_000_000  # it is parsed whole; this is about 100 minutes at 60 frames a second
_ASSUMED_RATE = 60.0


def read_audio2face(path: Path | str) -> Capture:
    """Read an export with any set of poses."""
    path = Path(path)
    source, export = path.name, read_json(path, MAX_BYTES)

    def damaged(fault: str) -> FacewrightError:
        return FacewrightError(f"'{source}' {fault}. Export it from Audio2Face again.")

    fields = {key.lower(): export[key] for key in export} if isinstance(export, dict) else {}
    names, rows = fields.get("facsnames"), fields.get("weightmat")
    if not names or not isinstance(names, list) or not all(isinstance(n, str) and n for n in names):
        raise damaged("has no list of pose names under 'facsNames'")
    if not rows or not isinstance(rows, list):
        raise damaged("has no frames under 'weightMat'")
    check_curves_size(source, len(rows), len(names))
    name, copies = Counter(names).most_common(1)[0]
    if copies > 1:
        raise damaged(f"has {copies} poses named '{name}'")
    for frame, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(names):
            raise damaged(f"names {len(names)} poses, but frame {frame} has another number")
        if not all(type(weight) in (int, float) and abs(weight) <= 1e9 for weight in row):
            raise damaged(f"has a weight in frame {frame} that is not a plain number")

    warnings = []
    if (rate := fields.get("exportfps")) is None:
        rate = _ASSUMED_RATE
        warnings.append(
            f"'{source}' states no rate, so it was read at {rate:g} frames a second. "
            'If that is wrong, add "exportFps" to it.'
        )
    if type(rate) not in (int, float) or not 1 <= rate <= 10_000:
        raise damaged("has an 'exportFps' that is not a number from 1 to 10,000")
    if fields.get("numframes", len(rows)) != len(rows):
        warnings.append(f"'{source}' holds {len(rows)} frames, which is not what 'numFrames' says.")
    curves = ControlCurves(tuple(names), np.arange(len(rows)) / rate, np.array(rows, float))
    return Capture(curves, name=source, warnings=tuple(warnings))
