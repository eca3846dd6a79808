"""The settings of skin decomposition, which need no SciPy."""

from dataclasses import dataclass

from ...errors import FacewrightError
from ...settings import Settings, setting

MAX_BONES = 256  # an index fits in a byte
MAX_INFLUENCES = 8


@dataclass(frozen=True)
class SkinSettings(Settings):
    """What the engine allows."""

    bones: int = setting(32, "The most bones, counting one for all that stays still", 2, MAX_BONES)
    influences: int = setting(4, "The most bones that move one vertex", 1, MAX_INFLUENCES)
    weight_bits: int = setting(8, "Bits in which the engine stores a skin weight", 2, 16)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in vars(self).items():
            if not isinstance(value, int):
                raise FacewrightError(f"The setting '{name}' must be a whole number, not {value}.")
