"""A temporary scene that renders heads side by side, with dots, captions and a legend."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, cast

import bmesh
import bpy
from mathutils import Matrix, Vector

from ..core.arrays import Floats
from .materials import Color, plain_material, set_inputs
from .studio import add_camera, light_portrait

# Each head's tile, in meters from between the lips of a life-size head that faces -Y.
_WIDTH, _BOTTOM, _NECK, _TOP = 0.205, -0.145, -0.102, 0.195
_PIXELS_PER_METER = 1400
_DOT_RADIUS = 0.0016
_INK = (0.7, 0.73, 0.78)
_KINDS = ("scenes", "objects", "meshes", "curves", "cameras", "lights", "materials", "worlds")


class ContactSheet:
    """One row of tiles. Use `contact_sheet` to get one."""

    def __init__(self, tiles: int) -> None:
        self._tiles = tiles
        self._flat_materials: dict[Color, bpy.types.Material] = {}
        self._scene = scene = bpy.data.scenes.new("Contact Sheet")
        light_portrait(scene, scene.collection)
        middle = Vector((0, 0, (_BOTTOM + _TOP) / 2))
        camera: Any = add_camera(scene, scene.collection, middle, Vector((0, -1, 0))).data
        width = max(tiles, 3) * _WIDTH + 0.02  # the legend needs three tiles' room
        camera.type, camera.sensor_fit, camera.ortho_scale = "ORTHO", "HORIZONTAL", width
        scene.render.resolution_x = round(width * _PIXELS_PER_METER)
        scene.render.resolution_y = round((_TOP - _BOTTOM) * _PIXELS_PER_METER)
        self._dot = bpy.data.meshes.new("Dot")
        ball = bmesh.new()
        bmesh.ops.create_icosphere(ball, subdivisions=2, radius=_DOT_RADIUS)
        ball.to_mesh(self._dot)
        ball.free()

    def add_head(self, tile: int, mesh: bpy.types.Mesh, caption: str) -> None:
        """Add the mesh, cutting off whatever would reach outside its tile."""
        cut = bmesh.new()
        cut.from_mesh(mesh)
        side = 0.49 * _WIDTH
        for point in ((side, 0, 0), (-side, 0, 0), (0, 0, _NECK)):
            geometry = [*cut.verts, *cut.edges, *cut.faces]
            bmesh.ops.bisect_plane(
                cut, geom=geometry, plane_co=point, plane_no=point, clear_outer=True
            )
        cut.to_mesh(mesh)
        cut.free()
        mesh.shade_smooth()
        self._add(mesh, self._place(tile))
        self._add_text(caption, self._across(tile), _NECK - 0.014, "CENTER")

    def add_dots(self, tile: int, positions: Floats, colors: Sequence[Color]) -> None:
        """Add dots (N, 3) in the head's space, drawn over it so that the skin hides none."""
        for position, color in zip(positions, colors, strict=True):
            seen = self._place(tile) @ Vector(position)
            self._add_dot(seen.x, seen.z, color)

    def add_legend(self, entries: Sequence[tuple[str, Color]]) -> None:
        for index, (label, color) in enumerate(entries):
            across = 0.1 * (index - len(entries) / 2) + 0.018
            self._add_dot(across, _BOTTOM + 0.0135, color)
            self._add_text(label, across + 0.006, _BOTTOM + 0.01, "LEFT")

    def render(self, path: Path) -> None:
        """Write a PNG with Cycles on the CPU. The other engines crash without a graphics driver."""
        render: Any = self._scene.render
        render.engine = "CYCLES"
        cycles = self._scene.cycles
        cycles.device, cycles.samples, cycles.max_bounces = "CPU", 12, 1
        cycles.use_denoising = False  # some builds of Blender have no denoiser
        cycles.caustics_reflective = cycles.use_light_tree = False
        self._scene.world.cycles.sampling_method = "NONE"  # even light needs none
        render.dither_intensity = 0
        render.image_settings.file_format, render.image_settings.color_mode = "PNG", "RGB"
        render.image_settings.compression = 90
        render.use_stamp_filename = render.use_stamp_date = render.use_stamp_render_time = False
        render.filepath, render.use_file_extension = str(path), False
        bpy.ops.render.render(write_still=True, scene=self._scene.name)

    def _across(self, tile: int) -> float:
        return (tile - (self._tiles - 1) / 2) * _WIDTH

    def _place(self, tile: int) -> Matrix:
        """The outer heads turn a little toward the middle, about their necks."""
        turn = Matrix.Rotation(-0.6 * self._across(tile), 4, "Z")
        neck = Matrix.Translation((0, -0.09, 0))
        return Matrix.Translation((self._across(tile), 0, 0)) @ turn @ neck

    def _add(self, data: bpy.types.ID, matrix: Matrix) -> bpy.types.Object:
        added = bpy.data.objects.new(data.name, data)
        added.matrix_world = matrix
        self._scene.collection.objects.link(added)
        return added

    def _add_dot(self, across: float, up: float, color: Color) -> None:
        self._add_flat(self._dot.copy(), Matrix.Translation((across, -0.5, up)), color)

    def _add_text(
        self, text: str, across: float, up: float, align: Literal["LEFT", "CENTER"]
    ) -> None:
        curve = cast(bpy.types.TextCurve, bpy.data.curves.new("Caption", "FONT"))
        curve.body, curve.size, curve.align_x = text, 0.0115, align
        upright = Matrix.Rotation(1.5708, 4, "X")
        self._add_flat(curve, Matrix.Translation((across, -0.5, up)) @ upright, _INK)

    def _add_flat(self, data: bpy.types.Mesh | bpy.types.Curve, at: Matrix, color: Color) -> None:
        """Add something that shows its own color and neither lights nor shades the heads."""
        if color not in self._flat_materials:
            material = self._flat_materials[color] = plain_material("Flat", (0.0, 0.0, 0.0))
            glow = {"Emission Color": (*color, 1), "Emission Strength": 1, "Specular IOR Level": 0}
            set_inputs(material, glow)
            material.cycles.emission_sampling = "NONE"
        data.materials.append(self._flat_materials[color])
        added = self._add(data, at)
        added.visible_shadow = added.visible_diffuse = added.visible_glossy = False


@contextmanager
def contact_sheet(tiles: int) -> Iterator[ContactSheet]:
    """Yield an empty sheet. Afterward it is removed, with all the data made meanwhile."""

    def blocks() -> set[bpy.types.ID]:
        results = {image for image in bpy.data.images if image.type == "RENDER_RESULT"}
        return results | {block for kind in _KINDS for block in getattr(bpy.data, kind)}

    before = blocks()
    try:
        yield ContactSheet(tiles)
    finally:
        bpy.data.batch_remove(list(blocks() - before))
