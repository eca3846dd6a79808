"""`facewright creature`: a take on any rig, through paired poses."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import FacewrightError
from ..core.rig.curves import ControlCurves
from ..core.rig.name_matching import listed
from ..core.settings import did_you_mean
from ..core.transfer.creatures import CreatureMap
from ..core.transfer.creatures_pairs import CreaturePairs
from ..formats.captured import read_capture
from ..formats.creature_pairs import read_pairs
from ..formats.curves_csv import write_curves
from .blender_access import require_bpy
from .paths import check_exists, check_output, extension
from .report import Report

if TYPE_CHECKING:
    from bpy.types import Object


def run(arguments: Namespace) -> Report:
    inputs = [path for path in (arguments.take, arguments.pairs, arguments.rig) if path]
    for path in inputs:
        check_exists(path)
    check_output(arguments.out, "a creature's take", (".csv", ".blend"), inputs)
    capture = read_capture(arguments.take)
    pairs = read_pairs(arguments.pairs) if arguments.pairs else None
    creature = None
    if arguments.rig:
        creature, pairs = _open_creature(arguments.rig, arguments.object, pairs)
    mapping = CreatureMap(pairs or CreaturePairs())
    actor, warnings = mapping.actor_values(capture.curves)
    curves = ControlCurves(mapping.creature_names, capture.curves.times, mapping(actor))
    if creature and extension(arguments.out) == ".blend":
        warnings += _save_scene(creature, curves, arguments.take.stem, arguments.out)
    else:
        write_curves(arguments.out, curves)
    warnings += capture.warnings
    frames = len(curves.times)
    figures = {
        "frames": frames,
        "channels": curves.names,
        "outputs": [str(arguments.out)],
        "warnings": warnings,
    }
    line = f"Mapped {frames:,} frames onto {len(curves.names)} channels. Wrote {arguments.out}"
    return Report([line], figures, warnings)


def _open_creature(
    path: Path, name: str | None, pairs: CreaturePairs | None
) -> "tuple[Object, CreaturePairs]":
    if extension(path) != ".blend":
        raise FacewrightError(f"'{path.name}' is not a .blend. Give the creature's scene.")
    require_bpy(f"Reading '{path.name}'")
    import bpy

    from ..facial_addon.scene.creature_channels import creature_slots
    from ..facial_addon.scene.creatures import stored_pairs
    from ..facial_addon.scene.face_parts import scene_in

    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
    except RuntimeError:
        raise FacewrightError(
            f"Blender {bpy.app.version_string} cannot read '{path.name}'. Save it again."
        ) from None
    objects = {each.name: each for each in scene_in(bpy.context).objects}
    if name and name not in objects:
        raise FacewrightError(f"'{path.name}' has no object '{name}'.{did_you_mean(name, objects)}")
    found = [objects[name]] if name else [o for o in objects.values() if stored_pairs(o).pairs]
    if not found and pairs:
        paired = {channel for pair in pairs.pairs for channel in pair.creature}
        roots = [o for o in objects.values() if o.type == "ARMATURE" or not o.parent]
        counts = {root: len(paired & creature_slots(root).keys()) for root in roots}
        found = [root for root in roots if counts[root] == max(1, *counts.values())]
    if len(found) != 1:
        cause = f"several creatures ({listed([o.name for o in found])})" if found else "no creature"
        raise FacewrightError(f"'{path.name}' has {cause}. Give --object, and --pairs if need be.")
    return found[0], pairs or stored_pairs(found[0])


def _save_scene(creature: "Object", curves: ControlCurves, name: str, out: Path) -> tuple[str, ...]:
    from ..facial_addon.scene.creature_channels import creature_slots, key_creature
    from ..facial_addon.scene.face_parts import scene_of
    from ..facial_addon.scene.files import save_blend
    from ..facial_addon.scene.timing import Timing

    scene = scene_of(creature)
    frames = Timing.of(scene).frames(curves.times)
    warnings = key_creature(creature_slots(creature), curves, frames, name)[1]
    scene.frame_end = max(scene.frame_end, round(frames[-1]))
    save_blend(out)
    return warnings
