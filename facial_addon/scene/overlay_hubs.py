"""Add and remove overlay keys, their hubs, and the face's setting for each kind."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, FCurve, Object, ShapeKey

from ...core.errors import FacewrightError
from .channel_search import skeleton_of
from .drivers import add_variable
from .editable import check_local
from .face_parts import face_parts, has_shapes, key_of, scene_of, update_transforms
from .finishing.installed import unanimate
from .key_shapes import clear_shape_keys
from .overlay_keys import (
    HUB_KIND,
    POSES,
    RESIDUAL,
    SECONDARY,
    VERSION,
    hub_read_by,
    overlay_drivers,
    overlay_record,
    record_name,
)
from .posed_mesh import pose_kept
from .table_drivers import remove_key

_ADDED_BASIS = "facewright_added_basis"  # on shape keys that exist only for overlays


class Setting(NamedTuple):
    name: str  # a custom property of the face
    help: str
    most: float

    @property
    def path(self) -> str:
        return f'["{self.name}"]'


SETTINGS = {
    POSES: Setting("corrective_reach", "How far from its pose each corrective acts", 4.0),
    RESIDUAL: Setting("residual_strength", "From the sliders alone (0) to the capture (1)", 2.0),
    SECONDARY: Setting("secondary_strength", "How much of the secondary motion plays", 4.0),
}


def changeable_parts(face: Object) -> list[Object]:
    """Return the face's parts, refusing any that cannot take shape keys."""
    update_transforms(face)
    parts = face_parts(face)
    for part in parts:
        check_local(part)
        if part.data.shape_keys and part.show_only_shape_key:
            raise FacewrightError(f"'{part.name}' shows only its active shape key. Unpin it.")
        if part.data.shape_keys and not part.data.shape_keys.use_relative:
            raise FacewrightError(f"'{part.name}' has absolute shape keys. Turn on Relative.")
    return parts


def parts_with(face: Object, kind: str) -> list[Object]:
    """Return the face and every mesh that follows its hub, even one that has been moved away."""
    hub, parts = (overlay_record(face, kind) or {}).get("hub"), face_parts(face)
    if hub is None or hub.users > 1:  # a duplicated face has the same hub
        return parts
    others = (each for each in scene_of(face).objects if has_shapes(each) and each not in parts)
    return parts + [
        other
        for other in others
        if any(hub_read_by(curve) == hub for curve in overlay_drivers(other, kind).values())
    ]


def replace_hub(face: Any, kind: str) -> Object:
    """Give the face a new hub, whose "setting" follows the face's. The caller redrives the keys."""
    setting = SETTINGS[kind]
    if setting.name not in face:
        face[setting.name] = 1.0
        limits = {"min": 0.0, "max": setting.most, "soft_min": 0.0, "soft_max": setting.most}
        face.id_properties_ui(setting.name).update(default=1.0, description=setting.help, **limits)
        face.property_overridable_library_set(setting.path, True)
    _drop_hub(face, kind)
    hub = bpy.data.objects.new(f".{face.name} {kind}", None)
    hub[HUB_KIND] = kind
    face[record_name(kind)] = {"version": VERSION, "hub": hub}
    drive_property(hub, "setting", "a", {"a": (face, setting.path)})
    face.update_tag()
    return hub


def remove_hub(face: Object, kind: str) -> None:
    _drop_hub(face, kind)
    face.pop(record_name(kind), None)
    unanimate(face, SETTINGS[kind].path)
    face.pop(SETTINGS[kind].name, None)
    face.update_tag()


def _drop_hub(face: Object, kind: str) -> None:
    record = overlay_record(face, kind)
    if record is None or (hub := record.get("hub")) is None:
        return
    del record["hub"]
    if hub.users <= len(hub.users_collection):  # appending puts it in a collection
        action = hub.animation_data.action if hub.animation_data else None
        bpy.data.objects.remove(hub)
        if action and not action.users:
            bpy.data.actions.remove(action)


def drive_property(
    hub: Object, name: str, expression: str, sources: Mapping[str, tuple[ID, str]]
) -> FCurve:
    hub[name] = 0.0
    return drive_path(hub, f'["{name}"]', expression, sources)


def drive_path(
    owner: Any, path: str, expression: str, sources: Mapping[str, tuple[ID, str]]
) -> FCurve:
    """Add a driver whose variables each read a data path."""
    curve: FCurve = (owner.animation_data or owner.animation_data_create()).drivers.new(path)
    curve.keyframe_points.clear()
    curve.driver.type = "SCRIPTED"
    for name, (source, source_path) in sources.items():
        add_variable(curve.driver, name, source, source_path)
    curve.driver.expression = expression
    return curve


def ensure_basis(part: Object) -> None:
    if part.data.shape_keys is None:
        part.shape_key_add(name="Basis", from_mix=False)
        key_of(part)[_ADDED_BASIS] = True


def delete_key(part: Object, block: ShapeKey) -> None:
    block.driver_remove("value")
    remove_key(part, block)


def tidy(part: Object) -> None:
    """Take away the basis and the animation data that only overlays needed."""
    key: Any = part.data.shape_keys
    if key is None:
        return
    animation = key.animation_data
    if animation and not (animation.action or len(animation.drivers) or len(animation.nla_tracks)):
        key.animation_data_clear()
    if len(key.key_blocks) == 1 and key.get(_ADDED_BASIS):
        clear_shape_keys(part)
    part.data.update()


@contextmanager
def whole_pose_kept(parts: Sequence[Object]) -> Iterator[None]:
    """Put back sliders and bones that were set by hand, should the animation play over them."""
    skeleton = skeleton_of(parts[0])
    bones = [(b, b.matrix_basis.copy()) for b in skeleton.pose.bones] if skeleton else []
    with pose_kept(parts):
        yield
    for bone, basis in bones:
        if bone.matrix_basis != basis:
            bone.matrix_basis = basis
    update_transforms(parts[0])
