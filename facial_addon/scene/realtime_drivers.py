"""Drive a compressed face's shapes from its original sliders, with simple expressions only.

What lies between the two is kept in array properties of the shape keys, not in more keys, each of
which would be a copy of the mesh. Each array reads only those before it.
"""

from collections.abc import Iterator, Sequence
from string import ascii_letters
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Key

from ...core.arrays import Floats
from ...core.rig.compressed_rig import ShapeMap
from ...core.rig.face_rig import FaceRig
from .drivers import add_variable
from .face_parts import value_path
from .fcurves import set_keys
from .rig_builder import MAX_EXPRESSION

_STRETCH = 1000  # of a ramp's knots, since Blender merges keyframes that are close
_UNIT = 1e-6  # the map is rounded to this, so its gains are short whole numbers
_VARIABLES = [*ascii_letters, *(f"{letter}0" for letter in ascii_letters)]


class _Formula(NamedTuple):
    expression: str  # a sum of the sources, if empty
    sources: Sequence[str]  # data paths
    knots: tuple[float, ...] = ()
    values: tuple[float, ...] = ()


def drive_compressed(key: Key, rig: FaceRig, shape_map: ShapeMap) -> None:
    """Drive the map's keys from the keys that are named as the rig's controls."""
    sliders = [value_path(name) for name in rig.control_names]
    bent = list(dict.fromkeys(ramp for rule in rig.rules for ramp in rule.ramps if ramp.knots))
    formulas = [_Formula(f"a*{_STRETCH}", [sliders[r.control]], r.knots, r.values) for r in bent]
    ramps = dict(zip(bent, _drive_array(key, "facewright_ramps", formulas), strict=True))

    factors = [[ramps.get(r, sliders[r.control]) for r in rule.ramps] for rule in rig.rules]
    combined = [s for s, each in enumerate(factors) if len(each) > 1 and shape_map.matrix[s].any()]
    formulas = []
    for shape in combined:
        names = _VARIABLES[: len(factors[shape])]
        is_product = rig.rules[shape].combine == "product"
        text = "*".join(names) if is_product else f"min({','.join(names)})"
        formulas.append(_Formula(text, factors[shape]))
    weights = [each[0] for each in factors]
    paths = _drive_array(key, "facewright_combinations", formulas)
    for shape, path in zip(combined, paths, strict=True):
        weights[shape] = path

    sums = [list(_partial_sums(column, weights)) for column in shape_map.matrix.T]
    long = [formula for each in sums if len(each) > 1 for formula in each]
    partial = iter(_drive_array(key, "facewright_sums", long))
    for name, each in zip(shape_map.names, sums, strict=True):
        if each:
            total = each[0] if len(each) == 1 else _Formula("", [next(partial) for _ in each])
            _drive(key, value_path(name), 0, total, key)


def follow(key: Key, name: str, leader: Key) -> None:
    """Give a part's key the weight of the face's key of that name."""
    _drive(key, value_path(name), 0, _Formula("", [value_path(name)]), leader)


def _partial_sums(gains: Floats, weights: Sequence[str]) -> Iterator[_Formula]:
    sources: list[str] = []
    text, room = "", MAX_EXPRESSION - len(f"()*{_UNIT}")
    for shape in np.flatnonzero(gains):
        gain = f"{round(gains[shape] / _UNIT):+d}"
        if len(f"{text}{gain}*{_VARIABLES[len(sources)]}") > room:
            yield _Formula(f"({text})*{_UNIT}", sources)
            text, sources = "", []
        text += f"{gain}*{_VARIABLES[len(sources)]}"
        sources.append(weights[shape])
    yield _Formula(f"({text})*{_UNIT}", sources) if sources else _Formula("0", [])


def _drive_array(key: Key, name: str, formulas: Sequence[_Formula]) -> list[str]:
    """Make a property with an element for each formula, and return the elements' paths."""
    if formulas:
        key[name] = [0.0] * len(formulas)
    for index, formula in enumerate(formulas):
        _drive(key, f'["{name}"]', index, formula, key)
    return [f'["{name}"][{index}]' for index in range(len(formulas))]


def _drive(key: Key, path: str, index: int, formula: _Formula, source: Key) -> None:
    # Each change to a variable visits every driver of its owner, so it is made alone and copied.
    bench: Any = bpy.data.curves.new("Facewright driver", "CURVE")
    draft = bench.animation_data_create().drivers.new("eval_time")
    draft.keyframe_points.clear()
    draft.extrapolation = "CONSTANT"
    driver = draft.driver
    driver.type = "SCRIPTED" if formula.expression else "SUM"
    for number, read in enumerate(formula.sources):
        name = _VARIABLES[number] if formula.expression else f"v{number}"
        add_variable(driver, name, source, read)
    driver.expression = formula.expression
    if formula.knots:
        set_keys(draft, _STRETCH * np.array(formula.knots), np.array(formula.values))
    animation: Any = key.animation_data or key.animation_data_create()
    curve = animation.drivers.from_existing(src_driver=draft)
    curve.data_path, curve.array_index = path, index
    bpy.data.curves.remove(bench, do_unlink=False)
