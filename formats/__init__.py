"""One module per file format; no bpy."""
