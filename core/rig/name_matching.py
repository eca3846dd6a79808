"""Which captured channels drive which controls, going by their names."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..settings import did_you_mean
from .presets import ACTION_UNITS, ARKIT_REGIONS, NUMBERED, PRESETS, Preset

# A channel's name, to the controls that it drives and by how much.
NameMap: TypeAlias = Mapping[str, Mapping[str, float]]

_SHORTEST_SUFFIX = 4  # `Key_A` is not VRM's `A`
_LONGEST_PREFIXED = 200
_SIDE = re.compile(
    r"(?i:left|right)|(?:(?<![A-Z])|(?<=_[UD]))[LR](?![A-Za-z])|(?<![A-Za-z])[lr](?![A-Za-z])"
)
_OTHER_SIDE = {"l": "r", "r": "l", "left": "right", "right": "left"}


@lru_cache(maxsize=4096)  # every match asks again for the presets' names
def name_key(name: str) -> str:
    """Return what `eyeBlinkLeft`, `EyeBlink.L` and `eye_blink_l` have in common."""
    lower = unicodedata.normalize("NFKC", name).lower()
    return re.sub(r"[\W_]", "", lower).replace("left", "l").replace("right", "r") or name


_KNOWN = {name_key(name) for each in PRESETS for cell in each.shapes.values() for name in cell}


class NameIndex:
    """Finds names whatever their case, separators and prefix."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: index for index, name in enumerate(names)}
        self._found: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for index, name in enumerate(names):
            for rank, key in _readings(name):
                self._found[key].append((rank, index))

    def find(self, name: str) -> list[int]:
        """Return the positions of the closest matches."""
        if name in self._exact:
            return [self._exact[name]]
        found = self._found.get(name_key(name), [])
        return [index for rank, index in found if rank == min(found)[0]]


def _readings(name: str) -> Iterator[tuple[int, str]]:
    """Yield the name's key, then its keys without a prefix such as `BS_node.` or `facs_bs_`."""
    yield 0, name_key(name)
    start = 0
    for cut in re.finditer(r"[.:|_ -]+", name[:_LONGEST_PREFIXED]):
        word, key = name_key(name[start : cut.start()]), name_key(name[cut.end() :])
        if {word, name_key(name[: cut.start()])} & _KNOWN and len(word) > 2:
            return  # a combination, such as `jawOpen_mouthClose`
        if key in _KNOWN and (cut[0] in ".:|" or len(key) >= _SHORTEST_SUFFIX):
            yield 1, key
            return
        start = cut.end()


class Recognized(NamedTuple):
    """The convention that fits a set of names best, and the names' positions by ARKit shape."""

    preset: Preset | None
    shapes: dict[str, list[int]]


def recognize(names: Sequence[str]) -> Recognized:
    """Find ARKit's shapes among the names. Other presets fill in what the best one lacks."""
    index = NameIndex(names)
    found = {
        preset: {
            shape: hits
            for shape, cell in preset.shapes.items()
            if (hits := [hit for name in cell for hit in index.find(name)])
        }
        for preset in PRESETS
    }

    def fit(preset: Preset) -> tuple[int, int]:
        matched = {hit for hits in found[preset].values() for hit in hits}
        spelled = {name for cell in preset.shapes.values() for name in cell}
        return len(matched), len(spelled.intersection(names))

    ranked = sorted(PRESETS, key=fit, reverse=True)
    shapes: dict[str, list[int]] = {}
    for preset in ranked:
        # One name of a set of expressions, such as `A`, is no evidence.
        if preset.expressions and (preset is not ranked[0] or fit(preset)[0] < 2):
            continue
        taken = {hit for hits in shapes.values() for hit in hits}
        for shape, hits in found[preset].items():
            if shape not in shapes and not taken.intersection(hits):
                shapes[shape] = hits
    return Recognized(ranked[0] if shapes else None, shapes)


class Label(NamedTuple):
    """What the presets know about one control."""

    arkit: str
    action_unit: str  # empty where FACS has none
    region: str


def label_controls(names: Sequence[str]) -> dict[str, Label]:
    """Return the label of each name that a preset knows."""
    return {
        names[index]: Label(shape, ACTION_UNITS[shape], ARKIT_REGIONS[shape])
        for shape, indices in recognize(names).shapes.items()
        for index in indices
    }


class Unmatched(NamedTuple):
    """Channels that drive nothing, and controls that nothing drives."""

    channels: tuple[str, ...]
    controls: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class NameMatch:
    """Control values are `channel values @ weights`."""

    weights: Floats  # (channels, controls)
    preset: Preset | None  # of the controls
    unmatched: Unmatched


def match_names(
    channels: Sequence[str], controls: Sequence[str], name_map: NameMap | None = None
) -> NameMatch:
    """Match by the user's map first, then by like names, then by way of ARKit's shapes."""
    weights = np.zeros((len(channels), len(controls)))
    sources, targets = NameIndex(channels), NameIndex(controls)
    source_shapes, (preset, target_shapes) = recognize(channels).shapes, recognize(controls)

    mapped = np.zeros(len(channels), bool)
    for channel, entries in (name_map or {}).items():
        rows = sources.find(channel) or source_shapes.get(channel, [])
        mapped[rows] = True
        for control, weight in entries.items():
            if not (columns := targets.find(control)):
                raise FacewrightError(
                    f"The name map sends '{channel}' to '{control}', which is not one of the "
                    f"rig's controls.{did_you_mean(control, controls) or ' Correct the map.'}"
                )
            for row in rows:
                weights[row, columns] += weight / len(rows)

    exact = set(channels).intersection(controls)
    taken = weights.any(axis=0)
    for row, channel in enumerate(channels):
        for column in [] if mapped[row] else targets.find(channel):
            if not taken[column] and (controls[column] == channel or controls[column] not in exact):
                weights[row, column] = 1
    weights[:, ~taken] /= np.maximum(weights[:, ~taken].sum(axis=0), 1)

    indirect = _through_arkit(channels, controls, source_shapes, target_shapes)
    indirect[mapped | weights.any(axis=1)] = 0
    weights += indirect * ~weights.any(axis=0)
    # This Audio2Face pose drops the jaw as well as closing the lips.
    for row in sources.find("jawDropLipTowards"):
        if indirect[row].any():
            weights[row, target_shapes.get("jawOpen", [])] = 1
    unmatched = Unmatched(
        tuple(channels[row] for row in np.flatnonzero(~weights.any(axis=1) & ~mapped)),
        tuple(controls[column] for column in np.flatnonzero(~weights.any(axis=0))),
    )
    return NameMatch(weights, preset, unmatched)


def _through_arkit(
    channels: Sequence[str],
    controls: Sequence[str],
    source_shapes: dict[str, list[int]],
    target_shapes: dict[str, list[int]],
) -> Floats:
    """A shape in parts is their mean, but left and right stay apart if both sets have them."""
    weights = np.zeros((len(channels), len(controls)))
    uses = Counter(column for columns in target_shapes.values() for column in columns)
    for shape, columns in target_shapes.items():
        parts = source_shapes.get(shape, [])
        for column in columns:
            side = _side(controls[column])
            rows = [row for row in parts if side and _side(channels[row]) == side] or parts
            weights[rows, column] += 1 / max(len(rows), 1) / uses[column]
    return weights


def _side(name: str) -> str:
    return "".join(_SIDE.findall(name)[-1:])[:1].lower()


def mirrored_name(name: str) -> str:
    """Return the name of the same motion on the other side of the face."""
    for shape, (numbered,) in NUMBERED.shapes.items():
        if name == numbered:  # its number changes too
            return NUMBERED.shapes[mirrored_name(shape)][0]

    def other(side: re.Match[str]) -> str:
        word = _OTHER_SIDE[side[0].lower()]
        return word.upper() if side[0].isupper() else word.title() if side[0].istitle() else word

    return _SIDE.sub(other, name)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Return names for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
