"""Reading a rig or a model into the cache, once for all takes. Workers then need no Blender."""

import shutil

from ....formats.model_file import read_model
from ....formats.rig_file import write_rig
from ...paths import extension
from ...rigs import open_rig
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
    return Made(figures={"name": opened.rig.name}, warnings=opened.warnings)
