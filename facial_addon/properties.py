"""The user's choices, in `scene.facewright`, and passing state, in `window_manager.facewright`."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, Object, PropertyGroup

from ..core.errors import FacewrightError
from ..core.solve.binding import MarkerBinding
from ..core.solve.settings import SolveSettings
from .scene import storage
from .scene.face_parts import could_be_face, find_face, scene_in
from .settings_properties import property_groups

CONTROL_MODES = [
    ("SOLVE", "Solve", "Solve the slider from the markers"),
    ("LOCK", "Lock at Rest", "Keep the slider at zero", "LOCKED", 1),
    ("KEEP", "Keep Animation", "Solve around the slider's present animation", "ACTION", 2),
]
_SETTINGS_GROUPS = property_groups(SolveSettings())


def options_of(context: Context) -> Any:
    return context.scene.facewright


def session_of(context: Context) -> Any:
    return context.window_manager.facewright


def current_face(context: Context) -> Object | None:
    """Return the head that the user chose, or else the likeliest one in the scene."""
    chosen: Object | None = options_of(context).face
    if chosen and context.scene.objects.get(chosen.name) == chosen:
        return chosen
    try:
        return find_face(context)
    except FacewrightError:
        return None


def current_take(context: Context) -> storage.TakeInfo | None:
    return next(iter(storage.take_infos(scene_in(context))), None)


def current_binding(context: Context) -> MarkerBinding | None:
    """Return the head's binding, unless the scene's take has another marker set."""
    face, take = current_face(context), current_take(context)
    if face is None:
        return None
    return storage.matching_binding(face, take.names) if take else storage.load_binding(face)


def current_solve(context: Context) -> storage.SolveInfo | None:
    """Return the head's last solve, if it was of the scene's present take."""
    face, take = current_face(context), current_take(context)
    solve = storage.solve_info(face) if face else None
    return solve if solve and take and solve.take_token == take.token else None


def marker_names(context: Context) -> tuple[str, ...]:
    """Return the names in the panel's list: the binding's, or before binding the take's."""
    source = current_binding(context) or current_take(context)
    return source.names if source else ()


def active_marker(context: Context) -> str:
    names, index = marker_names(context), session_of(context).marker_index
    return names[index] if 0 <= index < len(names) else ""


def _redraw(_: Any, context: Context) -> None:
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


def _get_confidence(_: Any) -> float:
    context = bpy.context
    binding, marker = current_binding(context), active_marker(context)
    return float(binding.confidences[binding.index(marker)]) if binding and marker else 1.0


def _set_confidence(_: Any, value: float) -> None:
    context = bpy.context
    face, binding, marker = current_face(context), current_binding(context), active_marker(context)
    if face and binding and marker:
        confidences = binding.confidences.copy()
        confidences[binding.index(marker)] = value
        storage.store_binding(face, replace(binding, confidences=confidences))


class FACEWRIGHT_PG_marker(PropertyGroup):
    """A row of the marker list; it has only a name."""


class FACEWRIGHT_PG_control(PropertyGroup):
    mode: EnumProperty(name="Mode", items=CONTROL_MODES, options=set())


class FACEWRIGHT_PG_landmark(PropertyGroup):
    position: FloatVectorProperty(description="On the neutral, in the head's own coordinates")


class FACEWRIGHT_PG_options(PropertyGroup):
    face: PointerProperty(
        type=Object,
        name="Head",
        description="The mesh to solve onto. Meshes that share its shape keys move with it",
        poll=lambda _, candidate: could_be_face(candidate),
    )
    settings: PointerProperty(type=_SETTINGS_GROUPS[-1])
    controls: CollectionProperty(type=FACEWRIGHT_PG_control)
    landmarks: CollectionProperty(type=FACEWRIGHT_PG_landmark)
    neutral_frame: IntProperty(default=-1, min=-1, options=set())
    key_tolerance: FloatProperty(
        name="Key Tolerance",
        description="Drop keys while the curves stay this close to the solve. 0 loses nothing",
        min=0,
        max=0.5,
        soft_max=0.05,
        step=0.1,
        precision=3,
        options=set(),
    )
    head_target: PointerProperty(
        type=Object,
        name="Head Motion",
        description="The object or armature that gets the head's motion. With none, the motion "
        "goes on an empty and the head stays still",
    )
    head_bone: StringProperty(name="Bone", description="The bone that gets the head's motion")
    head_follows_body: BoolProperty(
        name="Add to Body",
        description="Turn the head from wherever the neck carries it, as for a helmet camera. "
        "Otherwise the body's turning is taken out, so that the head faces as it was captured",
        options=set(),
    )
    part_limited: BoolProperty(name="Limit Frames", description="Solve only a range of frames")
    part_start: IntProperty(
        name="First", description="The first frame to solve again", default=1, options=set()
    )
    part_end: IntProperty(
        name="Last", description="The last frame to solve again", default=250, options=set()
    )
    marker_confidence: FloatProperty(
        name="Confidence",
        description="How much say the selected marker has in stabilizing and solving",
        min=0,
        max=1,
        subtype="FACTOR",
        get=_get_confidence,
        set=_set_confidence,
        options=set(),
    )
    show_markers: BoolProperty(name="Markers", description="Draw the markers", default=True)
    show_places: BoolProperty(
        name="Places", description="Draw where each marker is bound to the skin", default=True
    )
    show_names: BoolProperty(name="Names", description="Draw every marker's name")
    show_raw: BoolProperty(
        name="Raw", description="Draw the take as it was recorded, beside the head"
    )


class FACEWRIGHT_PG_session(PropertyGroup):
    markers: CollectionProperty(
        type=FACEWRIGHT_PG_marker
    )  # a list widget needs a collection to show
    marker_index: IntProperty(
        name="Marker", description="Click a marker to change its role or its place", update=_redraw
    )
    unbindable_take: StringProperty()  # the token of the take that last failed to bind
    match_face: StringProperty()  # the face whose controls were last checked
    match: FloatVectorProperty(size=2)
    progress: FloatProperty()
    progress_label: StringProperty()  # empty unless work is running


CLASSES = (
    *_SETTINGS_GROUPS,
    FACEWRIGHT_PG_marker,
    FACEWRIGHT_PG_control,
    FACEWRIGHT_PG_landmark,
    FACEWRIGHT_PG_options,
    FACEWRIGHT_PG_session,
)
