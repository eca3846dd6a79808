"""Marking clips."""

import bpy

from ..facial_addon.library_properties import FACEWRIGHT_PG_clip, FACEWRIGHT_PG_library

CLASSES = (FACEWRIGHT_PG_clip, FACEWRIGHT_PG_library)
POINTERS = ((bpy.types.Scene, "facewright_library", FACEWRIGHT_PG_library),)
