"""The transfer stage: a bare head gets a rig's shapes, once for all takes."""

from ....formats.rig_file import write_rig
from ... import transfer_command
from ...rigs import is_scene_file, open_rig
from ..products import RIG, SCENE, Product
from .call import Call, Made


def run(call: Call) -> Made:
    arguments = call.arguments("transfer")
    in_scene = is_scene_file(arguments.to)  # then its materials and parts stay, for exports
    arguments.out = call.folder / (SCENE if in_scene else RIG)
    report = transfer_command.run(arguments)
    if in_scene:
        write_rig(call.folder / RIG, open_rig(arguments.out).rig)
    figures = {name: report.figures[name] for name in ("method", "correspondence", "matched")}
    figures["name"] = arguments.to.stem
    return Made(Product("rig"), report.lines[0], figures, report.warnings)
