"""Whole bodies: skeletons, feet, and transitions between poses."""
