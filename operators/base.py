"""What all operators share: saying why they are unavailable, errors as messages, and progress.

Operators import the solvers when they run, so that enabling the add-on does not load SciPy.
"""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event, Object

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..core.progress import Steps, finish
from ..core.settings import did_you_mean
from ..core.solve.binding import MarkerBinding
from ..facial_addon import properties
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.linked import linked_characters
from ..facial_addon.scene.object_mode import activate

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


def need_object(context: Context, name: str) -> Object:
    objects = scene_in(context).objects
    if name not in objects:
        hint = did_you_mean(name, objects.keys()) or " Choose one of its objects."
        raise FacewrightError(f"The scene has no object '{name}'.{hint}")
    return objects[name]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def search_meshes(_: Any, context: Context, __: str) -> list[str]:
    return [each.name for each in scene_in(context).objects if each.type == "MESH"]


def given_frames(operator: bpy.types.Operator, context: Context) -> list[int]:
    """Return the operator's first and last frame, or the scene's where one was not given."""
    given = operator.properties.is_property_set
    names = ("frame_start", "frame_end")
    return [getattr(operator if given(name) else context.scene, name) for name in names]


def select_only(context: Context, chosen: Object) -> None:
    if context.mode == "OBJECT" and chosen.visible_get():
        activate(chosen)


def redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


def _redraw_sidebars(context: Context) -> None:
    """Show progress without drawing the scene, which can cost more than the work."""
    for window in context.window_manager.windows:
        for region in (region for area in window.screen.areas for region in area.regions):
            if region.type == "UI":
                region.tag_redraw()


def _fit_timelines(context: Context) -> None:
    for area in context.window.screen.areas:
        if area.ui_type == "TIMELINE":
            region = next(region for region in area.regions if region.type == "WINDOW")
            with context.temp_override(area=area, region=region):
                bpy.ops.anim.scene_range_frame()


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

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of the arguments that the caller gave."""
        return {
            name: getattr(self, name) for name in filter(self.properties.is_property_set, names)
        }


class DialogOperator(FacewrightOperator):
    """Asks for its arguments when invoked, unless one of those in `sufficient` has a value."""

    sufficient: tuple[str, ...] = ()
    confirm_text = ""

    def invoke(self, context: Context, event: Event) -> Any:
        if bpy.app.background or any(getattr(self, name) for name in self.sufficient):
            return self.execute(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text=self.confirm_text)


class PickingOperator(FacewrightOperator):
    """Waits for a click, with a crosshair and a prompt in the status bar."""

    def wait_for_click(self, context: Context, prompt: str) -> set[str]:
        context.window.cursor_modal_set("CROSSHAIR")
        context.workspace.status_text_set(prompt)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)


class FileOperator(FacewrightOperator):
    """Asks for `filepath` when invoked."""

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE"})
    wanted = "a file path"

    def has_input(self, context: Context) -> bool:
        return bool(self.filepath)

    def suggested_name(self, context: Context) -> str:
        return ""

    def path(self) -> str:
        if not self.filepath:
            raise FacewrightError(f"No file was chosen. Give {self.wanted}.")
        return bpy.path.abspath(self.filepath)

    def invoke(self, context: Context, event: Event) -> Any:
        if self.has_input(context):
            return self.execute(context)
        self.filepath = self.suggested_name(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class SaveOperator(FileOperator):
    """Writes a file. The browser warns of an overwrite, and there is nothing to undo."""

    bl_options: set[Any] = set()

    check_existing: BoolProperty(default=True, options={"HIDDEN"})


class FolderOperator(FacewrightOperator):
    """Asks for `directory` when invoked."""

    directory: StringProperty(name="Folder", subtype="DIR_PATH", options={"SKIP_SAVE", "HIDDEN"})
    wanted = "a directory"

    def folder(self) -> Path:
        if not self.directory:
            raise FacewrightError(f"No folder was chosen. Give {self.wanted}.")
        return Path(bpy.path.abspath(self.directory))

    def invoke(self, context: Context, event: Event) -> Any:
        if self.directory:
            return self.execute(context)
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
        self._steps, self._frame_end = self.steps(bpy.context), context.scene.frame_end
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
                if context.scene.frame_end != self._frame_end:
                    _fit_timelines(context)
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
        (_redraw_sidebars if label else redraw)(context)


class PromptedOperator(LongOperator):
    """Shows progress after a file browser or a dialog, when Blender calls only `execute`."""

    def execute(self, context: Context) -> Any:
        if self.options.is_invoke and not bpy.app.background:
            return LongOperator.invoke(self, context, None)  # type: ignore[arg-type]
        return super().execute(context)


class BrowsingOperator(FileOperator, PromptedOperator):
    """Long work on a file that is asked for first."""
