"""Where each control acts: its group in the slider panel, and the pose dials that it follows."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .name_matching import recognize
from .names import name_words, named_region
from .presets import ACTION_UNITS, ARKIT_REGIONS

GROUPS = ("brows", "eyes", "nose", "cheeks", "mouth", "jaw", "other")
DIALS = ("brows", "left_eye", "right_eye", "nose", "left_mouth", "right_mouth", "jaw")
_SIDEWAYS = {"jawLeft", "jawRight", "mouthLeft", "mouthRight"}  # directions, and not sides
_JAW_WORDS = {"jaw", "tongue"}
_RAISING_WORDS = {"squint", "raise", "raiser", "up"}


class Place(NamedTuple):
    """`part` is brows, eye, nose, mouth or jaw; "face" for all of them; or "body" for none."""

    group: str
    part: str
    side: str = ""  # the character's "left" or "right", or neither

    @property
    def dials(self) -> tuple[str, ...]:
        if self.part in ("eye", "mouth"):
            sides = [self.side] if self.side else ["left", "right"]
            return tuple(f"{side}_{self.part}" for side in sides)
        return {"face": DIALS, "body": ()}.get(self.part, (self.part,))


ANYWHERE = Place("other", "face")


def places_by_name(names: Sequence[str]) -> dict[str, Place]:
    """Return the place of each control whose name tells it."""
    shapes = _arkit_shapes(names)
    places = {}
    for name in names:
        if name in shapes:
            places[name] = _preset_place(name, shapes[name])
        elif region := named_region(name):
            words = name_words(name)
            places[name] = _place(region, words, _side(words))
    return places


def action_units(names: Sequence[str]) -> dict[str, str]:
    """Return labels such as "AU12 Lip Corner Puller" for the controls that have one."""
    units = {name: ACTION_UNITS[shapes[0]] for name, shapes in _arkit_shapes(names).items()}
    return {name: unit for name, unit in units.items() if unit}


def short_labels(places: Mapping[str, Place]) -> dict[str, str]:
    """Return "Smile L" for `mouthSmileLeft`, to list under its group. Others keep their names."""
    labels = {}
    for name, place in places.items():
        first, *rest = name_words(name) or [""]
        if rest and name.isascii() and ":" not in name and place.group in (first, f"{first}s"):
            if len(rest) > 1 and rest[-1] in ("left", "right"):
                rest[-1] = rest[-1][0]
            labels[name] = " ".join(rest).title()
    uses = Counter((places[name].group, label) for name, label in labels.items())
    unique = {n: label for n, label in labels.items() if uses[places[n].group, label] == 1}
    return {name: unique.get(name, name) for name in places}


def dial_amounts(
    places: Mapping[str, Place], dials: Mapping[str, float], amount: float
) -> dict[str, float]:
    """Return how far each control is dialed in. One between dials follows their mean."""
    amounts = {
        place: amount * sum(dials[dial] for dial in place.dials) / max(len(place.dials), 1)
        for place in set(places.values())
    }
    return {name: amounts[place] for name, place in places.items()}


def _arkit_shapes(names: Sequence[str]) -> dict[str, list[str]]:
    shapes = defaultdict(list)
    for shape, indices in recognize(names).shapes.items():
        for index in indices:
            shapes[names[index]].append(shape)
    return shapes


def _preset_place(name: str, shapes: Sequence[str]) -> Place:
    shape = shapes[0]
    if shape == "mouthClose":  # it only undoes the jaw's parting of the lips
        return Place("mouth", "jaw")
    sides = {_side(name_words(each)) for each in shapes}
    side = sides.pop() if len(sides) == 1 else ""
    if len(shapes) == 1 and not side and shape not in _SIDEWAYS:
        # The rig may split what ARKit does not, as in `Mouth_Funnel_UL`.
        side = _side(name_words(re.sub(r"(?<=_[UD])(?=[LR]$)", "_", name)))
    return _place(ARKIT_REGIONS[shape], name_words(shape), side)


def _side(words: Sequence[str]) -> str:
    sides = [word for word in words if word in ("left", "right")]
    is_direction = len(words) == 2 and words[0] in ("jaw", "mouth", "look")
    return sides[-1] if sides and not is_direction else ""


def _place(region: str, words: Sequence[str], side: str) -> Place:
    if region == "mouth" and _JAW_WORDS.intersection(words):
        return Place("jaw", "jaw")
    if region == "cheeks":  # the muscle that raises a cheek is the one around the eye
        return Place(region, "eye" if _RAISING_WORDS.intersection(words) else "mouth", side)
    if region in ("brows", "nose"):
        return Place(region, region)
    return Place(region, "eye" if region == "eyes" else "mouth", side)
