"""Smaller versions of a rig, for engines."""
