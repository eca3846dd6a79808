"""The settings of lip sync."""

from dataclasses import dataclass

from ..settings import Settings, setting

RATE = 60.0  # rows a second


@dataclass(frozen=True)
class LipSyncSettings(Settings):
    strength: float = setting(1.0, "How large the mouth's shapes are: 0.5 mumbles", 0.1, 2.0)
    coarticulation: float = setting(
        1.0, "How far each sound reaches into its neighbors: less is crisper", 0.25, 3.0
    )
    loudness: float = setting(1.0, "How much louder vowels open the jaw farther", 0.0, 2.0)
    contact: bool = setting(
        True, "Close the lips on p, b and m, and bring the lip to the teeth on f and v"
    )
