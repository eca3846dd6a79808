"""A pose space as chains of simple-expression drivers on a hub."""

import re
from collections.abc import Sequence
from string import ascii_letters
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats, Ints
from ...core.deform.pose_correctives import (
    LEAST_REACH,
    PoseGroup,
    PoseSpace,
    fit_pose_space,
    input_scales,
)
from .face_parts import has_shapes, key_of, value_path
from .overlay_hubs import drive_path, drive_property, replace_hub
from .overlay_keys import POSES, overlay_drivers, overlay_record
from .pose_corrective_inputs import BONE_BLOCKS, PoseSet, feature_rows, is_slider, sliders_of
from .rig_builder import MAX_EXPRESSION

_LEAST_SLIDER, _LEAST_BONE = 0.25, 0.05  # ranges that automatic scaling does not magnify further
_ROTATION = (  # a quaternion's matrix less the identity, halved
    *("-y*y-z*z", "x*y-w*z", "x*z+w*y"),
    *("x*y+w*z", "-x*x-z*z", "y*z-w*x"),
    *("x*z-w*y", "y*z+w*x", "-x*x-y*y"),
)
_NAME = re.compile(r"\{(\w+)\}")
Rest = dict[str, list[float]]


def scaled_inputs(poses: PoseSet, rest: Rest, rows: Floats) -> tuple[Floats, Ints]:
    """Return the scale of each feature, and the number of the input that it belongs to."""
    kinds = [(0,) if is_slider(key) else BONE_BLOCKS for key in rest]
    blocks = np.array([3 * n + block for n, kind in enumerate(kinds) for block in kind], int)
    least = [_LEAST_BONE if kind[1:] else _LEAST_SLIDER for kind in kinds for _ in kind]
    scales = (
        input_scales(rows, blocks, np.array(least)) if poses.auto_scale else np.ones(len(least))
    )
    return scales, blocks


def pose_space(poses: PoseSet, rest: Rest) -> PoseSpace:
    rows, names = feature_rows(poses.examples, rest), [each.name for each in poses.examples]
    return fit_pose_space(names, rows, *scaled_inputs(poses, rest, rows), poses.normalize)


def install_drivers(
    face: Object, parts: Sequence[Object], poses: PoseSet, rest: Rest, space: PoseSpace
) -> None:
    """Keep the examples with the face, and drive their keys on every part that has them."""
    sliders, keyed = sliders_of(parts), list(filter(has_shapes, parts))
    for part in keyed:
        for curve in overlay_drivers(part, POSES).values():
            key_of(part).animation_data.drivers.remove(curve)
    chain = _Chain(replace_hub(face, POSES))
    used = {int(feature) for group in space.groups for feature in group.features}
    features: list[str] = []
    for number, (key, origin) in enumerate(rest.items()):
        source = sliders[key] if is_slider(key) else poses.bone(key)
        for offset, value in enumerate(origin):
            index, name = len(features), f"input{number}" + (f"_{offset}" if offset else "")
            if index in used or not offset:  # the first also keeps track of the input's name
                _read(chain.hub, name, source, offset, f"{-value:+.9g})/{space.scales[index]:.9g}")
            features.append(f"{{{name}}}")
    terms: dict[str, list[str]] = {}
    for group in space.groups:
        weights = _weights(chain, group, features, space.normalize)
        for number, weight in zip(group.examples, weights, strict=True):
            example = poses.examples[number]
            for name, value in {**example.keys, example.shape: 1.0}.items():
                terms.setdefault(name, []).append(f"{value:+.9g}*{weight}")
    poses.outputs = [name for name in terms if name]
    for number, name in enumerate(poses.outputs):
        chain.sum(terms[name], name=f"output{number}")
        for part in (part for part in keyed if name in key_of(part).key_blocks):
            output = {"a": (chain.hub, f'["output{number}"]')}
            drive_path(key_of(part), value_path(name), "a", output)
    record = overlay_record(face, POSES)
    record["json"], record["armature_count"] = poses.to_json(), len(poses.armatures)
    record["armatures"] = {str(n): each for n, each in enumerate(poses.armatures) if each}
    for part in keyed:
        part.data.update()


def _read(hub: Object, name: str, source: Any, feature: int, ending: str) -> None:
    """Drive a property by one feature of a shape key or a pose bone."""
    if source.id_data.id_type == "KEY":
        drive_property(hub, name, f"(a{ending}", {"a": (source.id_data, value_path(source.name))})
        return
    axis = "XYZ"[feature % 3]
    if BONE_BLOCKS[feature] == 0:
        text, channels = f"sqrt(2)*({_ROTATION[feature]})", {c: f"ROT_{c.upper()}" for c in "wxyz"}
    elif BONE_BLOCKS[feature] == 1:
        text, channels = f"a/{source.bone.length:.9g}", {"a": f"LOC_{axis}"}
    else:
        text, channels = "a-1", {"a": f"SCALE_{axis}"}
    driver: Any = drive_property(hub, name, "0", {}).driver
    for letter, channel in channels.items():
        variable = driver.variables.new()
        variable.name, variable.type = letter, "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target, target.transform_type = source.id_data, source.name, channel
        target.transform_space, target.rotation_mode = "LOCAL_SPACE", "QUATERNION"
    driver.expression = f"({text}{ending}"


def _weights(chain: "_Chain", group: PoseGroup, features: list[str], normalize: bool) -> list[str]:
    """Mirror `PoseSpace.weights`, and return an expression for each example's weight."""
    inputs = [features[index] for index in group.features]
    distances = []
    for center in group.centers:
        pairs = zip(inputs, center, strict=True)
        squares = [f"+pow({x}{-at:+.8g},2)" if at else f"+{x}*{x}" for x, at in pairs]
        distances.append(chain.sum(squares, "sqrt(%s)"))
    shares = []
    for *gains, constant in group.cardinals:
        terms = [f"{g:+.8g}*{d}" for g, d in zip(gains, distances, strict=True) if abs(g) > 1e-9]
        shares.append(chain.sum([f"{constant:+.9g}", *terms], "max(%s,0)" if normalize else "%s"))
    total = "/" + chain.sum([f"+{share}" for share in shares], "max(%s,0.5)") if normalize else ""
    reach = f"max({{setting}},{LEAST_REACH})"
    return [
        f"{share}{total}*(1-smoothstep(1,2,{distance}/{radius:.8g}/{reach}))"
        for share, distance, radius in zip(shares[1:], distances[1:], group.radii, strict=True)
    ]


class _Chain:
    """Writes sums of any length. In a term, `{name}` stands for one of the hub's properties."""

    def __init__(self, hub: Object) -> None:
        self.hub, self._count = hub, 0

    def sum(self, terms: Sequence[str], around: str = "%s", name: str = "") -> str:
        """Return what stands for the terms' sum inside `around`. Each term has its sign."""
        runs, length = [""], 0
        for term in terms:
            size = len(_NAME.sub("a", term))
            named = len(set(_NAME.findall(runs[-1] + term)))
            if length + size + len(around) > MAX_EXPRESSION or named > len(ascii_letters):
                runs, length = [*runs, ""], 0
            runs[-1], length = runs[-1] + term, length + size
        if len(runs) > 1:
            return self.sum([f"+{self._add(run, '')}" for run in runs], around, name)
        return self._add(around % runs[0].lstrip("+"), name)

    def _add(self, text: str, name: str) -> str:
        self._count += 1
        name = name or f"step{self._count}"
        letters = dict(zip(dict.fromkeys(_NAME.findall(text)), ascii_letters, strict=False))
        sources = {letter: (self.hub, f'["{each}"]') for each, letter in letters.items()}
        drive_property(self.hub, name, text.format(**letters).lstrip("+"), sources)
        return f"{{{name}}}"
