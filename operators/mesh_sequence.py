"""Solve a mesh sequence, from files or from the scene."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bpy.props import FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Menu, TOPBAR_MT_file_import

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps, portion
from ..core.solve.mesh_sequence import MeshSequence
from ..facial_addon.properties import options_of
from ..facial_addon.scene.animation import read_curves
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.mesh_sequence import read_alembic, read_animated_mesh
from ..facial_addon.scene.results import apply_result, check_applicable
from ..facial_addon.scene.rig_reader import read_face
from ..facial_addon.scene.timing import Timing
from ..facial_addon.solve_setup import read_key_options, read_settings
from ..formats.obj_sequence import read_obj_sequence
from .base import (
    FileOperator,
    PromptedOperator,
    given_frames,
    need_face,
    need_object,
    search_meshes,
)


class _MeshSolveOperator(PromptedOperator):
    needs = (need_face,)

    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="The sequence's frame, counted from 0, with the face at rest; -1 to find it",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )

    def sequence(self, context: Context) -> tuple[MeshSequence, int | None]:
        """Return the sequence, and the scene frame at which to key it if it has its own."""
        raise NotImplementedError

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        from ..core.solve.mesh_solve import solve_tracked_steps, track_meshes_steps

        scene, face = scene_in(context), need_face(context)
        rig, warnings = read_face(face)
        keying = read_key_options(context, rig)
        check_applicable(scene, face, keying)
        sequence, start = self.sequence(context)
        neutral = self.neutral_frame if self.neutral_frame >= 0 else None
        tracked = yield from portion(track_meshes_steps(rig, sequence, neutral), 0, 0.5)
        keying, timing = replace(keying, start_frame=start), Timing.of(scene, start)
        kept = read_curves(face, keying.kept, tracked.take.times, timing) if keying.kept else None
        solving = solve_tracked_steps(rig, tracked, read_settings(context, rig), kept)
        result = yield from portion(solving, 0.5, 1)
        result = replace(result, warnings=(*warnings, *result.warnings))
        self.warn(apply_result(scene, face, tracked.take, result, keying))
        options_of(context).neutral_frame = -1  # it counted in the take that this one replaces
        options_of(context).landmarks.clear()
        self.warn(result.warnings)
        return result.summary()


class FACEWRIGHT_OT_solve_mesh_sequence(FileOperator, _MeshSolveOperator):
    """Fit the head's sliders to an Alembic file or to numbered OBJs, and key them"""

    bl_idname = "facewright.solve_mesh_sequence"
    bl_label = "Solve Mesh Sequence"
    wanted = "an Alembic file or a numbered OBJ"

    filter_glob: StringProperty(default="*.abc;*.obj", options={"HIDDEN"})
    rate: FloatProperty(
        name="OBJ Rate", description="Frames a second of numbered OBJs; 0 for the scene's", min=0
    )

    def sequence(self, context: Context) -> tuple[MeshSequence, int | None]:
        path = Path(self.path())
        if path.suffix.lower() == ".abc":
            return read_alembic(path), None
        return read_obj_sequence(path, self.rate or Timing.of(scene_in(context)).fps), None


class FACEWRIGHT_OT_solve_animated_mesh(_MeshSolveOperator):
    """Fit the head's sliders to another mesh that is animated in this scene, and key them"""

    bl_idname = "facewright.solve_animated_mesh"
    bl_label = "Solve Animated Mesh"

    source: StringProperty(
        name="Mesh",
        description="The animated mesh to follow",
        search=search_meshes,
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(
        name="First Frame", description="The first frame to solve", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="Last Frame", description="The last frame to solve", options={"SKIP_SAVE"}
    )

    def invoke(self, context: Context, event: Event) -> Any:
        if self.source:
            return self.execute(context)
        self.frame_start, self.frame_end = given_frames(self, context)
        return context.window_manager.invoke_props_dialog(self)

    def sequence(self, context: Context) -> tuple[MeshSequence, int | None]:
        scene, face = scene_in(context), need_face(context)
        source = need_object(context, self.source)
        if source == face:
            raise FacewrightError(
                f"'{face.name}' is the head being solved onto. Choose the rig as the Head."
            )
        first, last = given_frames(self, context)
        return read_animated_mesh(scene, source, first, last), first


def _draw_import_entries(menu: Menu, _: Context) -> None:
    menu.layout.operator("facewright.solve_mesh_sequence", text="Facial Mesh Sequence (.abc/.obj)")
    menu.layout.operator("facewright.solve_animated_mesh", text="Facial Mesh Animated in Scene")


MENU_ENTRIES = ((TOPBAR_MT_file_import, _draw_import_entries),)
CLASSES = (FACEWRIGHT_OT_solve_mesh_sequence, FACEWRIGHT_OT_solve_animated_mesh)
