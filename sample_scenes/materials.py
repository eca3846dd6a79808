"""The sample head's materials."""

from typing import Any

import bpy
import numpy as np

from .head import TEXTURE_FILE, polygon_materials

Color = tuple[float, float, float]

# The linear color for views without textures, roughness, and specular level.
_SURFACES: dict[str, tuple[Color, float, float]] = {
    "Skin": ((0.61, 0.35, 0.24), 0.55, 0.22),
    "Eyes": ((0.8, 0.76, 0.72), 0.12, 0.5),
    "Teeth": ((0.84, 0.78, 0.65), 0.25, 0.5),
    "Mouth": ((0.3, 0.06, 0.07), 0.35, 0.2),
}


def plain_material(name: str, color: Color, roughness: float = 0.5) -> bpy.types.Material:
    material = bpy.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.diffuse_color = (*color, 1.0)
    material.roughness = roughness
    set_inputs(material, {"Base Color": (*color, 1.0), "Roughness": roughness})
    return material


def set_inputs(material: bpy.types.Material, values: dict[str, object]) -> None:
    """Set inputs of the material's Principled shader."""
    for name, value in values.items():
        socket: Any = _shader(material).inputs[name]
        socket.default_value = value


def dress_sample_head(mesh: bpy.types.Mesh) -> None:
    """Give the sample head its materials. The texture is packed, so the file stands alone."""
    image = bpy.data.images.load(str(TEXTURE_FILE))
    image.name = "Sample Head"
    image.pack()
    image.filepath_raw = "//sample_head.jpg"
    for name, (color, roughness, specular) in _SURFACES.items():
        material = plain_material(f"Sample {name}", color, roughness)
        set_inputs(material, {"Specular IOR Level": specular})
        tree = material.node_tree
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image, texture.location = image, (-500, 300)
        tree.nodes.active = texture  # the solid viewport shows the active image node
        tree.links.new(texture.outputs["Color"], _shader(material).inputs["Base Color"])
        mesh.materials.append(material)
    slots = {name: slot for slot, name in enumerate(_SURFACES)}
    indices = np.array([slots[name] for name in polygon_materials()], np.int32)
    mesh.polygons.foreach_set("material_index", indices)
    mesh.shade_smooth()


def _shader(material: bpy.types.Material) -> bpy.types.Node:
    # By type, since the names of new nodes follow the user's language.
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
