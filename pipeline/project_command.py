"""`facewright project`: footage onto the head of a solved scene."""

from argparse import Namespace
from pathlib import Path

from .blender_access import require_bpy
from .paths import check_output
from .progress_line import finish_with_progress
from .report import Report


def run(arguments: Namespace) -> Report:
    check_output(arguments.output, "the scene", (".blend",), [arguments.scene])
    require_bpy("Projecting footage")
    from ..facial_addon.scene import face_parts, files, storage
    from .project_scene import Request, footage_steps

    likeliest = files.open_rig(arguments.scene)
    scene = face_parts.scene_of(likeliest)
    face = next(filter(storage.solve_info, [likeliest, *scene.objects]), likeliest)
    sources = [str(Path(each).expanduser().absolute()) for each in arguments.footage]
    request = Request(sources, arguments.cameras, arguments.face)
    summary, warnings = finish_with_progress(footage_steps(scene, face, request))
    files.save_blend(arguments.output)
    return Report([summary, f"Wrote {arguments.output}"], warnings=tuple(warnings))
