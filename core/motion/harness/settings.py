"""What a test run of transitions may be asked for."""

from dataclasses import dataclass

from ...errors import FacewrightError
from ...settings import Settings, setting


@dataclass(frozen=True)
class HarnessSettings(Settings):
    scenarios: int = setting(2000, "How many transitions to try", 1, 20_000)
    seed: int = setting(0, "The same seed gives the same scenarios", 0, 2**31 - 1)
    shortest: float = setting(0.2, "The shortest transition, in seconds", 0.05, 5)
    longest: float = setting(1.0, "The longest transition, in seconds", 0.05, 5)
    joins: float = setting(0.5, "The share that joins two unrelated moments", 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shortest > self.longest:
            raise FacewrightError("The shortest transition is longer than the longest. Swap them.")
