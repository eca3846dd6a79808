"""Marker takes and their cleanup."""
