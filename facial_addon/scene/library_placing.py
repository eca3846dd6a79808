"""A clip on a face, as a layer that takes over from the take and hands back."""

import math

import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.motion.clips import values_at
from ...core.motion.regions import controls_in
from ...core.motion.renaming import on_controls
from ...core.rig.curves import ControlCurves
from ...core.rig.name_matching import listed, match_names
from .control_places import control_places
from .controls import control_names
from .face_parts import scene_of
from .layer_fades import ease
from .layer_list import editable_stack, free_name, stored_name
from .layers import Mode, set_curve_layer
from .timing import Timing

_MOVES = 0.05


def place_curves(
    face: Object,
    name: str,
    curves: ControlCurves,
    frame: int,
    fade: int = 4,
    region: str = "all",
    mode: Mode = "REPLACE",
) -> tuple[str, list[str]]:
    """Play the curves from this frame at their own speed. Return the layer's name, and warnings.

    The fades lie outside the clip, so all of it shows.
    """
    scene, known = scene_of(face), control_names(face)
    matched = on_controls(curves, known)
    wanted = known if region == "all" else controls_in(region, control_places(face, known))
    columns = [column for column, each in enumerate(matched.names) if each in wanted]
    if not columns:
        raise FacewrightError(
            f"None of the controls of '{name}' match those of '{face.name}'. Export the clip and "
            "use Import Capture, which can go by a name map or by the face's shape."
        )
    fps, fade = Timing.of(scene).fps, max(fade, 1)
    length = math.ceil(curves.duration * fps - 1e-3)
    steps = np.arange(-fade, length + fade + 1, dtype=float)
    amounts = ease(np.clip(1 + np.minimum(steps, length - steps) / fade, 0, 1))
    values = values_at(matched, curves.times[0] + steps / fps)[:, columns]
    layer = free_name(editable_stack(face), stored_name(name))
    names = [matched.names[column] for column in columns]
    set_curve_layer(face, layer, names, frame + steps, values, amounts[:, None], mode)
    scene.frame_end = max(scene.frame_end, frame + length)
    unmatched = match_names(curves.names, known).unmatched.channels
    lost = [each for each in unmatched if np.abs(curves.column(each)).max() > _MOVES]
    return layer, [f"'{face.name}' has no control for {listed(lost)}."] if lost else []
