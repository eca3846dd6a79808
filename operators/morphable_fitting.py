"""Fit a head's morphable model to a scan, a take or a picture."""

from pathlib import Path

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.transfer.morphable_settings import MorphFitSettings
from ..facial_addon.morphable_properties import morphable_options
from ..facial_addon.scene import morphable, morphable_camera
from ..facial_addon.scene.face_parts import transformed
from ..facial_addon.scene.morphable_parts import picture_camera
from ..facial_addon.settings_properties import setting_values
from ..formats.mesh_file import read_mesh_file
from .base import BrowsingOperator, FacewrightOperator, LongOperator, loaded_take, need_take
from .morphable import need_model


def _need_camera(context: Context) -> Object:
    if camera := picture_camera(need_model(context)):
        return camera
    raise FacewrightError("The head has no picture. Load one first.")


def _settings(context: Context) -> MorphFitSettings:
    return MorphFitSettings.from_mapping(setting_values(morphable_options(context).fit))


def _selected_scan(context: Context) -> Object | None:
    head, objects = need_model(context), context.view_layer.objects
    others = [each for each in objects.selected if each.type == "MESH" and each != head]
    return objects.active if objects.active in others else next(iter(others), None)


class FACEWRIGHT_OT_fit_morphable_scan(BrowsingOperator):
    """Fit the identity sliders to the selected scan, or else to an OBJ or PLY file"""

    bl_idname = "facewright.fit_morphable_scan"
    bl_label = "Fit to Scan"
    needs = (need_model,)

    filter_glob: StringProperty(default="*.obj;*.ply", options={"HIDDEN"})
    move_scan: BoolProperty(
        description="Lay the selected scan on the fitted head", default=True, options={"HIDDEN"}
    )

    def has_input(self, context: Context) -> bool:
        return bool(self.filepath or _selected_scan(context))

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the scan")
        from ..core.transfer.morphable_fit import ModelSkin, fit_scan_steps

        head, source = need_model(context), None if self.filepath else _selected_scan(context)
        if not self.has_input(context):
            raise FacewrightError("There is no scan. Select one, or give a file path.")
        path = bpy.path.abspath(self.filepath)
        scan = morphable.world_mesh(source) if source else read_mesh_file(path)
        skin = ModelSkin(morphable.read_model(head))
        fit = yield from fit_scan_steps(skin, scan, _settings(context))
        morphable.set_weights(head, fit.weights)
        if source and self.move_scan:
            morphable.lay_on(head, source, fit.placement)
        self.warn(fit.warnings)
        return f"{fit.summary()}."


class FACEWRIGHT_OT_fit_morphable_take(LongOperator):
    """Fit the identity sliders to the markers of the scene's take, with the actor at rest"""

    bl_idname = "facewright.fit_morphable_take"
    bl_label = "Fit to Take"
    needs = (need_model, need_take)

    neutral_frame: IntProperty(
        name="Neutral Frame",
        description="The take's frame at rest, counted from 0. -1 finds it",
        default=-1,
        min=-1,
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the take")
        from ..core.transfer.morphable_markers import fit_markers_steps
        from ..sample_scenes.head import sample_rig

        head, frame = need_model(context), self.neutral_frame if self.neutral_frame >= 0 else None
        fit = yield from fit_markers_steps(
            morphable.read_model(head),
            loaded_take(context),
            sample_rig(),
            _settings(context),
            frame,
        )
        morphable.set_weights(head, fit.weights)
        self.warn(fit.warnings)
        return f"{fit.summary()}."


class FACEWRIGHT_OT_load_morphable_picture(BrowsingOperator):
    """Show a picture with landmarks to drag onto it, or fit to a file of landmarks"""

    bl_idname = "facewright.load_morphable_picture"
    bl_label = "Load Picture"
    needs = (need_model,)
    wanted = "a picture, or a file of landmarks"

    filter_glob: StringProperty(
        default="*.json;*.png;*.jpg;*.jpeg;*.tif;*.tiff;*.webp;*.exr;*.bmp", options={"HIDDEN"}
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Finding the features")
        from ..core.transfer.morphable_landmarks import carry_landmarks_steps, portrait_camera
        from ..core.transfer.morphable_picture import PictureLandmarks, fit_picture
        from ..formats.picture_landmarks import read_picture_landmarks
        from ..formats.reading import checked_file
        from ..sample_scenes.features import sample_features
        from ..sample_scenes.head import sample_rig

        head = need_model(context)
        with checked_file(self.path()) as path:
            file = read_picture_landmarks(path) if path.suffix.lower() == ".json" else None
        model = morphable.read_model(head)
        named: dict[str, int] = {}
        if file is None or file.uses_standard_names:
            named, turn = yield from carry_landmarks_steps(model, sample_rig(), sample_features())
        if file is None:
            image = morphable_camera.load_picture(path)
            vertices = np.array(list(named.values()))
            points = model.mean.positions[vertices]
            view = portrait_camera(points, turn, (image.size[0], image.size[1]))
            marks = PictureLandmarks(view.size, tuple(named), vertices, view.project(points))
            morphable_camera.show_picture(context, head, view, marks, image)
            return "Drag each landmark onto its feature, delete the hidden ones, and then fit."
        marks, lens = file.landmarks(named), morphable_options(context).lens or None
        fit = fit_picture(model, marks, _settings(context), lens)
        morphable_camera.show_picture(context, head, fit.camera, marks, self._image(file.picture))
        morphable.set_weights(head, fit.weights)
        self.warn(fit.warnings)
        return f"{fit.summary()}."

    def _image(self, path: Path | None) -> bpy.types.Image | None:
        try:
            return morphable_camera.load_picture(path) if path else None
        except FacewrightError as error:  # the fit is still worth having
            self.warn([str(error)])
            return None


class FACEWRIGHT_OT_add_picture_landmark(FacewrightOperator):
    """Add a landmark for the head's vertex that is nearest the 3D cursor"""

    bl_idname = "facewright.add_picture_landmark"
    bl_label = "Add Landmark at Cursor"
    needs = (_need_camera,)

    name: StringProperty(name="Name", options={"SKIP_SAVE"})

    def run(self, context: Context) -> str:
        head = need_model(context)
        context.view_layer.update()
        places = transformed(np.array(head.matrix_world), morphable.shown_identity(head))
        cursor = np.array(context.scene.cursor.location)
        vertex = int(np.linalg.norm(places - cursor, axis=1).argmin())
        name = self.name or f"Vertex {vertex}"
        morphable_camera.add_landmark(_need_camera(context), name, vertex, places[vertex])
        return f"Added '{name}'. Drag it onto the picture."


class FACEWRIGHT_OT_fit_morphable_picture(FacewrightOperator):
    """Fit the identity sliders and the camera to the landmarks over the picture"""

    bl_idname = "facewright.fit_morphable_picture"
    bl_label = "Fit to Picture"
    needs = (_need_camera,)

    def run(self, context: Context) -> str:
        from ..core.transfer.morphable_picture import fit_picture

        head, camera = need_model(context), _need_camera(context)
        marks, lens = morphable_camera.read_landmarks(camera), morphable_options(context).lens
        fit = fit_picture(morphable.read_model(head), marks, _settings(context), lens or None)
        morphable.set_weights(head, fit.weights)
        morphable_camera.place_camera(head, camera, fit.camera, marks.pixels)
        self.warn(fit.warnings)
        return f"{fit.summary()}."


CLASSES = (
    FACEWRIGHT_OT_fit_morphable_scan,
    FACEWRIGHT_OT_fit_morphable_take,
    FACEWRIGHT_OT_load_morphable_picture,
    FACEWRIGHT_OT_add_picture_landmark,
    FACEWRIGHT_OT_fit_morphable_picture,
)
