"""The parts of a face to which a search, or a placed clip, can be limited."""

from collections.abc import Mapping

from ..errors import FacewrightError
from ..rig.places import Place

_PARTS = {
    "eyes": ("eye",),
    "brows": ("brows",),
    "upper": ("brows", "eye", "nose"),
    "mouth": ("mouth", "jaw"),
}
REGIONS = tuple(_PARTS)


def controls_in(region: str, places: Mapping[str, Place]) -> list[str]:
    names = [name for name, place in places.items() if place.part in _PARTS[region]]
    if not names:
        raise FacewrightError(f"No control is known to be in the region '{region}'. Use them all.")
    return names
