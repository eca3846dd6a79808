"""Eyelids and gaze from footage."""
