"""What each built-in stage reads, makes and can be told. Stage `x` runs from the module `x`.

This module imports no solver, so that a recipe is checked and planned quickly.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ....core.errors import FacewrightError
from ....core.settings import Settings, did_you_mean
from ....core.solve.settings import SolveSettings
from ..tasks import TakePlan, Task

Kind = Literal["video", "markers", "curves", "meshes", "rig", "deliveries", "figures"]

_SCENES = ("blend", "glb", "fbx", "usd", "usda", "usdc", "abc")
# Each format of the export stage, and how its file's name ends.
FORMATS = {
    **{name: f".{name}" for name in ("csv", "c3d", "trc", "pc2", "npz", *_SCENES)},
    "live_link": ".live_link.csv",
    "head_motion": ".head.csv",
    "binding": ".binding.json",
    "gaze": ".gaze.csv",
}
SCENE_FORMATS = frozenset(_SCENES)
# The first is the default.
FORMATS_OF: Mapping[str, tuple[str, ...]] = {
    "curves": ("csv", "live_link", "head_motion", "c3d", "trc", "binding", "pc2", *_SCENES),
    "markers": ("c3d", "trc", "gaze"),
    "meshes": ("pc2", "head_motion", "c3d", "trc", *_SCENES),
    "rig": ("npz", "blend"),
}


class Option(NamedTuple):
    expected: str  # completes "must be ..."
    accepts: Callable[[Any], bool]


def _is_number(value: Any, low: float = -1e9, high: float = 1e9) -> bool:
    return type(value) in (int, float) and low <= value <= high


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0


def _list_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list | tuple) and all(map(accepts, value))


def _table_of(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, Mapping) and all(map(accepts, value.values()))


def _one_of(*choices: str) -> Option:
    return Option(f"one of {', '.join(choices)}", lambda value: value in choices)


def _number(low: float, high: float) -> Option:
    return Option(f"a number from {low:g} to {high:g}", lambda value: _is_number(value, low, high))


_TEXT = Option("text", lambda value: isinstance(value, str))
_FLAG = Option("true or false", lambda value: isinstance(value, bool))
_NAMES = Option("a list of names", _list_of(_TEXT.accepts))
_FRAME = Option("a frame, counted from 0", _is_index)
_FRAMES = Option(
    "a first and a last frame, like [0, 299]",
    lambda value: _list_of(_is_index)(value) and len(value) == 2 and value[0] <= value[1],
)
_READING = {"subject": _TEXT, "rate": _number(0.1, 10_000)}
_BINDING = {
    "control": _NAMES,
    "neutral_frame": _FRAME,
    "landmark": Option("a table of markers and vertices, like {Chin = 812}", _table_of(_is_index)),
    "refit": _FLAG,
}
_BINDING_FILES = ("rig", "rig_table", "binding", "neutral_take", "training_take")


@dataclass(frozen=True)
class Stage:
    reads: tuple[Kind, ...]  # any one of these; nothing for a stage that all takes share
    makes: Kind
    options: Mapping[str, Option] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    required: tuple[str, ...] = ()  # of `files`; a needed node that makes a rig stands for "rig"
    settings: type[Settings] | None = None
    tables: tuple[str, ...] = ()  # the tables of `settings` that are options too


SEVERAL_FILES = frozenset({"training_take", "examples", "code", "files"})
STAGES: Mapping[str, Stage] = {
    "track": Stage(
        ("video",),
        "markers",
        {
            "method": _one_of("clip", "dots", "eyes", "depth"),
            "rate": _READING["rate"],
            "face": Option("a face, counted from 1", lambda value: _is_index(value) and value > 0),
            "frames": _FRAMES,
            "chunk": Option("a number of frames", lambda value: _is_index(value) and value > 0),
            "settings": Option("a table", lambda value: isinstance(value, Mapping)),
        },
        ("cameras", "rig", "models", "model"),
    ),
    "clean": Stage(
        ("markers",),
        "markers",
        {**_READING, **_BINDING, "stabilize": _FLAG},
        _BINDING_FILES,
        ("rig",),
        SolveSettings,
        ("bind", "clean"),
    ),
    "upres": Stage(
        ("markers",),
        "meshes",
        {
            **_READING,
            "frames": _FRAMES,
            "neutral_frame": _FRAME,
            "reach": _number(0, 10),
            "laplacian_only": _FLAG,
        },
        ("model", "eyes"),
        ("model",),
    ),
    "transfer": Stage(
        (),
        "rig",
        {
            "control": _NAMES,
            "method": _one_of("deltas", "gradients", "edges"),
            "correspondence": _one_of("auto", "order", "uv", "shape"),
            "object": _NAMES,
            "overwrite": _FLAG,
        },
        ("rig", "rig_table", "to", "landmarks"),
        ("to",),
    ),
    "solve": Stage(
        ("markers", "curves", "meshes"),
        "curves",
        {
            **_READING,
            **_BINDING,
            "frames": _FRAMES,
            "mirror": _FLAG,
            "gain": Option(
                "a table of channels and factors, like {jawOpen = 1.2}", _table_of(_is_number)
            ),
            "method": _one_of("auto", "names", "geometry"),
        },
        (*_BINDING_FILES, "examples", "supply", "name_map"),
        ("rig",),
        SolveSettings,
        ("bind", "clean", "range", "sliders"),
    ),
    "export": Stage(
        ("curves", "markers", "meshes", "rig"),
        "deliveries",
        {
            "formats": Option(
                f"a list from {', '.join(FORMATS)}",
                lambda value: bool(value) and _list_of(_one_of(*FORMATS).accepts)(value),
            ),
            "folder": Option(
                "a folder inside the output folder",
                lambda value: (
                    isinstance(value, str)
                    and not Path(value).anchor
                    and not any(part.startswith(".") for part in Path(value).parts)
                ),
            ),
            "suffix": Option(
                "text without slashes",
                lambda value: isinstance(value, str) and not set(value) & set("/\\"),
            ),
            "head_bone": _TEXT,
            "key_tolerance": _number(0, 1),
        },
    ),
    "report": Stage(("curves",), "figures"),
}


def is_custom(stage: str) -> bool:
    """Whether this names a user's function, as "file.py:function". It makes what it reads."""
    return ":" in stage


def check_options(stage: str, options: Mapping[str, Any]) -> None:
    """Refuse an option that a built-in stage does not have, or a value that it cannot use."""
    known = STAGES[stage]
    for name, value in options.items():
        if name in known.tables and known.settings:
            known.settings.from_mapping({name: value})
        elif name not in known.options:
            names = [*known.options, *known.tables, *known.files]
            hint = did_you_mean(name, names) or f" It has: {', '.join(names) or 'none'}."
            raise FacewrightError(f"The stage '{stage}' has no setting '{name}'.{hint}")
        elif not known.options[name].accepts(value):
            expected = known.options[name].expected
            raise FacewrightError(f"The setting '{name}' must be {expected}, not {value!r}.")


def kind_made(take: TakePlan, task: Task) -> Kind | None:
    """Return what the task makes; None for a user's stage on the take's own sources."""
    if not is_custom(task.stage):
        return STAGES[task.stage].makes
    return kind_made(take, take.task(task.needs[0])) if task.needs else None


def export_formats(take: TakePlan, task: Task) -> tuple[str, ...]:
    kind = kind_made(take, take.task(task.needs[0])) if task.needs else None
    default = FORMATS_OF.get(kind or "", ("csv",))[:1]
    return tuple(dict.fromkeys(task.options.get("formats", default)))


def delivery_names(take: TakePlan, task: Task) -> dict[str, Path]:
    """Return each format's file, relative to the output folder, for an export task."""
    stem = take.name + task.options.get("suffix", "")
    folder = Path(task.options.get("folder", ""))
    return {name: folder / (stem + FORMATS[name]) for name in export_formats(take, task)}
