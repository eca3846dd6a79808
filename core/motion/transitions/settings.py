"""What training a transition model may be asked for."""

from dataclasses import dataclass

from ...settings import Settings, setting

RATE = 30.0  # frames a second at which motion is learned; results can have any rate
DEFAULT_DURATION, MAX_DURATION = 0.5, 60.0  # seconds


@dataclass(frozen=True)
class TransitionSettings(Settings):
    rounds: int = setting(12, "Passes over fresh examples; raise it for a large library", 1, 500)
    longest: float = setting(1.2, "The longest transition to learn, in seconds", 0.3, 5)
    mirror: bool = setting(True, "Also learn from the takes with left and right swapped")
    retime: float = setting(0.25, "Also learn from the takes this much faster and slower", 0, 1)
    seed: int = setting(0, "The same seed and clips give the same model", 0, 2**31 - 1)
