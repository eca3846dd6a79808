"""Reading a rig or a model into the cache, once for all takes. Workers then need no Blender."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ....formats.model_file import read_model
from ....formats.rig_file import write_rig
from ...paths import extension
from ...rigs import open_rig
from ..cache_digests import file_digest
from ..products import MODEL, RIG
from .call import Call, Made


def run(call: Call) -> Made:
    files = {role: paths[0] for role, paths in call.task.files.items()}
    if "model" in files:
        read_model(files["model"])
        shutil.copyfile(files["model"], call.folder / MODEL)
        return Made()
    opened = open_rig(files["rig"], call.task.options["control"], files.get("rig_table"))
    if extension(files["rig"]) == ".npz" and "rig_table" not in files:
        shutil.copyfile(files["rig"], call.folder / RIG)
    else:
        write_rig(call.folder / RIG, opened.rig)
    libraries = _libraries(files["rig"]) if extension(files["rig"]) == ".blend" else {}
    return Made(figures={"name": opened.rig.name, "libraries": libraries}, warnings=opened.warnings)


def _libraries(rig: Path) -> dict[str, str]:
    """Return the hash of each file that the open scene links, by its path from the rig's folder."""
    import bpy

    hashes = {}
    for library in bpy.data.libraries:
        name = library.filepath.removeprefix("//").replace("\\", os.sep)
        with suppress(OSError):  # the rig does without a missing one
            hashes[name] = file_digest(rig.parent / name)
    return hashes
