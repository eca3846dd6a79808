"""Pose-space deformers, and the scans that they learn from."""
