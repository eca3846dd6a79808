"""Build a `FaceRig` as a mesh with shape keys and drivers that play without Python."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import cast

import bpy
import numpy as np
from bpy.types import Collection, FCurve, Object, ShapeKey

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.rig.face_rig import Control, FaceRig
from ...core.rig.rules import Ramp, ShapeRule
from .driver_marks import mark_drivers
from .drivers import add_variable
from .face_parts import key_of, value_path
from .fcurves import set_keys

MAX_EXPRESSION = 255  # Blender cuts a longer one without a word
_MAX_NAME_BYTES = 63
_CLOSEST_KEYS = 0.011  # Blender merges keyframes that are nearer than 0.01
_MAX_WEIGHT = 10.0
_MAX_RAMPS = 60  # their variables alone fill an expression


def build_face(rig: FaceRig, name: str, collection: Collection | None = None) -> Object:
    """Add the rig to the collection (by default the scene's), with positions as they are.

    Each control is a shape key; it is an empty one if the control has no shape of its own.
    """
    check_limits(rig.controls, dict(zip(rig.shape_names, rig.rules, strict=True)))
    face = bpy.data.objects.new(name, build_mesh(rig.neutral, name))
    (collection or bpy.context.scene.collection).objects.link(face)
    basis = face.shape_key_add(name="Basis", from_mix=False)
    while basis.name in rig.control_names or basis.name in rig.shape_names:
        basis.name += "_"

    # The controls come first, so that they get their names whatever the shapes are called.
    controls = [add_key(face, c.name, c.minimum, c.maximum) for c in rig.controls]
    neutral = rig.neutral.positions.astype(np.float32)
    made: list[FCurve] = []
    for shape, rule, delta in zip(rig.shape_names, rig.rules, rig.deltas, strict=True):
        if rule.is_plain and rig.controls[rule.ramps[0].control].name == shape:
            block = controls[rule.ramps[0].control]
        else:
            block = add_key(face, shape, *weight_range(rig.controls, rule))
            made += drive(face, block, rule, controls)
        block.points.foreach_set("co", (neutral + delta).astype(np.float32).ravel())
    mark_drivers(key_of(face), made)
    face.data.update()
    return face


def check_key_name(name: str) -> None:
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise FacewrightError(
            f"Blender cannot name a shape key '{name}'. "
            f"Give it a name of 1 to {_MAX_NAME_BYTES} bytes."
        )


def check_limits(controls: Sequence[Control], rules: Mapping[str, ShapeRule]) -> None:
    """Refuse controls, and rules by shape name, that Blender's shape keys cannot hold."""
    for control in controls:
        check_key_name(control.name)
    ranges = {control.name: (control.minimum, control.maximum) for control in controls}
    for shape, rule in rules.items():
        if len(rule.ramps) > _MAX_RAMPS:
            raise FacewrightError(
                f"Shape '{shape}' combines {len(rule.ramps)} sliders. Use at most {_MAX_RAMPS}."
            )
        ranges.setdefault(shape, weight_range(controls, rule))
    for name, (low, high) in ranges.items():
        if max(-low, high) > _MAX_WEIGHT:
            raise FacewrightError(
                f"'{name}' runs from {low:g} to {high:g}, but Blender's shape keys stop at "
                f"{_MAX_WEIGHT:g} either way. Narrow its range."
            )


def build_mesh(source: Mesh, name: str) -> bpy.types.Mesh:
    mesh = bpy.data.meshes.new(name)
    sizes = source.polygon_sizes
    mesh.vertices.add(len(source.positions))
    mesh.loops.add(len(source.corner_vertices))
    mesh.polygons.add(len(sizes))
    mesh.vertices.foreach_set("co", source.positions.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", source.corner_vertices.astype(np.int32))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(sizes) - sizes).astype(np.int32))
    mesh.update(calc_edges=True)
    if source.corner_uvs is not None:
        layer = mesh.uv_layers.new(name="UVMap")
        layer.uv.foreach_set("vector", source.corner_uvs.astype(np.float32).ravel())
    mesh.shade_smooth()
    return mesh


def add_key(face: Object, name: str, low: float, high: float) -> ShapeKey:
    """Add a shape key that moves nothing, with this slider range."""
    block = face.shape_key_add(name=name, from_mix=False)
    set_range(block, low, high)
    block.value = 0.0  # Blender 5 starts new keys at 1
    return block


def set_range(block: ShapeKey, low: float, high: float) -> None:
    block.slider_max = _MAX_WEIGHT  # each limit is held to its side of the other
    block.slider_min = low
    block.slider_max = high


def weight_range(controls: Sequence[Control], rule: ShapeRule) -> tuple[float, float]:
    """Return a slider range that never clamps the rule."""
    reach: Floats | None = None
    for ramp in rule.ramps:
        control = controls[ramp.control]
        values = ramp.values or (control.minimum, control.maximum)
        ends = np.array([min(values), max(values)])
        if reach is not None:
            pairs = (np.multiply if rule.combine == "product" else np.minimum).outer(reach, ends)
            ends = np.array([pairs.min(), pairs.max()])
        reach = ends
    assert reach is not None
    return min(float(reach[0]), 0.0), max(float(reach[1]), 1.0)


def drive(
    face: Object, block: ShapeKey, rule: ShapeRule, controls: Sequence[ShapeKey]
) -> list[FCurve]:
    """Drive a key that has no driver yet, and return the drivers made for it."""
    sources = [controls[ramp.control] for ramp in rule.ramps]
    expression, first = _expression(rule), rule.ramps[0]
    if len(rule.ramps) == 1 and first.knots:
        keys_hold = np.diff(first.knots).min(initial=1) > _CLOSEST_KEYS
        if keys_hold or len(expression) > MAX_EXPRESSION:
            curve = _add_driver(block, "v0", sources)  # on its F-curve, a rigger can edit the ramp
            set_keys(curve, np.array(first.knots), np.array(first.values))
            return [curve]
    made = []
    if len(expression) > MAX_EXPRESSION:
        for index, ramp in enumerate(rule.ramps):
            if ramp.knots:  # an empty key computes the ramp instead
                stem = block.name.encode()[: _MAX_NAME_BYTES - 14].decode(errors="ignore")
                name = f"{stem} factor {index + 1}"
                sources[index] = add_key(face, name, -_MAX_WEIGHT, _MAX_WEIGHT)
                made += drive(face, sources[index], ShapeRule((ramp,)), controls)
        expression = _expression(ShapeRule((Ramp(0),) * len(sources), rule.combine))
    return [*made, _add_driver(block, expression, sources)]


def is_factor_key(block: ShapeKey) -> bool:
    """Whether `drive` added the key to compute a part of a long expression."""
    return block.slider_min == -_MAX_WEIGHT and " factor " in block.name


def _expression(rule: ShapeRule) -> str:
    factors = [_ramp_expression(ramp, f"v{index}") for index, ramp in enumerate(rule.ramps)]
    is_product = rule.combine == "product" or len(factors) == 1
    return "*".join(factors) if is_product else f"min({','.join(factors)})"


def _ramp_expression(ramp: Ramp, variable: str) -> str:
    if not ramp.knots:
        return variable
    text = f"{ramp.values[0]:.7g}"
    for (start, low), (end, high) in pairwise(zip(ramp.knots, ramp.values, strict=True)):
        if high != low:
            text += f"{high - low:+.7g}*clamp(({variable}{-start:+.7g})/{end - start:.7g})"
    return f"({text})"


def _add_driver(block: ShapeKey, expression: str, sources: Sequence[ShapeKey]) -> FCurve:
    curve = cast(FCurve, block.driver_add("value"))
    curve.keyframe_points.clear()
    for modifier in list(curve.modifiers):
        curve.modifiers.remove(modifier)
    curve.extrapolation = "CONSTANT"
    curve.driver.type = "SCRIPTED"
    for index, source in enumerate(sources):
        add_variable(curve.driver, f"v{index}", source.id_data, value_path(source.name))
    curve.driver.expression = expression
    return curve
