"""The settings of example-based rigging."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class ExampleSettings(Settings):
    guess_error: float = setting(
        0.12, "How far off the slider guesses usually are. At 0 they are used as they are", 0, 1
    )
    stabilize: bool = setting(True, "Bring the examples onto the neutral's skull first")
