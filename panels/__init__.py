"""Sidebar panels: drawing only."""
