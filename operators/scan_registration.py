"""Register raw scans onto the neutral, and place the landmarks that guide that."""

from pathlib import Path

import bpy
import numpy as np
from bpy.props import CollectionProperty, StringProperty
from bpy.types import Context, Object, OperatorFileListElement

from ..core.deform.registration.settings import RegisterSettings
from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..facial_addon import scan_registration_properties as properties
from ..facial_addon.properties import current_face
from ..facial_addon.scan_properties import scan_options
from ..facial_addon.scene import scan_landmarks
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.settings_properties import setting_values
from .base import (
    FacewrightOperator,
    FolderOperator,
    LongOperator,
    PromptedOperator,
    loaded_take,
    need_binding,
)
from .scans import need_head


class _RegisterOperator(LongOperator):
    needs = (need_head,)

    def register_all(self, context: Context, sources: list[Object | Path]) -> Steps[str]:
        yield Progress(0.0, "Reading the neutral")
        from ..facial_addon.scene.scan_registration import marker_landmarks, register_sources_steps

        head, options = need_head(context), properties.register_options(context)
        settings = RegisterSettings.from_mapping(setting_values(options.settings))
        markers = None
        if options.use_markers:
            if len(sources) > 1 or current_face(context) != head:
                raise FacewrightError(
                    "A frame of markers guides one scan of the head that they are bound to. "
                    "Choose one scan, or turn off Markers as Landmarks."
                )
            take, binding = loaded_take(context), need_binding(context)
            markers = marker_landmarks(take, binding, options.marker_frame)
        done, warnings = yield from register_sources_steps(
            scene_in(context), head, sources, settings, options.mask, markers
        )
        self.warn(warnings)
        worst = max(done, key=lambda each: each.result.distance)
        if len(done) == 1:
            return f"Registered '{worst.name}': {worst.result.summary()}."
        return f"Registered {len(done)} scans. The worst, '{worst.name}': {worst.result.summary()}."


class FACEWRIGHT_OT_register_scans(_RegisterOperator):
    """Fit the neutral to each selected raw scan, and add it as a scan. Select the neutral last"""

    bl_idname = "facewright.register_scans"
    bl_label = "Register Selected"

    def steps(self, context: Context) -> Steps[str]:
        head = need_head(context)
        chosen = [o for o in context.view_layer.objects.selected if o.type == "MESH" and o != head]
        if not chosen:
            raise FacewrightError(f"Select the raw scans, and then the neutral '{head.name}'.")
        return (yield from self.register_all(context, [*sorted(chosen, key=lambda o: o.name)]))


class FACEWRIGHT_OT_register_scan_files(_RegisterOperator, FolderOperator, PromptedOperator):
    """Fit the neutral to OBJ or PLY scans in other topologies, and add them to the scans"""

    bl_idname = "facewright.register_scan_files"
    bl_label = "Register Files"
    wanted = "the folder with the scans"

    files: CollectionProperty(type=OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(default="*.obj;*.ply", options={"HIDDEN"})

    def steps(self, context: Context) -> Steps[str]:
        from ..formats.scan_folder import scan_files

        folder = self.folder()
        paths = [folder / file.name for file in self.files if file.name] or scan_files(folder)
        return (yield from self.register_all(context, [*paths]))


class FACEWRIGHT_OT_add_scan_landmark(FacewrightOperator):
    """Put a landmark on the active mesh at the 3D cursor: first on the neutral, then on a scan"""

    bl_idname = "facewright.add_scan_landmark"
    bl_label = "Add Landmark at Cursor"
    needs = (need_head,)

    name: StringProperty(
        name="Name",
        description="By default a new one on the neutral, and the next that a scan lacks",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        head, owner = need_head(context), context.view_layer.objects.active
        if owner is None or owner.type != "MESH":
            raise FacewrightError("Click the neutral or a raw scan first.")
        name = self.name or scan_landmarks.next_name(head, owner)
        scan_landmarks.place_landmark(owner, name, np.array(context.scene.cursor.location))
        scan_options(context).head = head  # or else clicking the scan would make it the neutral
        return f"Placed '{name}' on '{owner.name}'."


POINTERS = ((bpy.types.Scene, "facewright_register", properties.FACEWRIGHT_PG_register_options),)
CLASSES = (
    *properties.SETTINGS_GROUPS,
    properties.FACEWRIGHT_PG_register_options,
    FACEWRIGHT_OT_register_scans,
    FACEWRIGHT_OT_register_scan_files,
    FACEWRIGHT_OT_add_scan_landmark,
)
