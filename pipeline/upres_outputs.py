"""Writing what `facewright upres` made, in each form that was asked for."""

import shutil
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.arrays import Floats
from ..core.deform.model import Model
from ..core.deform.upres import mesh_blocks
from ..core.deform.upres_tracking import Tracked
from ..core.errors import FacewrightError
from ..core.geometry.mesh import Mesh
from ..formats.head_motion_csv import write_head_motion
from ..formats.obj import write_obj
from ..formats.pc2 import write_pc2
from ..formats.takes import TAKE_EXTENSIONS, write_take
from .paths import check_each_output, check_output, extension
from .scene_outputs import SCENE_OUTPUTS, check_scene_output


def check_outputs(arguments: Namespace, used: list[Path]) -> None:
    """Refuse now whatever would otherwise fail only after the work."""
    output, kind = arguments.output, extension(arguments.output)
    if kind:
        check_output(output, "meshes", (".pc2", *SCENE_OUTPUTS), used)
    elif output.exists() and (output.is_file() or any(output.iterdir())):
        raise FacewrightError(
            f"Cannot write OBJs to '{output}': it already holds something. Choose a new or empty "
            "folder, or end the name in .pc2."
        )
    elif not output.exists():
        check_output(output, "meshes", ("",), used)
    check_each_output(
        used,
        (arguments.head_motion, "head motion", (".csv",)),
        (arguments.cleaned, "cleaned markers", TAKE_EXTENSIONS),
    )
    if kind in SCENE_OUTPUTS:
        check_scene_output(output)


def write_outputs(
    arguments: Namespace, model: Model, tracked: Tracked, signals: Floats | None
) -> tuple[list[Path], tuple[str, ...]]:
    """Return the files written, and warnings."""
    output, kind = arguments.output, extension(arguments.output)
    reach = 1.0 if arguments.reach is None else arguments.reach
    warnings: tuple[str, ...] = ()
    if kind in SCENE_OUTPUTS:
        from .upres_scene import write_scene

        warnings = write_scene(arguments, model, tracked, signals, reach)
    else:
        deformer, count = model.deformer, len(tracked.times)
        vertices = len(deformer.neutral.positions)
        _check_room(output, 12 * vertices * count)
        meshes = mesh_blocks(
            deformer, tracked.positions, signals, reach, laplacian_only=arguments.laplacian_only
        )
        blocks = (block / model.unit for block in meshes)
        if kind:
            write_pc2(output, blocks, count, vertices)
        else:
            first = arguments.frames[0] if arguments.frames else 0
            _write_objs(output, deformer.neutral, blocks, first)
    if arguments.head_motion:
        write_head_motion(arguments.head_motion, tracked.head)
    if arguments.cleaned:
        write_take(arguments.cleaned, tracked.take)
    return [output, *filter(None, (arguments.head_motion, arguments.cleaned))], warnings


def _check_room(path: Path, size: int) -> None:
    if (free := shutil.disk_usage(path.resolve().parent).free) < size:
        raise FacewrightError(
            f"Cannot write '{path}': it needs {size / 1e9:.1f} GB or more, and the disk has "
            f"{free / 1e9:.1f} GB free. Make room, or choose fewer --frames."
        )


def _write_objs(folder: Path, neutral: Mesh, blocks: Iterable[Floats], first: int) -> None:
    """Write one file for each frame. They appear only once all are written."""
    folder = folder.resolve()
    with TemporaryDirectory(prefix=".facewright-", dir=folder.parent) as scratch:
        for frame, positions in enumerate(chain.from_iterable(blocks), first):
            write_obj(
                Path(scratch, f"frame_{frame:06d}.obj"), replace(neutral, positions=positions)
            )
        folder.mkdir(exist_ok=True)
        for file in sorted(Path(scratch).iterdir()):
            file.replace(folder / file.name)
