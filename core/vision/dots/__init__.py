"""Dotted faces: finding painted dots, labeling them and following them through footage."""
