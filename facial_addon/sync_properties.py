"""How sound and video are to be lined up, in `scene.facewright_sync`."""

from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from bpy.types import PropertyGroup

from .settings_properties import PATH_OPTIONS

_METHODS = [
    ("AUTO", "Automatic", "By timecode if both have it, and otherwise by the clap"),
    ("TIMECODE", "Timecode", "By the start timecodes"),
    ("CLAP", "Clap", "By a clap in the sound, and a slate, jaw or lips that snap shut"),
]


class SyncChoices:
    """The panel's fields, which it hands to the operators as their arguments."""

    method: EnumProperty(name="Line Up By", items=_METHODS, options={"SKIP_SAVE"})
    reference: StringProperty(
        name="Take File",
        description="The capture or marker file that was keyed. Empty for the scene's take",
        subtype="FILE_PATH",
        options={"SKIP_SAVE", *PATH_OPTIONS},
    )
    take_timecode: StringProperty(
        name="Take Start",
        description="HH:MM:SS:FF of the take's first sample. Empty to read it from the take",
        options={"SKIP_SAVE"},
    )
    media_timecode: StringProperty(
        name="Media Start",
        description="HH:MM:SS:FF at the start of the sound or video. Empty to read it from there",
        options={"SKIP_SAVE"},
    )
    rate: StringProperty(
        name="Rate",
        description="The timecode's rate, as 25, 23.976 or 29.97 DF. Empty for the media's own",
        options={"SKIP_SAVE"},
    )
    use_clap_frame: BoolProperty(
        name="Clap Frame", description="Give the take's clap yourself", options={"SKIP_SAVE"}
    )
    clap_frame: FloatProperty(
        name="Frame", description="The scene frame of the take's clap", options={"SKIP_SAVE"}
    )
    use_clap_time: BoolProperty(
        name="Clap Time", description="Give the media's clap yourself", options={"SKIP_SAVE"}
    )
    clap_time: FloatProperty(
        name="Seconds",
        description="Seconds from the start of the sound or video to its clap",
        min=0,
        precision=3,
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_PG_sync(SyncChoices, PropertyGroup):
    pass
