"""2D constraints from tracks that the user has placed in the Movie Clip Editor."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.vision.depth.constraints import MARKER_NAMES, Constraint


def clip_constraints(source: str, camera: str, frames: range) -> Iterator[Constraint]:
    """Yield the markers of a footage's tracks, in those of its `frames` that the take covers."""
    names = {name.lower() for name in MARKER_NAMES}
    for clip in bpy.data.movieclips:
        path = bpy.path.abspath(clip.filepath, library=clip.library)
        if Path(path).resolve() != Path(source).resolve():
            continue
        width, height = clip.size
        for track in clip.tracking.tracks:
            for marker in track.markers if track.name.lower() in names else ():
                # Blender counts frames from 1, and places from the picture's lower left corner.
                if not marker.mute and marker.frame - 1 in frames:
                    x, y = marker.co[0] * width - 0.5, (1 - marker.co[1]) * height - 0.5
                    yield Constraint(marker.frame - 1 - frames.start, track.name, camera, x, y)
