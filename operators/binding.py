"""Bind the markers, and keep the binding in a file."""

from pathlib import Path

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.rig.face_rig import FaceRig
from ..core.solve.binding import LOW_CONFIDENCE, MarkerBinding
from ..core.solve.examples import joined_examples
from ..facial_addon.properties import options_of, session_of
from ..facial_addon.scene import storage
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.rig_reader import read_face, read_rough_rig
from ..facial_addon.solve_setup import read_guide, read_settings
from ..formats.binding_file import read_binding, write_binding
from ..formats.examples_file import read_examples
from .base import (
    FileOperator,
    LongOperator,
    SaveOperator,
    loaded_take,
    need_binding,
    need_face,
    need_take,
)


def bind_steps(
    context: Context, face: Object, rig: FaceRig, previous: MarkerBinding | None = None
) -> Steps[MarkerBinding]:
    """Bind the scene's take as the panel says. After a failure, the panel offers landmarks."""
    from ..core.solve.auto_bind import bind_markers_steps

    settings, guide = read_settings(context, rig).bind, read_guide(context, face, previous)
    try:
        return (yield from bind_markers_steps(rig, loaded_take(context), settings, guide))
    except FacewrightError:
        session_of(context).unbindable_take = need_take(context).token
        raise


def accept_binding(context: Context, face: Object) -> None:
    """Stay with this head whatever is selected next, and stop offering landmarks."""
    options_of(context).face = face
    session_of(context).unbindable_take = ""


class _Bind(LongOperator):
    def previous(self, context: Context) -> MarkerBinding | None:
        return None

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the head")
        face = need_face(context)
        rig, warnings = read_face(face)
        binding = yield from bind_steps(context, face, rig, self.previous(context))
        storage.store_binding(face, binding, need_take(context).name)
        accept_binding(context, face)
        self.warn(warnings)
        if binding.fit_confidence < LOW_CONFIDENCE:
            self.warn(["The fit is unsure. Check the markers, or give three landmarks."])
        return f"Bound {binding.on_face.sum()} of {len(binding.names)} markers to the face"


class FACEWRIGHT_OT_bind_markers(_Bind):
    """Find each marker's place on the face from scratch, with the landmarks if there are any"""

    bl_idname = "facewright.bind_markers"
    bl_label = "Bind Markers"
    needs = (need_face, need_take)


class FACEWRIGHT_OT_refit(_Bind):
    """Adjust the binding to this take, as when the dots were repainted. Your edits are kept"""

    bl_idname = "facewright.refit"
    bl_label = "Refit"
    needs = (need_face, need_take, need_binding)

    def previous(self, context: Context) -> MarkerBinding | None:
        return need_binding(context)


class FACEWRIGHT_OT_save_binding(SaveOperator):
    """Write the binding and the taught examples to a file, for other scenes and the command line"""

    bl_idname = "facewright.save_binding"
    bl_label = "Save Binding"
    needs = (need_face, need_binding)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return f"{bpy.path.clean_name(need_face(context).name)}_binding.json"

    def run(self, context: Context) -> str:
        write_binding(self.path(), need_binding(context), storage.load_examples(need_face(context)))
        return f"Saved the binding as '{self.path()}'"


class FACEWRIGHT_OT_load_binding(FileOperator):
    """Use a binding that was saved for this head"""

    bl_idname = "facewright.load_binding"
    bl_label = "Load Binding"
    needs = (need_face,)

    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def run(self, context: Context) -> str:
        from ..core.solve.binding_edits import onto_rig

        face, name = need_face(context), Path(self.path()).name
        binding = onto_rig(read_binding(self.path()), read_rough_rig(face))
        for take in storage.take_infos(scene_in(context)):
            if not storage.is_same_marker_set(binding, take.names):
                raise FacewrightError(
                    f"'{name}' binds other markers than those of '{take.name}'. "
                    "Import a take with its marker set first."
                )
        if examples := read_examples(self.path()):
            storage.store_examples(face, joined_examples(storage.load_examples(face), examples))
        storage.store_binding(face, binding, name)
        accept_binding(context, face)
        return f"Loaded a binding of {len(binding.names)} markers" + (
            f" and {len(examples)} examples" if examples else ""
        )


CLASSES = (
    FACEWRIGHT_OT_bind_markers,
    FACEWRIGHT_OT_refit,
    FACEWRIGHT_OT_save_binding,
    FACEWRIGHT_OT_load_binding,
)
