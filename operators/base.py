"""What all operators share: saying why they are unavailable, errors as messages, and progress.

Operators import the solvers when they run, so that enabling the add-on does not load SciPy.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps, finish
from ..core.solve.binding import MarkerBinding
from ..facial_addon import properties
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.linked import linked_characters

NAVIGATION = {
    *("MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE"),
    *("TRACKPADPAN", "TRACKPADZOOM", "NDOF_MOTION"),
}
_SLICE = 0.1  # seconds of work between redraws


def need_face(context: Context) -> Object:
    if face := properties.current_face(context):
        return face
    if characters := linked_characters(scene_in(context)):
        raise FacewrightError(
            f"'{characters[0].name}' is a linked collection. Press Override Linked Character first."
        )
    raise FacewrightError(
        "No mesh in the scene has shape keys. Add a head with shape keys, or select a bare one "
        "and press One-Click Rig."
    )


def need_take(context: Context) -> storage.TakeInfo:
    if take := properties.current_take(context):
        return take
    raise FacewrightError("There is no marker take. Import one first.")


def need_binding(context: Context) -> MarkerBinding:
    if binding := properties.current_binding(context):
        return binding
    raise FacewrightError("The markers are not bound yet. Solve, or bind them, first.")


def need_solve(context: Context) -> storage.SolveInfo:
    if solve := properties.current_solve(context):
        return solve
    raise FacewrightError("This take is not solved yet. Solve it first.")


def loaded_take(context: Context) -> MarkerTake:
    need_take(context)
    return storage.load_takes(scene_in(context))[0]


def search_meshes(_: Any, context: Context, __: str) -> list[str]:
    return [each.name for each in scene_in(context).objects if each.type == "MESH"]


def given_frames(operator: bpy.types.Operator, context: Context) -> list[int]:
    """Return the operator's first and last frame, or the scene's where one was not given."""
    given = operator.properties.is_property_set
    names = ("frame_start", "frame_end")
    return [getattr(operator if given(name) else context.scene, name) for name in names]


def choose_frames(operator: bpy.types.Operator, context: Context) -> None:
    """Default a range to the preview range, or else to half a second around the playhead."""
    scene = scene_in(context)
    reach = max(round(scene.render.fps / scene.render.fps_base / 4), 1)
    frames = scene.frame_current - reach, scene.frame_current + reach
    if scene.use_preview_range:
        frames = scene.frame_preview_start, scene.frame_preview_end
    for name, frame in zip(("frame_start", "frame_end"), frames, strict=True):
        if not operator.properties.is_property_set(name):
            setattr(operator, name, frame)


def select_only(context: Context, chosen: Object) -> None:
    if context.mode == "OBJECT" and chosen.visible_get():
        for each in context.selected_objects:
            each.select_set(False)
        chosen.select_set(True)
        context.view_layer.objects.active = chosen


def redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


class FacewrightOperator(bpy.types.Operator):
    """Subclasses list what they need, and give `run`, which returns a message."""

    bl_options = {"UNDO"}
    needs: tuple[Callable[[Context], object], ...] = ()

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            if properties.session_of(context).progress_label:
                raise FacewrightError("Facewright is busy. Wait, or press Esc.")
            for need in cls.needs:
                need(context)
        except FacewrightError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    def run(self, context: Context) -> str:
        raise NotImplementedError

    def execute(self, context: Context) -> Any:
        try:
            return self.succeed(context, self.run(context))
        except FacewrightError as error:
            return self.fail(context, error)

    def succeed(self, context: Context, message: str) -> set[str]:
        self.report({"INFO"}, message)
        redraw(context)
        return {"FINISHED"}

    def fail(self, context: Context, error: FacewrightError) -> set[str]:
        self.report({"ERROR"}, str(error))
        redraw(context)
        return {"CANCELLED"}

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.report({"WARNING"}, warning)


class FileOperator(FacewrightOperator):
    """Asks for `filepath` when invoked."""

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE"})

    def suggested_name(self, context: Context) -> str:
        return ""

    def path(self) -> str:
        if not self.filepath:
            raise FacewrightError("No file was chosen. Give a file path.")
        return bpy.path.abspath(self.filepath)

    def invoke(self, context: Context, event: Event) -> Any:
        if self.filepath:
            return self.execute(context)
        self.filepath = self.suggested_name(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class LongOperator(FacewrightOperator):
    """Runs `steps` at once from a script, and with progress and Esc when invoked.

    `steps` must change the scene only after its last yield. Other input is held back meanwhile,
    so that nothing it has read can be deleted or undone beneath it.
    """

    def steps(self, context: Context) -> Steps[str]:
        raise NotImplementedError

    def run(self, context: Context) -> str:
        return finish(self.steps(context))

    def invoke(self, context: Context, event: Event) -> Any:
        if bpy.app.background:
            return self.execute(context)
        self._steps = self.steps(bpy.context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        self._show(context, 0.0, "Starting")
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Any:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, "Canceled. Nothing was changed.")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH" if event.type in NAVIGATION else "RUNNING_MODAL"}
        try:
            deadline = time.monotonic() + _SLICE
            progress = next(self._steps)
            while time.monotonic() < deadline:
                progress = next(self._steps)
        except Exception as ending:
            self.cancel(context)
            if isinstance(ending, StopIteration):
                return self.succeed(context, ending.value)
            if isinstance(ending, FacewrightError):
                return self.fail(context, ending)
            raise
        self._show(context, *progress)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        self._steps.close()
        context.window_manager.event_timer_remove(self._timer)
        self._show(context, 0.0, "")

    def _show(self, context: Context, fraction: float, label: str) -> None:
        session = properties.session_of(context)
        session.progress, session.progress_label = fraction, label
        if context.workspace:
            status = f"{label} ({fraction:.0%}). Esc cancels." if label else None
            context.workspace.status_text_set(status)
        redraw(context)


class PromptedOperator(LongOperator):
    """Shows progress after a file browser or a dialog, when Blender calls only `execute`."""

    def execute(self, context: Context) -> Any:
        if self.options.is_invoke and not bpy.app.background:
            return LongOperator.invoke(self, context, None)  # type: ignore[arg-type]
        return super().execute(context)


class BrowsingOperator(PromptedOperator):
    """Long work on a path that is asked for first."""

    def has_input(self, context: Context) -> bool:
        raise NotImplementedError

    def invoke(self, context: Context, event: Event) -> Any:
        if self.has_input(context):
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}
