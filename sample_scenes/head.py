"""The sample head as a rig: life size in meters, Z up, facing -Y.

tools/cut_sample_head.py makes the files; data/CREDITS.md says where they come from.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..core.rig.face_rig import Control, FaceRig
from ..core.rig.rules import Ramp, ShapeRule

HEAD_FILE = Path(__file__).parent / "data" / "head.npz"
TEXTURE_FILE = HEAD_FILE.with_name("head.jpg")
VERSION = 1
DELTA_STEP = 1e-5  # meters; deltas are stored as whole numbers of these


def sample_rig() -> FaceRig:
    """Return the head with ARKit's 52 controls, and in-betweens and combinations of our own."""
    stored = _stored(HEAD_FILE)
    quads = stored["quads"].astype(np.int32)
    neutral = Mesh(
        stored["positions"].astype(np.float64),
        np.full(len(quads), 4, np.int32),
        quads.ravel(),
        stored["uvs"].reshape(-1, 2).copy(),
    )
    shapes = tuple(stored["shape_names"].tolist())
    controls = [name for name in shapes if "_" not in name]
    return FaceRig(
        neutral,
        shapes,
        (stored["deltas"] * DELTA_STEP).astype(np.float32),
        tuple(Control(name) for name in controls),
        tuple(_rule(name, controls) for name in shapes),
        "the sample head",
    )


def piece_polygons(*pieces: str) -> Ints:
    """Return the polygons of pieces such as "head", "left eye", "lower teeth" or "tongue"."""
    stored = _stored(HEAD_FILE)
    names = stored["piece_names"].tolist()
    return np.flatnonzero(np.isin(stored["quad_pieces"], [names.index(name) for name in pieces]))


def polygon_materials() -> list[str]:
    """Return the name of each polygon's material."""
    stored = _stored(HEAD_FILE)
    return list(stored["piece_materials"][stored["quad_pieces"]].tolist())


def _rule(shape: str, controls: list[str]) -> ShapeRule:
    """Read a rule from a name: `a`, the in-between `a_50`, the product `a_b`, or `a_b_min`."""
    words = shape.split("_")
    if words[-1].isdigit():
        peak = int(words[-1]) / 100
        return ShapeRule((Ramp(controls.index(words[0]), (0.0, peak, 1.0), (0.0, 1.0, 0.0)),))
    ramps = tuple(Ramp(controls.index(word)) for word in words if word != "min")
    return ShapeRule(ramps, "minimum" if words[-1] == "min" else "product")


@cache
def _stored(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as archive:
        if archive["version"] > VERSION:
            raise FacewrightError(
                f"'{path}' is from a newer Facewright than this one. Install Facewright again."
            )
        return dict(archive)
