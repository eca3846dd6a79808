"""The panel's choices, as the arguments of a bind or a solve."""

import numpy as np
from bpy.types import Context, Object

from ..core.arrays import Floats
from ..core.rig.face_rig import FaceRig
from ..core.solve.binding import BindingGuide, MarkerBinding
from ..core.solve.settings import SolveSettings
from .properties import options_of
from .scene import storage
from .scene.face_parts import rig_to_world, scene_in, transformed
from .scene.results import KeyOptions
from .settings_properties import setting_values


def controls_in_mode(context: Context, rig: FaceRig, mode: str) -> tuple[str, ...]:
    chosen = options_of(context).controls
    return tuple(c.name for c in chosen if c.mode == mode and c.name in rig.control_names)


def read_settings(context: Context, rig: FaceRig) -> SolveSettings:
    values = setting_values(options_of(context).settings)
    values["sliders"]["locked"] = controls_in_mode(context, rig, "LOCK")
    return SolveSettings.from_mapping(values)


def read_guide(
    context: Context, face: Object, previous: MarkerBinding | None = None
) -> BindingGuide:
    options = options_of(context)
    to_rig = np.linalg.inv(rig_to_world(face)) @ np.array(face.matrix_world)
    landmarks: dict[str, Floats] = {
        each.name: transformed(to_rig, np.array(each.position)) for each in options.landmarks
    }
    return BindingGuide(
        neutral_take=next(iter(storage.load_takes(scene_in(context), "NEUTRAL")), None),
        neutral_frame=options.neutral_frame if options.neutral_frame >= 0 else None,
        landmarks=landmarks,
        previous=previous,
    )


def read_key_options(context: Context, rig: FaceRig) -> KeyOptions:
    options = options_of(context)
    target = options.head_target
    return KeyOptions(
        key_tolerance=options.key_tolerance,
        head_target=target,
        head_bone=options.head_bone if target and target.type == "ARMATURE" else "",
        head_follows_body=options.head_follows_body,
        kept=controls_in_mode(context, rig, "KEEP"),
    )
