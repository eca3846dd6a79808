"""The chosen pose's dials, in `scene.facewright_poses`, and the poses' pictures as icons.

The dials hold nothing themselves: they read and write the face's record.
"""

from typing import Any

import bpy
import bpy.utils.previews
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty
from bpy.types import PropertyGroup

from ..core.rig.places import DIALS
from .drag_properties import posed_face
from .scene.pose_dialing import dial_in, dialed_poses, present_dialing, turned
from .scene.pose_store import PICTURE_SIZE, Dialing, StoredPose, chosen_pose, find_pose
from .scene.slider_list import peek_sliders
from .slider_properties import reported

MODES = [
    ("ADD", "Add", "Add the pose on top of the animation"),
    ("REPLACE", "Take Over", "Fade the animation out as the pose is dialed in"),
]
DIAL_DESCRIPTIONS = {
    "amount": "How much of the pose shows, in all regions together",
    "brows": "The brows and forehead",
    "left_eye": "The character's left lids, gaze and upper cheek",
    "right_eye": "The character's right lids, gaze and upper cheek",
    "nose": "The nose",
    "left_mouth": "The character's left of the mouth, and half of what acts on its middle",
    "right_mouth": "The character's right of the mouth, and half of what acts on its middle",
    "jaw": "The jaw and tongue",
}
_MOST_ICONS = 200
_LAST_FRAME = 1_000_000

drawn: list[Dialing] = []  # spares each dial the search for the face and its layers
_icons: list[Any] = []


def picture_icon(pose: StoredPose) -> int:
    """Return an icon of the pose's picture, or 0. Icons are not part of the file."""
    if not pose.picture_id:
        return 0
    if not _icons:
        _icons.append(bpy.utils.previews.new())
    if pose.picture_id not in _icons[0]:
        if len(_icons[0]) >= _MOST_ICONS:
            del _icons[0][next(iter(_icons[0]))]
        preview = _icons[0].new(pose.picture_id)
        pixels = np.frombuffer(pose.picture, np.uint8).reshape(-1, 4) / np.float32(255)
        pixels[:, :3] *= pixels[:, 3:]  # icons are premultiplied
        preview.image_size = (PICTURE_SIZE, PICTURE_SIZE)
        preview.image_pixels_float.foreach_set(pixels.ravel())
    return int(_icons[0][pose.picture_id].icon_id)


def dial_fields(*flags: str, live: bool = False) -> dict[str, Any]:
    """Declare the dials, for the operator or, if `live`, for the panel."""

    def declare(kind: Any, field: str, **details: Any) -> Any:
        access = {"get": lambda _: _read(field), "set": lambda _, value: _turn(field, value)}
        return kind(**details, **(access if live else {}), options={*flags})

    fields = {
        name: declare(
            FloatProperty, name, name=name.replace("_", " ").title(), description=description,
            min=0, max=1, subtype="FACTOR", precision=2,
        )
        for name, description in DIAL_DESCRIPTIONS.items()
    }  # fmt: skip
    frames = {"min": -_LAST_FRAME, "max": _LAST_FRAME}
    return fields | {
        "mode": declare(EnumProperty, "mode", name="Mode", items=MODES),
        "use_range": declare(
            BoolProperty,
            "use_range",
            name="Limit Frames",
            description="Hold the pose over a range of frames, instead of the whole take",
        ),
        "first": declare(
            IntProperty,
            "first",
            name="First",
            description="The first frame that gets the pose",
            **frames,
        ),
        "last": declare(
            IntProperty,
            "last",
            name="Last",
            description="The last frame that gets the pose",
            **frames,
        ),
        "fade": declare(
            IntProperty,
            "fade",
            name="Fade",
            description="The frames over which the pose eases in before the range and out after it",
            min=0,
            max=10_000,
        ),
    }


def _page() -> Any:
    declare: Any = IntProperty  # its type stub has no return value
    return declare(
        name="Page", description="Which of the pictures to show", default=1, min=1, options=set()
    )


def _read(field: str) -> Any:
    dialing = drawn[0] if drawn else Dialing()
    if not drawn and (face := posed_face(bpy.context)) and (pose := chosen_pose(face)):
        dialing = present_dialing(pose, dialed_poses(face))
    if field == "mode":
        return [mode for mode, *_ in MODES].index(dialing.mode)
    return dialing.dials[field] if field in DIALS else getattr(dialing, field)


def _turn(field: str, value: Any) -> None:
    face = posed_face(bpy.context)
    if face is None:
        return
    with reported():
        pose = find_pose(face, "")
        if peek_sliders(face) is None:
            bpy.ops.facewright.refresh_sliders(quietly=True)  # type: ignore[attr-defined]
        changes = {field: MODES[value][0] if field == "mode" else value}
        dialing = turned(face, present_dialing(pose, dialed_poses(face)), changes)
        dial_in(face, pose, dialing, peek_sliders(face).places)
        drawn[:] = [dialing] * len(drawn)


class FACEWRIGHT_PG_poses(PropertyGroup):
    __annotations__ = dial_fields(live=True) | {"page": _page()}

    @classmethod
    def unregister(cls) -> None:
        drawn.clear()
        while _icons:
            bpy.utils.previews.remove(_icons.pop())
