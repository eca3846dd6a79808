"""Solvers on numpy arrays: no bpy and no files. Meters and seconds throughout."""
