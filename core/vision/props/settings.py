"""What the user says about a prop."""

import colorsys
from dataclasses import dataclass

from ...errors import FacewrightError
from ...settings import Settings, setting


@dataclass(frozen=True)
class ColorRange(Settings):
    """Hues wrap around, so that 0 with a range of 15 takes in 345 to 15."""

    hue: float = setting(25.0, "In degrees: red 0, green 120, blue 240", 0, 360)
    hue_range: float = setting(12.0, "Degrees to either side of the hue; 180 takes any", 0, 180)
    saturation_min: float = setting(0.45, "Anything paler is not the prop", 0, 1)
    saturation_max: float = setting(1.0, "Lower this for a white or gray prop", 0, 1)
    value_min: float = setting(0.25, "Anything darker is not the prop", 0, 1)
    value_max: float = setting(1.0, "Lower this for a dark prop", 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.saturation_min > self.saturation_max or self.value_min > self.value_max:
            raise FacewrightError("A color's minimum is above its maximum. Swap them.")

    @classmethod
    def around(cls, red: float, green: float, blue: float) -> "ColorRange":
        """Return the range of an object of this color (0 to 1, as displayed) in light and shade."""
        hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
        if value < 0.15:  # black, whose hue and saturation are noise
            return cls(0.0, 180.0, 0.0, 1.0, 0.0, value + 0.1)
        if saturation < 0.2:  # white or gray, whose hue is noise
            return cls(0.0, 180.0, 0.0, saturation + 0.12, 0.75 * value, min(1.35 * value, 1.0))
        return cls(360 * hue, 12.0, 0.6 * saturation, 1.0, 0.35 * value, 1.0)


@dataclass(frozen=True)
class PropSettings(Settings):
    size: float = setting(0.0, "The prop's width in meters, or 0 if it is not known", 0, 10)
    max_speed: float = setting(40.0, "In meters a second; faster jumps are false", 0.1, 500)
    max_gap: float = setting(0.5, "The longest gap to bridge, in seconds", 0, 10)
    refine_sync: bool = setting(True, "Correct the cameras' timing from the prop's own motion")
