"""Meshes, points on them, and rigid registration."""
