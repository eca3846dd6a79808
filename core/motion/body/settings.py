"""What training a body's transition model may be asked for."""

from dataclasses import dataclass

from ...settings import Settings, setting

MAX_DURATION = 5.0  # seconds
PATHS = {
    "keep": "Keep the root's path and heading as they are",
    "guide": "Follow the root's path, and add sway and bounce to it",
    "new": "Make a new path between the two ends",
}


@dataclass(frozen=True)
class BodyTransitionSettings(Settings):
    rounds: int = setting(100, "Passes over fresh examples; more take longer", 1, 5000)
    longest: float = setting(1.0, "The longest transition to learn, in seconds", 0.3, 2)
    mirror: bool = setting(True, "Also learn from the takes with left and right swapped")
    retime: float = setting(0.2, "Also learn from the takes this much faster and slower", 0, 1)
    seed: int = setting(0, "The same seed and takes give the same model", 0, 2**31 - 1)
