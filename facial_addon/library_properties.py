"""The scene's clips and its last search, in `scene.facewright_library`."""

from collections.abc import Iterable
from typing import Any

from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, PropertyGroup

from ..core.errors import FacewrightError
from ..core.motion.clips import MAX_FRAME, MAX_RATE, USUAL_RATE, Clip, parse_tags
from .settings_properties import PATH_OPTIONS, as_typed

VERSION = 1
REGIONS = [
    ("ALL", "Everything", "Every control"),
    ("EYES", "Eyes", "Only the lids and the gaze"),
    ("BROWS", "Brows", "Only the brows"),
    ("UPPER", "Upper Face", "Only the brows, eyes, nose and cheeks"),
    ("MOUTH", "Mouth", "Only the lips, jaw and tongue"),
]
marking: list[int] = []  # the Play and Mark operator, while it runs


def _edited(row: Any, _: Context) -> None:
    row.automatic = False  # so that tagging again leaves it alone


class FACEWRIGHT_PG_clip(PropertyGroup):
    source: StringProperty(
        name="Take", description="The take that the clip is part of", options=set()
    )
    first: IntProperty(
        name="First", description="The first frame, where the take's own first is 1",
        default=1, min=1, max=MAX_FRAME, update=_edited, options=set(),
    )  # fmt: skip
    last: IntProperty(
        name="Last", description="The last frame, where the take's own first is 1",
        default=1, min=1, max=MAX_FRAME, update=_edited, options=set(),
    )  # fmt: skip
    tags: StringProperty(name="Tags", description="With commas between them", update=_edited)
    note: StringProperty(
        name="Note", description="Any words, which a search by tag also finds", update=_edited
    )
    rate: FloatProperty(default=USUAL_RATE, min=1e-6, max=MAX_RATE, options=set())
    automatic: BoolProperty(options=set())
    distance: FloatProperty(default=-1, options=set())  # from what was searched for


class FACEWRIGHT_PG_library(PropertyGroup):
    version: IntProperty(options={"HIDDEN"})
    clips: CollectionProperty(type=FACEWRIGHT_PG_clip)
    active_clip: IntProperty(
        name="Clip", description="Click a clip to edit, show or place it", min=0, options=set()
    )
    results: CollectionProperty(type=FACEWRIGHT_PG_clip)
    active_result: IntProperty(
        name="Result", description="Click a result to show, place or keep it", min=0, options=set()
    )
    in_take: StringProperty()  # empty unless a clip is begun
    in_frame: IntProperty(options=set())
    tags: StringProperty(name="Tags", description="For the next clips, with commas between them")
    query: StringProperty(
        name="Tags",
        description="Tags, or words of a note, that hold at once. A minus leaves one out: "
        "smile, speech, -blink",
    )
    folder: StringProperty(
        name="Folder",
        description="More takes for the library, such as the output of a batch",
        subtype="DIR_PATH",
        options=PATH_OPTIONS,
    )
    region: EnumProperty(name="Compare", items=REGIONS, options=set())
    count: IntProperty(
        name="Results",
        description="How many of the nearest moments to list",
        default=10,
        min=1,
        max=1000,
        options=set(),
    )
    any_speed: BoolProperty(
        name="Faster or Slower",
        description="Also find the motion played up to a third faster or slower",
        options=set(),
    )
    use_layers: BoolProperty(
        name="Include Layers",
        description="Read the present take as it plays, with its edits and other layers",
        options=set(),
    )


def library_of(context: Context) -> Any:
    options = context.scene.facewright_library
    if options.version > VERSION:
        raise FacewrightError(
            "This scene's clips were saved by a newer Facewright. Update the add-on to use them."
        )
    return options


def clip_of(row: Any) -> Clip:
    first, last = sorted((row.first, row.last))
    rate = as_typed(row.rate)
    return Clip(row.source, first, last, parse_tags(row.tags), row.note, rate, row.automatic)


def listed_clips(context: Context) -> tuple[Clip, ...]:
    return tuple(map(clip_of, library_of(context).clips))


def add_rows(context: Context, rows: Any, clips: Iterable[Clip]) -> None:
    """Add the clips to the library's `clips` or its `results`."""
    library_of(context).version = VERSION
    for clip in clips:
        row = rows.add()
        row.source, row.first, row.last, row.rate = clip.source, clip.first, clip.last, clip.rate
        row.tags, row.note = ", ".join(clip.tags), clip.note
        row.automatic = clip.automatic


def active_row(context: Context, result: bool = False) -> Any:
    """Return the highlighted clip, or the highlighted result of the search, or None."""
    options = library_of(context)
    rows = options.results if result else options.clips
    index = options.active_result if result else options.active_clip
    return rows[index] if index < len(rows) else None
