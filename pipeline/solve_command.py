"""`facewright solve`: markers, captured curves or a mesh sequence onto a rig."""

import importlib
from argparse import Namespace

from ..core.errors import FacewrightError
from ..formats.obj_sequence import is_obj_sequence
from .inputs import kind_of
from .paths import check_exists, extension
from .report import Report
from .rigs import open_rig
from .solve_outputs import check_keyable, check_outputs, write_outputs

_DESCRIPTIONS = {"markers": "markers", "curves": "captured curves", "meshes": "a mesh sequence"}
# Options that only some kinds of take have a use for.
_ONLY_FOR = {
    "binding save_binding refit landmark training_take supply previous subject": {"markers"},
    "examples": {"markers"},
    "mirror gain name_map method": {"curves"},
    "frames neutral_take": {"markers", "curves"},
    "settings cleaned rate": {"markers", "meshes"},
}


def run(arguments: Namespace) -> Report:
    optional = ("neutral_take", "settings", "supply", "previous", "name_map", "rig_table")
    used = [arguments.take, arguments.rig, *arguments.training_take, *arguments.examples]
    used += filter(None, (getattr(arguments, name) for name in optional))
    for path in [*used, *([arguments.binding] if arguments.refit else [])]:
        check_exists(path)
    check_outputs(arguments, used)
    kind = _kind_of_take(arguments)
    is_new_binding = arguments.binding and not arguments.binding.exists()

    solve = importlib.import_module(f".solve_{kind}", __package__).prepare(arguments)
    opened = open_rig(arguments.rig, arguments.control, arguments.rig_table)
    check_keyable(arguments, opened)
    solved = solve(opened)
    written, notes = write_outputs(arguments, opened, solved)

    lines = [solved.summary, *(f"Wrote {path}" for path in written)]
    if is_new_binding:
        lines.insert(0, f"There was no binding at {arguments.binding}, so a new one is saved there")
    warnings = (*opened.warnings, *solved.warnings, *notes)
    figures = {
        "frames": len(solved.curves.times),
        "controls": solved.curves.names,
        **solved.figures,
        "outputs": [str(path) for path in written],
        "warnings": warnings,
    }
    return Report(lines, figures, warnings)


def _kind_of_take(arguments: Namespace) -> str:
    """Return what the take holds, refusing options that it would silently ignore."""
    path = arguments.take
    kind = "meshes" if extension(path) == ".abc" or is_obj_sequence(path) else kind_of(path)
    if kind not in _DESCRIPTIONS:
        raise FacewrightError(
            f"'{path.name}' is not a marker take, captured curves or a mesh sequence. "
            "Give the take first, and the rig after --rig."
        )
    for names, kinds in _ONLY_FOR.items():
        for name in names.split():
            if getattr(arguments, name) and kind not in kinds:
                raise FacewrightError(
                    f"'{path.name}' holds {_DESCRIPTIONS[kind]}, for which "
                    f"--{name.replace('_', '-')} has no use. Leave it out."
                )
    return kind
