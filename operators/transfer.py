"""Give a head another's shapes, performances and markers."""

from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..core.transfer.settings import TransferSettings
from ..facial_addon import transfer_properties as properties
from ..facial_addon.properties import options_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.transfer_target import head_parts, read_target
from ..facial_addon.settings_properties import setting_values
from ..formats.output import check_destination
from .base import LongOperator, PromptedOperator, SaveOperator, need_object

if TYPE_CHECKING:
    from ..facial_addon.scene.transfer import Job


def need_target(context: Context) -> Object:
    if target := properties.current_target(context):
        return target
    raise FacewrightError("Click the head that is to get the shapes.")


def need_source(context: Context) -> Object:
    if source := properties.chosen_source(context):
        return source
    raise FacewrightError("Choose the rig to transfer from, or add the sample head as one.")


def read_job(context: Context, source: Object | None) -> "Job":
    """Return the panel's transfer. Meshes selected with the head replace its automatic parts."""
    from ..facial_addon.scene.transfer import Job, Source
    from ..sample_scenes.head import sample_rig

    face, options = need_target(context), properties.transfer_options(context)
    origin = Source.read(source) if source else Source(sample_rig())
    selected = [each for each in context.view_layer.objects.selected if each.type == "MESH"]
    chosen = [each for each in selected if each != face and each not in origin.parts]
    chosen = [each for each in chosen if each.dimensions.length <= 1.05 * face.dimensions.length]
    parts = head_parts(face, origin.parts, chosen if face in selected else ())
    settings = TransferSettings.from_mapping(setting_values(options.settings))
    return Job(
        origin, read_target(parts), options.method, options.match, settings, options.symmetric
    )


def remember_target(context: Context, job: "Job") -> None:
    properties.transfer_options(context).last_target = job.target.face


class _RigOperator(LongOperator):
    def transfer(self, context: Context, source: Object | None) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        job, options = read_job(context, source), properties.transfer_options(context)
        steps = job.rig_steps(options.overwrite, options.animation, options.binding)
        result, count, warnings = yield from steps
        self.warn(warnings)
        remember_target(context, job)
        options_of(context).face = face = job.target.face  # so that Solve goes to the new rig
        by = {"order": "vertex order", "uv": "UVs"}.get(result.correspondence.method, "shape")
        return f"Gave '{face.name}' {count} shapes of {job.source.rig.name}, matched by {by}."


class FACEWRIGHT_OT_one_click_rig(_RigOperator):
    """Give the active mesh, and its eyes, teeth and lashes, the sample head's 52 ARKit shapes"""

    bl_idname = "facewright.one_click_rig"
    bl_label = "One-Click Rig"
    needs = (need_target,)

    def steps(self, context: Context) -> Steps[str]:
        return self.transfer(context, None)


class FACEWRIGHT_OT_transfer_rig(_RigOperator):
    """Give the active mesh the source's shapes, with its in-betweens and combinations"""

    bl_idname = "facewright.transfer_rig"
    bl_label = "Transfer Rig"
    needs = (need_target,)

    source: StringProperty(
        name="From", description="By default the one in the panel", options={"SKIP_SAVE"}
    )

    def steps(self, context: Context) -> Steps[str]:
        source = need_object(context, self.source) if self.source else need_source(context)
        message = yield from self.transfer(context, source)
        properties.transfer_options(context).source = source
        return message


class _MotionOperator(SaveOperator, PromptedOperator):
    """Asks for a file, and then works with progress."""

    needs = (need_target, need_source)
    bl_options = {"UNDO"}
    extensions: tuple[str, ...] = ()

    def suggested_name(self, context: Context) -> str:
        return bpy.path.clean_name(need_target(context).name) + self.extensions[0]

    def output(self) -> Path:
        path = Path(self.path())
        if path.suffix.lower() not in self.extensions:
            raise FacewrightError(f"End '{path.name}' in {' or '.join(self.extensions)}.")
        check_destination(path)
        return path


class FACEWRIGHT_OT_transfer_performance(_MotionOperator):
    """Move a mesh performance over the scene's frames to a point cache, on a copy of the head"""

    bl_idname = "facewright.transfer_performance"
    bl_label = "Move Performance"
    extensions = (".pc2",)

    filter_glob: StringProperty(default="*.pc2", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        from ..facial_addon.scene import transfer_motion as motion

        path, source, scene = self.output(), need_source(context), scene_in(context)
        job = read_job(context, source)
        player = properties.transfer_options(context).performance or source
        sequence = motion.played_sequence(scene, player)
        transfer = yield from portion(job.transfer_steps(), 0.0, 0.3)
        blocks = job.performance(transfer, sequence, len(source.data.vertices))
        steps = motion.write_cache_steps(path, job.target, blocks, sequence.frame_count)
        yield from portion(steps, 0.3, 1.0)
        copy = motion.add_player(job.target, path, scene.frame_start)
        remember_target(context, job)
        return f"'{copy.name}' plays {sequence.frame_count} frames from '{path.name}'."


class FACEWRIGHT_OT_transfer_markers(_MotionOperator):
    """Write the take that was solved on the source as its markers would move on this head"""

    bl_idname = "facewright.transfer_markers"
    bl_label = "Move Markers"
    extensions = (".c3d", ".trc")

    filter_glob: StringProperty(default="*.c3d;*.trc", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        from ..core.transfer.takes import moved_take
        from ..formats.takes import write_take

        path, source = self.output(), need_source(context)
        job, solved = read_job(context, source), storage.load_result(source)
        if not solved or solved.binding.vertex_count != len(job.source.rig.neutral.positions):
            raise FacewrightError(f"Solve a marker take onto '{source.name}' as it is now first.")
        take = moved_take((yield from job.transfer_steps()), solved)
        write_take(path, take)
        return f"Wrote {len(take.names)} markers over {take.frame_count} frames to '{path.name}'."


POINTERS = ((bpy.types.Scene, "facewright_transfer", properties.FACEWRIGHT_PG_transfer_options),)
CLASSES = (
    *properties.SETTINGS_GROUPS,
    properties.FACEWRIGHT_PG_transfer_options,
    FACEWRIGHT_OT_one_click_rig,
    FACEWRIGHT_OT_transfer_rig,
    FACEWRIGHT_OT_transfer_performance,
    FACEWRIGHT_OT_transfer_markers,
)
