"""The scripted acting behind the simulated take: the answer that a solve should come near."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ..core.arrays import Floats
from ..core.rig.curves import ControlCurves, HeadMotion
from ..core.signals import eased
from .head import sample_rig

RATE = 60.0
FRAME_COUNT = 600
REST_SECONDS = 0.5
_TIMES = np.arange(FRAME_COUNT) / RATE

# A control's name without its side stands for both sides.
_VISEMES: dict[str, dict[str, float]] = {
    "a": {"jawOpen": 0.46, "mouthLowerDown": 0.3, "mouthUpperUp": 0.15},
    "e": {"jawOpen": 0.24, "mouthStretch": 0.35, "mouthLowerDown": 0.4, "mouthUpperUp": 0.2},
    "o": {"jawOpen": 0.3, "mouthFunnel": 0.65},
    "u": {"jawOpen": 0.1, "mouthPucker": 0.85},
    "m": {"jawOpen": 0.06, "mouthPress": 0.25},  # also b and p: the lips close
    "f": {"jawOpen": 0.08, "mouthRollLower": 0.6, "mouthUpperUp": 0.25},
    "t": {"jawOpen": 0.09, "mouthLowerDown": 0.3},  # any sound made by the tongue
}
# Start, end and visemes of "Hello, I'm Bo", "Maybe we'll move a bit" and "Bye for now".
_PHRASES = ((0.8, 2.3, "etouaemou"), (5.55, 7.2, "memeuetmufamet"), (8.2, 9.2, "maefotau"))
# Start, end of the rise, start of the fall and end in seconds, then the pose.
_EXPRESSIONS: tuple[tuple[tuple[float, float, float, float], dict[str, float]], ...] = (
    ((0.65, 0.9, 1.2, 1.6), {"browInnerUp": 0.45, "browOuterUp": 0.4}),
    ((2.35, 2.85, 3.5, 4.0), {"mouthSmile": 0.8, "cheekSquint": 0.35, "eyeSquint": 0.25}),
    ((2.6, 2.95, 3.4, 3.85), {"jawOpen": 0.2, "mouthUpperUp": 0.35, "mouthLowerDown": 0.3}),
    ((3.85, 4.1, 4.5, 4.85), {"browInnerUp": 0.85, "browOuterUp": 0.8, "eyeWide": 0.5}),
    ((3.9, 4.2, 4.45, 4.85), {"jawOpen": 0.66, "mouthFunnel": 0.2}),
    ((4.8, 5.1, 5.4, 5.9), {"browDown": 0.7, "eyeSquint": 0.4, "noseSneer": 0.3}),
    ((4.85, 5.1, 5.3, 5.55), {"mouthFrown": 0.55, "mouthShrugLower": 0.4}),
    ((6.3, 6.5, 6.7, 7.0), {"browInnerUp": 0.5}),
    ((7.2, 7.5, 7.8, 8.15), {"mouthPucker": 0.7, "mouthLeft": 0.4, "browOuterUpLeft": 0.75}),
    ((8.7, 9.4, 9.65, 9.98), {"mouthSmile": 0.5, "cheekSquint": 0.2, "browOuterUp": 0.2}),
)
_BLINKS = (1.7, 3.65, 5.95, 8.05, 9.15)  # when the lids are shut
# Seconds, then degrees of nodding down, tilting and turning.
_HEAD_POSES = np.array(
    [(0, 0, 0, 0), (REST_SECONDS, 0, 0, 0), (1.1, -3, 1, 4), (2.2, 2, 2, 7), (3.1, -4, 5, 3),
     (3.8, 0, 2, 0), (4.3, -6, 0, -2), (5.2, 5, -2, -7), (6.4, 0, -1, -3), (7.6, -2, -6, 8),
     (8.6, 2, 0, 2), (10, -1, 3, 0)]
)  # fmt: skip
_NECK = np.array([0.0, 0.015, -0.06])  # the point that the head turns about


def sample_performance() -> ControlCurves:
    """Return the true curves of the simulated take, on all the sample head's controls."""
    random = np.random.default_rng(7)
    names = sample_rig().control_names

    def pose(amounts: dict[str, float]) -> Floats:
        values = np.zeros(len(names))
        for control, amount in amounts.items():
            sided = [control] if control in names else [control + "Left", control + "Right"]
            # Nobody's face is even.
            values[[names.index(name) for name in sided]] = amount * random.uniform(
                0.9, 1.05, len(sided)
            )
        return values

    values, closure = np.zeros((FRAME_COUNT, len(names))), np.zeros(FRAME_COUNT)
    for start, end, visemes in _PHRASES:
        lengths = [(1.5 if v in "aeou" else 1.0) * random.uniform(0.85, 1.15) for v in visemes]
        edges = start + (end - start) * np.cumsum([0, *lengths]) / sum(lengths)
        for viseme, begin, finish in zip(visemes, edges[:-1], edges[1:], strict=True):
            values[(begin <= _TIMES) & (finish > _TIMES)] = pose(_VISEMES[viseme])
            if viseme == "m":
                closure += _envelope(begin - 0.05, begin + 0.03, finish - 0.03, finish + 0.05)
    # Each sound colors its neighbors.
    values = gaussian_filter1d(values, 0.045 * RATE, axis=0, truncate=3)
    for timing, amounts in _EXPRESSIONS:
        # A held expression wavers and starts to fade.
        waver = gaussian_filter1d(random.normal(size=values.shape), 9, axis=0)
        fade = 1 - 0.14 * _envelope(timing[1], timing[3], 11, 12)
        values += np.outer(fade * _envelope(*timing), pose(amounts)) * (1 + 0.15 * waver)

    closure = np.minimum(closure, 1)
    for index, name in enumerate(names):
        if name.startswith(("mouthLowerDown", "mouthUpperUp", "mouthFunnel", "mouthStretch")):
            values[:, index] *= 1 - closure
        elif name.startswith("eyeBlink"):
            # Lids fall about twice as fast as they rise.
            values[:, index] = sum(_envelope(t - 0.09, t, t + 0.035, t + 0.23) for t in _BLINKS)
    values[:, names.index("mouthClose")] = closure * values[:, names.index("jawOpen")]
    return ControlCurves(names, _TIMES.copy(), values.clip(0, 1))


def sample_head_motion() -> HeadMotion:
    """Return the true motion of the head in the simulated take, in the sample head's axes."""
    degrees = PchipInterpolator(_HEAD_POSES[:, 0], _HEAD_POSES[:, 1:])(_TIMES)
    # The head never holds quite still, and it lifts a little as the jaw drops.
    sway = gaussian_filter1d(np.random.default_rng(8).normal(size=(FRAME_COUNT, 3)), 14, axis=0)
    degrees += 0.5 * sway / sway.std() * _envelope(REST_SECONDS, 1.2, 11, 12)[:, None]
    degrees[:, 0] -= 3 * gaussian_filter1d(sample_performance().column("jawOpen"), 3, truncate=2)
    rotations = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    lean = 0.001 * degrees[:, [1, 0, 0]] * [1.2, -1.5, -0.2]
    return HeadMotion(_TIMES.copy(), rotations, _NECK - rotations @ _NECK + lean)


def _envelope(start: float, risen: float, falling: float, end: float) -> Floats:
    """Return a curve (F,) that eases from 0 up to 1, holds, and eases back."""
    share = np.interp(_TIMES, (start, risen, falling, end), (0, 1, 1, 0))
    return eased(share)
