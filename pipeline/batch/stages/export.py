"""The export stage: a result as the files that leave the batch."""

import errno
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from ....core.errors import FacewrightError
from ....formats.binding_file import write_binding
from ....formats.curves_csv import write_curves
from ....formats.head_motion_csv import write_head_motion
from ....formats.live_link import write_live_link
from ....formats.name_map import read_name_map
from ....formats.takes import write_take
from ... import solve_outputs
from ...blender_access import require_bpy
from ...rigs import OpenRig, is_scene_file, open_rig
from ...solve_job import Solved
from ..deliveries import Origin, deliver
from ..products import RIG, SCENE, Product
from ..tasks import Task
from . import FORMATS_OF, SCENE_FORMATS, delivery_names
from .call import Call, Made


class _AbsentError(Exception):
    """The take has nothing to put in a format."""


def run(call: Call) -> Made:
    given, origin = call.input(), _origin(call)
    names = delivery_names(call.take, call.task)
    writers: dict[str, Callable[[Path], Any]] = {}
    files: list[Path] = []
    warnings: list[str] = []
    for form in names:
        try:
            writers[form] = _writer(call, given, form)
        except _AbsentError as absent:  # one list of formats serves takes of every kind
            warnings.append(str(absent))
    if not writers:
        raise FacewrightError(f"{' '.join(warnings)} Choose another format.")
    names = {form: names[form] for form in writers}

    def write(form: str, path: Path) -> None:
        warnings.extend(writers[form](path) or ())

    for form, name in names.items():
        path = call.store.out / name
        if any(path.resolve() == Path(used).resolve() for used in origin.inputs):
            raise FacewrightError(
                f"Delivering '{path}' would replace an input. Choose another output folder."
            )
        files += deliver(path, partial(write, form), origin, call.folder.parent).files
    summary = f"Wrote {', '.join(name.as_posix() for name in names.values())}"
    return Made(summary=summary, warnings=tuple(warnings), delivered=tuple(files))


def _origin(call: Call) -> Origin:
    """Gather what made the results that are being delivered, which may be older than the plan."""
    inputs: dict[str, str] = {}
    settings: dict[str, Any] = {}

    def visit(key: str) -> None:
        entry = call.entry(key)
        for need in entry.needs:
            visit(need)
        inputs.update(entry.inputs)
        settings[entry.node] = {"stage": entry.stage, **entry.settings}

    for key in call.step.needs:
        visit(key)
    inputs.update({path: digest for _, path, digest, _ in call.step.inputs})
    settings[call.task.node] = {"stage": "export", **call.task.options}
    # A reused result names its inputs as they were called then, or as a twin take calls them.
    named = {call.paths.get(digest, path): digest for path, digest in inputs.items()}
    return Origin(call.take.name, named, settings)


def _writer(call: Call, given: Product, form: str) -> Callable[[Path], Any]:
    """Return what writes the format and returns any warnings, or say why it cannot be written."""
    if form not in FORMATS_OF[given.kind]:
        raise FacewrightError(
            f"'{call.take.name}' reaches '{call.task.node}' as {given.kind}, which cannot be "
            f"written as {form}. Choose from: {', '.join(FORMATS_OF[given.kind])}."
        )
    if form in SCENE_FORMATS:
        require_bpy(f"Writing {form} files")
    if form == "head_motion":
        return partial(_with, write_head_motion, _present(call, given.head, "head motion", form))
    if form in ("c3d", "trc"):
        take = given.result.cleaned_take() if given.result else given.markers
        return partial(_with, write_take, _present(call, take, "markers", form))
    if form == "binding":
        binding = _present(call, given.result, "markers", form).binding
        return lambda path: write_binding(path, binding, given.examples)
    if form == "gaze":
        return partial(_with, write_curves, _present(call, given.gaze, "tracked eyes", form))
    if form == "csv":
        return partial(_with, write_curves, given.curves)
    if given.kind == "rig":
        return partial(_write_rig, call)
    if given.kind == "meshes":
        return partial(_write_meshes, call, _present(call, given.deformed, "upres", form))
    return partial(_write_live_link if form == "live_link" else _write_on_rig, call, given)


def _with(write: Callable[[Path, Any], None], value: Any, path: Path) -> None:
    write(path, value)


def _present(call: Call, value: Any, what: str, form: str) -> Any:
    if value is None:
        raise _AbsentError(f"'{call.take.name}' has no {what}, so it has no {form} file.")
    return value


def _maker(call: Call) -> Task:
    """Return the nearest earlier task that chose the rig."""
    task = call.task
    while task.needs and task.stage not in ("solve", "transfer"):
        task = call.take.task(task.needs[0])
    return task


def _rig_file(call: Call) -> tuple[Path, OpenRig]:
    """Return the rig's own file and the rig, in its scene if it has one."""
    rig, asset = call.rig(), call.entry(str(call.asset()))
    folder = call.store.folder(asset.key)
    if asset.stage == "transfer":
        has_scene = (folder / SCENE).exists()
        return (
            (folder / SCENE, open_rig(folder / SCENE))
            if has_scene
            else (folder / RIG, OpenRig(rig))
        )
    arguments = call.arguments("solve", _maker(call))
    if not is_scene_file(arguments.rig):
        return arguments.rig, OpenRig(rig)
    return arguments.rig, open_rig(arguments.rig, arguments.control, arguments.rig_table)


def _write_live_link(call: Call, given: Product, path: Path) -> Any:
    assert given.curves
    names = _maker(call).files.get("name_map")
    rig = None if given.capture else call.rig()
    name_map = read_name_map(names[0]) if names else None
    return write_live_link(path, given.curves, given.head, rig=rig, name_map=name_map)


def _write_on_rig(call: Call, given: Product, path: Path) -> list[str]:
    assert given.curves
    arguments = call.arguments("solve")
    arguments.output = path
    arguments.rig, opened = _rig_file(call)
    markers = None
    if result := given.result:
        recorded = call.solved_from()
        markers = (recorded and recorded.markers) or result.markers, result
    solved = Solved(given.curves, given.head, "", {}, (), markers, given.examples)
    solve_outputs.check_keyable(arguments, opened)
    return solve_outputs.write_outputs(arguments, opened, solved)[1]


def _write_meshes(call: Call, deformed: Any, path: Path) -> tuple[str, ...]:
    from ...upres_outputs import write_outputs
    from .upres import model_of

    arguments, model = call.arguments("upres"), model_of(call, call.asset())
    size = 12 * len(deformed.tracked.times) * len(model.deformer.neutral.positions)
    if path.suffix == ".pc2" and shutil.disk_usage(path.parent).free < size:
        raise OSError(errno.ENOSPC, f"it needs {size / 1e9:.1f} GB")
    arguments.output, arguments.reach = path, deformed.reach
    arguments.laplacian_only = deformed.laplacian_only
    return write_outputs(arguments, model, deformed.tracked, deformed.signals)[1]


def _write_rig(call: Call, path: Path) -> None:
    if path.suffix == ".npz":
        shutil.copyfile(call.store.folder(str(call.asset())) / RIG, path)
        return
    from ....facial_addon.scene import files

    _rig_file(call)[1].in_scene()
    files.save_blend(path)
