"""Shape keys that play in front of the rig: pose correctives, residual and secondary motion.

Each follows a *hub*: an empty in no scene, whose properties hold the drivers or curves behind it.
Solves and drags read the rig without these keys, and without a morphable model's identity sliders.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bpy.types import FCurve, Object, ShapeKey

from .record import check_version

VERSION = 1
HUB_KIND = "facewright_hub"
POSES, RESIDUAL, SECONDARY = "pose_correctives", "residual", "secondary"
IDENTITY = "facewright_identity"  # on a mesh's shape keys: which of them are identity sliders


def hub_read_by(curve: FCurve) -> Any:
    """Return the hub that the driver follows, or None."""
    variables = curve.driver.variables
    source: Any = variables[0].targets[0].id if len(variables) else None
    return source if source is not None and HUB_KIND in source else None


def overlay_drivers(part: Object, kind: str = "") -> dict[str, FCurve]:
    """Return the drivers of the part's overlay keys of one kind, or of all, by key name."""
    key: Any = part.data.shape_keys
    drivers = key.animation_data.drivers if key and key.animation_data else ()
    found = {}
    for curve in drivers:
        if (hub := hub_read_by(curve)) and kind in ("", hub[HUB_KIND]):
            try:
                found[key.path_resolve(curve.data_path.rpartition(".")[0]).name] = curve
            except ValueError:  # its key was deleted
                continue
    return found


def identity_keys(part: Object) -> list[ShapeKey]:
    key: Any = part.data.shape_keys
    names = key[IDENTITY].get("keys", ()) if key and IDENTITY in key else ()
    return [block for name in names if (block := key.key_blocks.get(name))]


def overlay_keys(parts: Iterable[Object], kind: str = "") -> list[ShapeKey]:
    """Return the overlay keys of one kind, or else every key that is not the rig's."""
    found = []
    for part in parts:
        found += [part.data.shape_keys.key_blocks[name] for name in overlay_drivers(part, kind)]
        found += [] if kind else identity_keys(part)
    return found


def rig_keys(part: Object) -> list[ShapeKey]:
    """Return the part's other shape keys, the basis first."""
    key, skipped = part.data.shape_keys, {block.name for block in overlay_keys([part])}
    return [block for block in key.key_blocks if block.name not in skipped] if key else []


@contextmanager
def muted(blocks: Iterable[ShapeKey]) -> Iterator[None]:
    playing = [block for block in blocks if not block.mute]
    try:
        for block in playing:
            block.mute = True
        yield
    finally:
        for block in playing:
            block.mute = False


def record_name(kind: str) -> str:
    return f"facewright_{kind}"


def overlay_record(face: Object, kind: str) -> Any:
    """Return what the face keeps of this kind of overlay, or None."""
    record = face.get(record_name(kind))
    if record is not None:
        check_version(record, VERSION, face)
    return record


def outdate_layers(face: Object) -> tuple[str, ...]:
    """Note that what lies beneath the baked layers has changed, and return a warning for each."""
    warnings = []
    for kind, title in ((RESIDUAL, "residual layer"), (SECONDARY, "secondary motion")):
        if (record := face.get(record_name(kind))) is not None:
            if record["version"] <= VERSION:
                record["outdated"] = True
            warnings.append(f"The {title} of '{face.name}' is out of date. Update or remove it.")
    return tuple(warnings)
