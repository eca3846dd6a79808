"""The files that only Blender reads. Listed here so that the command line need not load it."""

SCENE_EXTENSIONS = (".blend", ".glb", ".gltf", ".fbx")
