"""Colored props, tracked in witness cameras."""
