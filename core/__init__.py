"""Solvers on numpy arrays: no bpy and no files. Metres and seconds throughout."""
