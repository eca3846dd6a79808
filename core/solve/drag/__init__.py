"""Posing a face by dragging a point of it."""
