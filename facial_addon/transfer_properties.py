"""Choices about transferring a rig, in `scene.facewright_transfer`."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, PointerProperty, StringProperty
from bpy.types import Context, Object, PropertyGroup

from ..core.errors import FacewrightError
from ..core.transfer.settings import DEFAULT_METHOD, TransferSettings
from .scene.correctives import sculpt_copies
from .scene.face_parts import could_be_face
from .scene.transfer_marks import LANDMARK
from .settings_properties import pointer_to, property_groups

SETTINGS_GROUPS = property_groups(TransferSettings())
_METHODS = [
    ("deltas", "Deltas", "Copy each point's motion. For heads that are much alike"),
    ("gradients", "Gradients", "Copy how the skin turns and stretches"),
    ("edges", "Edge Lengths", "Stretch each edge in proportion. For very different proportions"),
]
_MATCHES = [
    ("auto", "Automatic", "By vertex order or UVs where they agree, and otherwise by shape"),
    ("order", "Vertex Order", "The heads have the same vertices"),
    ("uv", "UVs", "The heads have the same UV layout"),
    ("shape", "Shape", "By the heads' forms, and by any landmarks"),
]


def transfer_options(context: Context) -> Any:
    return context.scene.facewright_transfer


def chosen_source(context: Context) -> Object | None:
    """Return the rig to take shapes from, or None for the sample head."""
    source: Object | None = transfer_options(context).source
    return source if source and context.scene.objects.get(source.name) == source else None


def current_target(context: Context) -> Object | None:
    """Return the active mesh or, while a landmark or the source is being handled, the last one."""
    active, last = context.view_layer.objects.active, transfer_options(context).last_target
    if last and context.scene.objects.get(last.name) != last:
        last = None
    if active and active.get(LANDMARK):
        active = active.parent
    elif last and active and active != last and _is_sculpt_of(active, last):
        active = last
    if active and active.type == "MESH" and active != chosen_source(context):
        return active
    return last if last != chosen_source(context) else None


def _is_sculpt_of(candidate: Object, face: Object) -> bool:
    try:
        return candidate in sculpt_copies(face).values()
    except FacewrightError:  # from a newer version
        return False


class FACEWRIGHT_PG_transfer_options(PropertyGroup):
    source: PointerProperty(
        type=Object,
        name="From",
        description="The rig whose shapes to take. Empty: the sample head, with ARKit's 52",
        poll=lambda _, candidate: could_be_face(candidate),
    )
    last_target: PointerProperty(type=Object)
    method: EnumProperty(name="Method", items=_METHODS, default=DEFAULT_METHOD, options=set())
    match: EnumProperty(name="Match By", items=_MATCHES, options=set())
    settings: pointer_to(SETTINGS_GROUPS[-1])
    overwrite: BoolProperty(
        name="Overwrite My Keys",
        description="Replace shape keys of the same names, even those that you made or edited",
        options=set(),
    )
    animation: BoolProperty(
        name="Animation", description="Key the new sliders as the source's play", options=set()
    )
    binding: BoolProperty(
        name="Marker Binding",
        description="Bind the source's markers at the same places on the new head",
        options=set(),
    )
    performance: PointerProperty(
        type=Object,
        name="Played By",
        description="An animated mesh with the source's vertices. Empty: the source as it plays",
        poll=lambda _, candidate: candidate.type == "MESH",
    )
    symmetric: BoolProperty(
        name="Symmetry",
        description="A moved landmark takes its twin on the other side along",
        default=True,
        options=set(),
    )
    shading_before: StringProperty()  # the viewport's color source, while the checker shows
