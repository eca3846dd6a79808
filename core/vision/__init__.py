"""Cameras, and tracking faces in their pictures."""
