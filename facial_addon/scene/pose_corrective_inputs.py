"""The sliders and bones that pose correctives follow, and the examples kept with the face."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, PoseBone, ShapeKey
from mathutils import Matrix

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .channel_search import bones_moved_by, skeleton_of
from .channels import Address
from .controls import face_channels
from .face_parts import has_shapes, key_drivers, key_of, scene_of
from .overlay_keys import POSES, overlay_drivers, overlay_record
from .posing import at_rest
from .table_drivers import slider_keys

# A bone's features: its rotation matrix, which has no flips or gimbal lock; location; scale.
BONE_BLOCKS = (0,) * 9 + (1,) * 3 + (2,) * 3
_POSED = 1e-4


@dataclass
class Example:
    """A pose, and the values that shape keys have in it."""

    name: str
    pose: dict[str, list[float]]  # the features of every slider and bone that was not at rest
    bases: dict[str, list[float]]  # the bones' own transforms, to go back to the pose
    controls: dict[str, float]  # likewise
    shape: str = ""  # its own key
    keys: dict[str, float] = field(default_factory=dict)  # the user's
    slider: str = ""  # an empty key that was added to tell it from another pose
    scan: str = ""  # that it was trained from


@dataclass
class PoseSet:
    """A slider's input is "/" and its name; a bone's has its armature's number before that."""

    examples: list[Example] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    picked: bool = False  # the user has chosen the inputs, so examples add none
    normalize: bool = True
    auto_scale: bool = True
    outputs: list[str] = field(default_factory=list)  # in the order of the hub's properties
    borrowed: dict[str, float] = field(default_factory=dict)  # the user's keys' former values
    armatures: list[Any] = field(default_factory=list)

    def to_json(self) -> str:
        examples = [asdict(example) for example in self.examples]
        return json.dumps({**vars(self), "examples": examples, "armatures": []})

    def example(self, name: str) -> Example:
        names = [example.name for example in self.examples]
        if name not in names:
            raise FacewrightError(f"There is no example '{name}'.{did_you_mean(name, names)}")
        return self.examples[names.index(name)]

    def bone_input(self, bone: PoseBone) -> str:
        if bone.id_data not in self.armatures:
            self.armatures.append(bone.id_data)
        return f"{self.armatures.index(bone.id_data)}/{bone.name}"

    def bone(self, key: str) -> Any:
        """Return an input's pose bone, or None if it is gone."""
        number, _, name = key.partition("/")
        armature = self.armatures[int(number)]
        return armature.pose.bones.get(name) if armature else None


def is_slider(key: str) -> bool:
    return key.startswith("/")


def input_name(key: str) -> str:
    return key.partition("/")[2]


def load_pose_set(face: Object, parts: Sequence[Object] = ()) -> PoseSet:
    """Return the face's examples. Given its parts, follow keys and bones that were renamed."""
    record = overlay_record(face, POSES)
    if record is None:
        return PoseSet()
    stored = json.loads(record["json"])
    poses = PoseSet(**stored | {"examples": [Example(**each) for each in stored["examples"]]})
    poses.armatures = [record["armatures"].get(str(n)) for n in range(record["armature_count"])]
    if parts and record.get("hub"):
        _follow_renames(poses, record["hub"], parts)
    return poses


def _follow_renames(poses: PoseSet, hub: Any, parts: Sequence[Object]) -> None:
    """Blender renames what drivers read and drive, so the drivers know the present names."""
    inputs, keys = {}, {}
    for number, key in enumerate(poses.inputs):
        if curve := hub.animation_data.drivers.find(f'["input{number}"]'):
            target = curve.driver.variables[0].targets[0]
            name = target.bone_target or bpy.utils.unescape_identifier(target.data_path[12:-8])
            inputs[key] = f"{key.partition('/')[0]}/{name}"
            if is_slider(key):
                keys[input_name(key)] = name
    by_path = {f'["output{number}"]': name for number, name in enumerate(poses.outputs)}
    for part in reversed(parts):
        for name, curve in overlay_drivers(part, POSES).items():
            keys[by_path.get(curve.driver.variables[0].targets[0].data_path, name)] = name

    def renamed(values: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in values.items()}

    poses.inputs = [inputs.get(key, key) for key in poses.inputs]
    poses.borrowed = renamed(poses.borrowed, keys)
    for each in poses.examples:
        each.pose, each.bases = renamed(each.pose, inputs), renamed(each.bases, inputs)
        each.keys, each.controls = renamed(each.keys, keys), renamed(each.controls, keys)
        each.shape, each.slider = (keys.get(name, name) for name in (each.shape, each.slider))


def sliders_of(parts: Sequence[Object]) -> dict[str, ShapeKey]:
    """Return the keys that can be inputs, by input."""
    return {f"/{n}": b for n, b in slider_keys(list(filter(has_shapes, parts))).items()}


def find_input(face: Object, parts: Sequence[Object], poses: PoseSet, name: str) -> str:
    """Return the input of the slider or bone with this name."""
    sliders = sliders_of(parts)
    if f"/{name}" in sliders:
        return f"/{name}"
    armatures = [skeleton_of(face), *(o for o in scene_of(face).objects if o.type == "ARMATURE")]
    bones = [bone for each in armatures if each and each.pose for bone in each.pose.bones]
    for bone in bones:
        if name in (bone.name, f"{bone.id_data.name}/{bone.name}"):
            return poses.bone_input(bone)
    known = [*map(input_name, sliders), *(bone.name for bone in bones)]
    raise FacewrightError(
        f"'{face.name}' has no slider or bone '{name}'.{did_you_mean(name, known)}"
    )


def bone_features(bone: Any) -> list[float]:
    """Return what drivers read of the bone in its local space, with its constraints."""
    armature = bone.id_data
    local = armature.convert_space(
        pose_bone=bone, matrix=bone.matrix, from_space="POSE", to_space="LOCAL"
    )
    location, rotation, scale = local.decompose()
    # Divided so that the distance between two near rotations is their angle.
    turn = (np.array(rotation.to_matrix()) - np.eye(3)).ravel() / np.sqrt(2)
    return [*turn.tolist(), *(location / bone.bone.length), *(size - 1 for size in scale)]


def present_pose(face: Object, parts: Sequence[Object], poses: PoseSet) -> Example:
    """Return the pose that shows now as an example with no name or keys."""
    example = Example("", {}, {}, {})
    for key, block in sliders_of(parts).items():
        if block.value or key in poses.inputs:
            example.pose[key] = [block.value]
    channels = face_channels(face)
    example.controls = {c.name: float(c.to_control(c.address.get())) for c in channels}
    owners = [skeleton_of(face), *(c.address.owner for c in channels if c.address.bone)]
    for armature in filter(None, dict.fromkeys([*owners, *poses.armatures])):
        for bone in armature.pose.bones:
            features, key = bone_features(bone), poses.bone_input(bone)
            if np.abs(features).max() > _POSED / 10 or key in poses.inputs:
                example.pose[key] = features
            if np.abs(np.array(bone.matrix_basis) - np.eye(4)).max() > _POSED / 10:
                example.bases[key] = np.array(bone.matrix_basis).ravel().tolist()
    return example


def evident_inputs(
    face: Object, parts: Sequence[Object], poses: PoseSet, example: Example
) -> list[str]:
    """Return the sliders that are on, and the posed bones that are selected or are controls.

    If there are none, return the posed bones that bend the face instead of carrying it whole.
    """
    on = [key for key, features in example.pose.items() if np.abs(features).max() > _POSED]
    sliders, posed = sliders_of(parts), {k: poses.bone(k) for k in on if k in example.bases}
    controls = {channel.address[:2] for channel in face_channels(face)}
    chosen = list(getattr(bpy.context, "selected_pose_bones", None) or ())
    found = [key for key in on if key in sliders and not sliders[key].mute]
    found += [k for k, b in posed.items() if b in chosen or (b.id_data, b.name) in controls]
    if found:
        return found
    for key, bone in posed.items():
        groups = {n for p in parts for n in p.vertex_groups.keys() if n in bone.id_data.data.bones}  # noqa: SIM118
        moved = bones_moved_by(bone.id_data, [Address(bone.id_data, bone.name, "rx")])
        if groups & moved and groups - moved:
            found.append(key)
    return found


def rest_features(parts: Sequence[Object], poses: PoseSet) -> dict[str, list[float]]:
    """Return each input's features at rest, which only constraints and drivers make nonzero."""
    sliders = sliders_of(parts)
    sources = {k: sliders.get(k) if is_slider(k) else poses.bone(k) for k in poses.inputs}
    driven = {name for part in parts if has_shapes(part) for name in key_drivers(key_of(part))}
    rest, doubtful = {}, {}
    for key, source in sources.items():
        if source is None:
            raise FacewrightError(
                f"The input '{input_name(key)}' is gone, or now follows other shape keys. "
                "Remove it from the inputs, which removes the examples that used it."
            )
        rest[key] = [0.0] * (1 if is_slider(key) else len(BONE_BLOCKS))
        if source.name in driven if is_slider(key) else len(source.constraints):
            doubtful[key] = source
    if doubtful:
        with at_rest(parts, face_channels(parts[0])):
            for key, source in doubtful.items():
                rest[key] = [source.value] if is_slider(key) else bone_features(source)
    return rest


def feature_rows(examples: Sequence[Example], rest: dict[str, list[float]]) -> Floats:
    """Return the examples' features (E, D), measured from rest."""
    origin = np.array([value for features in rest.values() for value in features])
    rows = [[v for key in rest for v in each.pose.get(key, rest[key])] for each in examples]
    features: Floats = np.reshape(rows, (len(examples), len(origin))) - origin
    return features


def pose_bones(poses: PoseSet, example: Example) -> None:
    """Give the input bones the example's transforms, and the others those that it has."""
    for key in dict.fromkeys([*poses.inputs, *example.bases]):
        if not is_slider(key) and (bone := poses.bone(key)):
            basis = np.reshape(example.bases.get(key, np.eye(4)), (4, 4))
            bone.matrix_basis = Matrix(basis.tolist())
