"""Propose a rig table from shape names. Names can mislead, so the user confirms it."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from .face_rig import Control
from .names import name_words
from .table import MAX_INPUTS, Combination, InBetween, Input, RigTable

_NAMESPACE = re.compile(r"^.*(?:__|[.:|](?=[A-Za-z]))")  # `head_lod0_mesh__`, `blendShape1.`
_PERCENTAGE = re.compile(r"(.*\D|.*(?=[_\- ]))[_\- ]?([1-9]\d)(?:%|pct)?")
_SIDES = {"l", "r", "left", "right"}
_MAX_WORDS = 60


def propose_table(
    shape_names: Sequence[str], combine: Literal["product", "minimum"] = "product"
) -> RigTable:
    """Return the table that the names suggest. A name is driven only if its parts are shapes."""
    names = sorted(dict.fromkeys(shape_names), key=len)  # parts are shorter than their wholes
    short = {name: _NAMESPACE.sub("", name) for name in names}
    taken = set(short.values())
    sliders: dict[str, str] = {}  # by the name without its namespace, as the next
    between: dict[str, InBetween] = {}
    driven: dict[str, InBetween | Combination] = {}
    for name in names:
        text = short[name]
        if place := _percentage(text, sliders, taken):
            driven[name] = between[text] = InBetween(name, *place)
        elif inputs := _inputs(text.removesuffix("_min"), sliders, between):
            how = "minimum" if text.endswith("_min") else combine
            driven[name] = Combination(name, inputs, how)
        elif not text.startswith("C_"):
            sliders.setdefault(text, name)

    words = {name: frozenset(name_words(text)) for text, name in sliders.items()}
    for name in names:
        if name not in driven and short[name].startswith("C_"):
            parts = _abbreviated(short[name][2:], sliders, between, words)
            if len(parts) == 1 and "blink" in name.lower():  # keeps the lid outside the eyeball
                driven[name] = InBetween(name, parts[0].name, 0.5)
            elif parts:
                driven[name] = Combination(name, parts, combine)

    entries = [driven.get(name) or Control(name) for name in dict.fromkeys(shape_names)]
    return RigTable(
        tuple(entry for entry in entries if isinstance(entry, Control)),
        tuple(entry for entry in entries if isinstance(entry, InBetween)),
        tuple(entry for entry in entries if isinstance(entry, Combination)),
    )


def _percentage(text: str, sliders: dict[str, str], taken: set[str]) -> tuple[str, float] | None:
    """Return the slider and value of `jawOpen_50`, `jawOpen50` or `eyeBlink_50_L`."""
    sided = re.fullmatch(r"(.*)(_(?:L|R|Left|Right))", text)
    for stem, side in [(text, ""), *([sided.groups()] if sided else [])]:
        if match := _PERCENTAGE.fullmatch(stem):
            base, number = match[1].rstrip("_- ") + side, int(match[2])
            start, end = match.span(2)
            in_a_series = any(f"{text[:start]}{number + s}{text[end:]}" in taken for s in (-1, 1))
            if base in sliders and not in_a_series:
                return sliders[base], number / 100
    return None


def _inputs(text: str, sliders: dict[str, str], between: dict[str, InBetween]) -> tuple[Input, ...]:
    """Return two or more shapes that the text joins with `_` or `-`, or nothing."""
    pieces = re.split(r"([_-])", text)  # words at the even places
    if len(pieces) > 2 * _MAX_WORDS:
        return ()
    # In `eyeBlink_eyeSquint_L` the side belongs to every part that has sides.
    side = "".join(pieces[-2:]) if pieces[-1].lower() in _SIDES else ""

    def part(word: str) -> Input | None:
        if word.lower() in _SIDES:
            return None
        for option in (word + side, word):
            if option in sliders:
                return Input(sliders[option])
            if option in between:
                return Input(between[option].shape)
            if place := _percentage(option, sliders, set()):
                return Input(*place)
        return None

    @cache
    def parts_from(start: int) -> tuple[Input, ...] | None:
        if start > len(pieces) or (side and start == len(pieces) - 1):
            return ()
        for end in range(len(pieces), start, -2):
            first = part("".join(pieces[start:end]))
            if first and (rest := parts_from(end + 1)) is not None:
                return (first, *rest)
        return None

    found = parts_from(0) or ()
    slider_of = {entry.shape: entry.slider for entry in between.values()} if found else {}
    distinct = {slider_of.get(each.name, each.name) for each in found}
    has_side = not side or any(each.name.endswith(side) for each in found)
    return found if has_side and 2 <= len(found) == len(distinct) <= MAX_INPUTS else ()


def _abbreviated(
    text: str,
    sliders: dict[str, str],
    between: dict[str, InBetween],
    words: dict[str, frozenset[str]],
) -> tuple[Input, ...]:
    """Return the inputs of Character Creator's `BlinkL_LookDownL`, whose parts drop words."""
    if text in sliders:
        return (Input(sliders[text]),)
    if spelled_out := _inputs(text, sliders, between):
        return spelled_out
    found = []
    for part in text.split("_"):
        wanted = set(name_words(part))
        fits = sorted((len(has), name) for name, has in words.items() if wanted <= has)
        if not wanted - _SIDES or not fits or (fits[1:] and fits[0][0] == fits[1][0]):
            return ()
        found.append(Input(fits[0][1]))
    return tuple(found) if len(set(found)) == len(found) <= MAX_INPUTS else ()
