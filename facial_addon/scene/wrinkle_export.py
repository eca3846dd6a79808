"""Write the wrinkle maps and masks for a game engine, with a JSON file that describes them."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.deform.wrinkles.cage import Cage
from ...core.deform.wrinkles.masks import wrinkle_masks
from ...core.deform.wrinkles.texels import find_tiles, rasterize
from ...core.errors import FacewrightError
from ...core.geometry.mesh import Mesh
from ...core.progress import Progress, Steps
from ...formats.output_set import whole_files
from . import wrinkle_record as records
from .bulk import float_array
from .export_sampling import Sampler
from .export_stage import unkeyed_changes_kept
from .face_parts import scene_of
from .scans import local_to_rig
from .timing import Timing
from .wrinkle_images import file_pattern, read_tiles, tile_path, write_image
from .wrinkle_masks import control_poses, read_cage, scan_poses
from .wrinkle_material import STRENGTHS, wired

VERSION = 1
MOST_FRAMES = 20_000
_COMBINE = {
    "masks": "m = (red, green) of this frame's mask, or saturate(sum of value * control's mask)",
    "slope": "n = 2 * rgb - 1; slope = n.xy / n.z",
    "normal": "normalize(vec3(m.r * strength.compression * slope(compression_normal)"
    " + m.g * strength.stretch * slope(stretch_normal) + slope(base normal), 1))",
    "height": "height_range_meters * (m.r * strength.compression * (compression_height - 0.5)"
    " + m.g * strength.stretch * (stretch_height - 0.5))",
}


def export_wrinkles_steps(
    head: Object,
    path: Path,
    exr: bool = False,
    directx: bool = False,
    animation: bool = False,
    mask_size: int = 256,
) -> Steps[int]:
    """Write the JSON file, and the textures in a folder beside it. Return how many those are."""
    if head.mode == "EDIT":
        raise FacewrightError(f"'{head.name}' is in Edit Mode. Leave it, then export.")
    cage, rest = read_cage(head)
    scene, settings, maps = scene_of(head), records.read_settings(head), records.baked_maps(head)
    frames = range(scene.frame_start, scene.frame_end + 1)
    if animation and len(frames) > MOST_FRAMES:
        raise FacewrightError(
            f"The masks of at most {MOST_FRAMES:,} frames are exported. Shorten the frame range."
        )
    if maps and maps["uv_map"] != getattr(head.data.uv_layers.active, "name", maps["uv_map"]):
        raise FacewrightError(f"Make the UV map '{maps['uv_map']}' active, or bake again.")
    with whole_files(path) as staged:
        folder = _Folder(staged, cage, rest, mask_size)
        nodes = wired(head)
        table: dict[str, Any] = {
            "format": "facewright-wrinkles",
            "version": VERSION,
            "mesh": head.name,
            "uv_map": head.data.uv_layers.active.name,
            "tiles": list(folder.tiles),
            "color_space": "linear",
            "tangent_space": "MikkTSpace",
            "green": "DirectX" if directx else "OpenGL",
            "strength": {
                name.lower(): nodes[0].inputs[name].default_value if nodes else 1.0
                for name in STRENGTHS
            },
            "mask_settings": asdict(settings),
            "combine": _COMBINE,
            "maps": {},
        }
        if maps:
            meters = float(np.abs(np.diag(local_to_rig(head))[:3]).mean())
            table["height_range_meters"] = maps["height_range"] * meters
            for number, name in enumerate(records.MAPS):
                yield Progress(0.1 * number, "Writing the maps")
                flip = directx and "normal" in name
                table["maps"][name] = folder.add_map(name, maps[name], exr, flip)
        for kind, read in (("controls", control_poses), ("scans", scan_poses)):
            table[kind], poses = {}, read(head, rest)
            for number, name in enumerate(poses.names if poses else ()):
                yield Progress(0.5, f"Writing the masks of the {kind}")
                masks = wrinkle_masks(cage, poses.positions[number], settings)
                if masks.max() > 1 / 255:
                    title = f"{kind}/{number:03d}_{bpy.path.clean_name(name)[:60]}"
                    table[kind][name] = folder.add_masks(title, masks)
        if animation:
            table["animation"] = {
                "fps": Timing.of(scene).fps,
                "first_frame": frames[0],
                "masks": [],
            }
            with unkeyed_changes_kept(scene), ExitStack() as cleanup:
                for number, masks in enumerate(_played_masks(cleanup, head, frames)):
                    file = folder.add_masks(f"animation/frame_{number:05d}", masks)
                    table["animation"]["masks"].append(file)
                    yield Progress(0.5 + 0.5 * number / len(frames), "Writing the animation")
        if not folder.count:
            raise FacewrightError(
                f"'{head.name}' has no maps, and no controls or scans that strain it. Bake first, "
                "or export the animation."
            )
        staged.write_text(json.dumps(table, indent=2), encoding="utf-8")
    return folder.count


def _played_masks(cleanup: ExitStack, head: Object, frames: range) -> Iterator[Floats]:
    scene = scene_of(head)
    timing, last = Timing.of(scene), head.modifiers.find(records.masks_modifier(head).name)
    kept = head.modifiers.keys()[: last + 1]
    sampler = Sampler(cleanup, scene, [head], timing, lambda modifier: modifier.name in kept)
    for frame in frames:
        sampler.go_to(timing.seconds(frame))
        attribute = sampler.evaluated(head).data.attributes.get(records.ATTRIBUTE)
        if attribute is None or len(attribute.data) != len(head.data.vertices):
            raise FacewrightError(
                f"The masks of '{head.name}' are off. Show their modifier, and press Rebind."
            )
        yield float_array(attribute.data, "color", 4)[:, :2]


class _Folder:
    """Writes textures, and returns their paths from the JSON file."""

    def __init__(self, table: Path, cage: Cage, head: Mesh, size: int) -> None:
        self._root, self._name, self.count = table.parent, f"{table.stem}_textures", 0
        reached = cage.spread.weights[head.triangles].any(axis=(1, 2))
        origins = find_tiles(head, reached)
        self.tiles = {tile: rasterize(head, reached, at, size) for tile, at in origins.items()}
        self._samplers = {tile: texels.sampler(head) for tile, texels in self.tiles.items()}

    def add_map(self, name: str, image: Any, exr: bool, flip_green: bool) -> str:
        tiles = dict.fromkeys(tile.number for tile in image.tiles)
        file = f"{self._name}/{file_pattern(name, tiles, '.exr' if exr else '.png')}"
        for tile, colors in read_tiles(image):
            self._write(file, tile, colors * (1, -1, 1) + (0, 1, 0) if flip_green else colors, True)
        return file

    def add_masks(self, name: str, masks: Floats) -> str:
        file = f"{self._name}/{file_pattern(name, self.tiles)}"
        for tile, texels in self.tiles.items():
            self._write(file, tile, texels.image(self._samplers[tile] @ masks), False)
        return file

    def _write(self, file: str, tile: int, colors: Floats, deep: bool) -> None:
        path = tile_path(self._root / file, tile)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_image(path, colors, deep)
        self.count += 1
