"""Blender glue: registration, properties, preferences and overlays."""
