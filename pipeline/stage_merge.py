"""`facewright stage merge`: several performers in one scene, each starting on a mark."""

import math
import tempfile
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.drift_marks import StartMark, place_on_mark
from ..formats.bvh import Bvh, read_bvh, write_bvh
from ..formats.output_set import whole_files
from .blender_access import require_bpy
from .paths import check_output, extension
from .report import Report


def run(arguments: Namespace) -> Report:
    output, files = arguments.output, arguments.takes
    names = _distinct_names(files)
    as_scene = extension(output) == ".blend"
    if as_scene:
        check_output(output, "a scene", [".blend"], files)
        require_bpy("Writing a .blend")
    elif extension(output):
        raise FacewrightError(
            f"Cannot write performers as '{output.name}'. Give a .blend or a folder."
        )
    takes = [read_bvh(file, arguments.bvh_unit) for file in files]
    for index, (x, y, degrees) in enumerate(arguments.mark):
        placed = place_on_mark(takes[index].motion, StartMark(x, y, math.radians(degrees)))
        takes[index] = takes[index]._replace(motion=placed)

    if as_scene:
        _write_scene(output, names, takes)
    else:
        output.mkdir(exist_ok=True)
        for name in names:
            check_output(output / name, "a take", [".bvh"], files)
        with whole_files(output / names[0]) as first:
            for name, take in zip(names, takes, strict=True):
                write_bvh(first.with_name(name), *take)
    performers = [Path(name).stem for name in names]
    return Report(
        [f"Placed {', '.join(performers)}.", f"Wrote {output}"], {"performers": performers}
    )


def _distinct_names(files: list[Path]) -> list[str]:
    names: dict[str, str] = {}
    for file in files:
        name, number = f"{file.stem}.bvh", 1
        while name.casefold() in names:
            number += 1
            name = f"{file.stem}_{number}.bvh"
        names[name.casefold()] = name
    return list(names.values())


def _write_scene(output: Path, names: list[str], takes: list[Bvh]) -> None:
    from ..facial_addon.scene.drift_correction import import_performers
    from ..facial_addon.scene.files import new_scene, save_blend

    scene = new_scene()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in names]
        for path, (motion, style) in zip(paths, takes, strict=True):
            write_bvh(path, motion, replace(style, unit=1.0, up="Y"))
        rate, duration = (max(getattr(t.motion, n) for t in takes) for n in ("rate", "duration"))
        import_performers(scene, paths, rate, duration)
    save_blend(output)
