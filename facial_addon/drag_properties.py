"""The drag tool's options, in `scene.facewright_drag`, and each face's locked and moved sliders."""

from collections.abc import Callable, Iterable
from typing import Any

from bpy.props import BoolProperty, EnumProperty
from bpy.types import Context, Object, PropertyGroup, UILayout

from ..core.rig.names import REGIONS
from .properties import current_face, options_of
from .scene.face_parts import face_parts, find_face, has_shapes
from .scene.record import record_section

VERSION = 1
TOOL = "facewright.drag_tool"
_SWITCHES = {
    "exact": ("Exact", "Reach the target and hold the pins exactly. Otherwise they pull softly"),
    "natural": ("Natural", "Move sliders together as they do in this character's solved takes"),
    "symmetry": ("Symmetry", "Move the other side of the face the same way"),
    "free_depth": ("Free Depth", "Let the point move toward or away from you as the rig likes"),
}
OPTIONS = (*_SWITCHES, "regions")

# By face, during a drag. It stays out of the file, so that canceling leaves no trace.
moving: dict[int, Callable[[], list[str]]] = {}


def drag_options(context: Context) -> Any:
    return context.scene.facewright_drag


def posed_face(context: Context) -> Object | None:
    """Return the panel's head, unless another character's mesh is active."""
    face, active = current_face(context), context.view_layer.objects.active
    if face is None or face != options_of(context).face or active == face:
        return face
    return find_face(context) if has_shapes(active) and active not in face_parts(face) else face


def tool_is_active(context: Context) -> bool:
    if context.mode not in ("OBJECT", "POSE") or context.workspace is None:
        return False
    tool = context.workspace.tools.from_space_view3d_mode(context.mode, create=False)
    return tool is not None and tool.idname == TOOL


def locked_controls(face: Object) -> set[str]:
    """Return the controls that a drag must leave alone."""
    return _names(face, "locked")


def set_locked(face: Object, name: str, on: bool) -> None:
    locked = locked_controls(face)
    _store_names(face, "locked", locked | {name} if on else locked - {name})


def moved_controls(face: Object) -> set[str]:
    """Return the controls that the present drag is changing, or else that the last one changed."""
    if face.session_uid in moving:
        return set(moving[face.session_uid]())
    return _names(face, "moved")


def set_moved(face: Object, names: Iterable[str]) -> None:
    _store_names(face, "moved", names)


def _names(face: Object, kind: str) -> set[str]:
    return set((record_section(face, "drag", VERSION) or {}).get(kind, ()))


def _store_names(face: Object, kind: str, names: Iterable[str]) -> None:
    record_section(face, "drag", VERSION, new={})[kind] = sorted(names)


def switch(name: str, default: bool, *flags: Any) -> Any:
    """Declare an option that the tool and its operator both have."""
    label, description = _SWITCHES[name]
    return BoolProperty(name=label, description=description, default=default, options={*flags})


def region_choice(*flags: Any) -> Any:
    items = [(name.upper(), name.title(), f"Use the sliders of the {name}") for name in REGIONS]
    return EnumProperty(
        name="Regions",
        description="The parts of the face whose sliders may move. Shift-click picks several",
        items=items,
        default={name.upper() for name in REGIONS},
        options={"ENUM_FLAG", *flags},
    )


def draw_options(layout: UILayout, options: Any, wide: bool = False) -> None:
    """Draw the options of the tool or of its operator, in one row if `wide`."""
    layout.use_property_split = False
    switches = layout.row(align=True) if wide else layout.grid_flow(row_major=True, columns=2)
    for name in _SWITCHES:
        switches.prop(options, name, toggle=1 if wide else -1)
    regions = layout.row(align=True) if wide else layout.grid_flow(columns=3, align=True)
    regions.prop(options, "regions", expand=True)


class FACEWRIGHT_PG_drag(PropertyGroup):
    exact: switch("exact", True)
    natural: switch("natural", False)
    symmetry: switch("symmetry", False)
    free_depth: switch("free_depth", True)
    regions: region_choice()
