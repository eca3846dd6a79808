"""The choices of the Cameras and Preview panels, in `scene.facewright_cameras`."""

from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from ..formats.camera_file import MAX_CAMERAS
from .settings_properties import PATH_OPTIONS

_FOOTAGE = "A movie, one image of a sequence, a folder or a pattern"


def path_property(name: str, description: str) -> Any:
    options: Any = {"SKIP_SAVE", *PATH_OPTIONS}
    return StringProperty(name=name, description=description, subtype="FILE_PATH", options=options)


def choices_of(context: Context) -> Any:
    return context.scene.facewright_cameras


class FACEWRIGHT_PG_footage_path(PropertyGroup):
    path: path_property("Footage", _FOOTAGE)


class FootageChoices:
    """Each camera's footage. Shared by the panels' fields and the operators' arguments."""

    left: path_property("Left", f"The first camera. {_FOOTAGE}")
    right: path_property("Right", f"The second camera. {_FOOTAGE}")
    others: CollectionProperty(type=FACEWRIGHT_PG_footage_path, options={"SKIP_SAVE"})

    def sources(self) -> list[str]:
        """Return the absolute paths, in the cameras' order."""
        paths = [self.left, self.right, *(each.path for each in self.others)]
        given = [bpy.path.abspath(path) for path in paths if path]
        if not all(paths[: len(given)]):
            raise FacewrightError(f"Camera {paths.index('') + 1} has no footage. Choose it.")
        return given


class BoardChoices:
    columns: IntProperty(
        name="Across",
        description="A checkerboard's inner corners, or a ChArUco board's squares",
        default=9,
        min=3,
        options=set(),
    )
    rows: IntProperty(
        name="Down", description="The same count, down the board", default=6, min=3, options=set()
    )
    square: FloatProperty(
        name="Square (m)",
        description="The side of one square as printed, in meters",
        default=0.025,
        min=0,
        step=0.1,
        precision=4,
        options=set(),
    )
    charuco: BoolProperty(
        name="ChArUco", description="The board has markers in its squares", options=set()
    )
    overlay: BoolProperty(
        name="Overlay Film",
        description="Write a film of every view with its corners, beside the camera file",
        options=set(),
    )


def _set_count(choices: Any, count: int) -> None:
    while len(choices.others) < count - 2:
        choices.others.add()
    while len(choices.others) > count - 2:
        choices.others.remove(len(choices.others) - 1)


class FACEWRIGHT_PG_footage(FootageChoices, PropertyGroup):
    count: IntProperty(
        name="Cameras",
        description="How many cameras filmed it",
        min=2,
        max=MAX_CAMERAS,
        soft_max=8,
        get=lambda choices: len(choices.others) + 2,
        set=_set_count,
        options=set(),
    )


class FACEWRIGHT_PG_cameras(BoardChoices, PropertyGroup):
    board: PointerProperty(type=FACEWRIGHT_PG_footage)
    performance: PointerProperty(type=FACEWRIGHT_PG_footage)
    cameras: path_property("Camera File", "What calibration wrote. Empty for an ordinary clip")
    length: FloatProperty(
        name="Length (m)",
        description="The known length between the marks, in meters",
        default=0.1,
        min=0,
        step=0.1,
        precision=4,
        options=set(),
    )
    summary: StringProperty()  # of the last calibration
    notes: StringProperty()  # its dropped views and warnings, one a line
    coverage: PointerProperty(type=bpy.types.Image)
    size_summary: StringProperty()


CLASSES = (FACEWRIGHT_PG_footage_path, FACEWRIGHT_PG_footage, FACEWRIGHT_PG_cameras)
