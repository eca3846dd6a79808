"""Finishing controls: Geometry Nodes that act on the posed mesh and leave the rig alone."""
