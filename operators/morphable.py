"""Build, load, save and play with a morphable model."""

import secrets
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.transfer.morphable_settings import MorphableSettings
from ..facial_addon import morphable_properties as properties
from ..facial_addon.scene import morphable
from ..facial_addon.scene.morphable_parts import model_head, sliders
from ..facial_addon.scene.scans import read_head
from ..facial_addon.settings_properties import setting_values
from ..formats.mesh_file import TO_Z_UP, meters_per_unit
from .base import (
    FacewrightOperator,
    FileOperator,
    FolderOperator,
    LongOperator,
    PromptedOperator,
    SaveOperator,
)

_UP_AXES = [(axis, axis, "") for axis in TO_Z_UP]


def need_model(context: Context) -> Object:
    if head := model_head(context):
        return head
    raise FacewrightError("No head has identity sliders. Build or load a morphable model first.")


def _need_two_meshes(context: Context) -> list[Object]:
    objects = context.view_layer.objects
    meshes = [each for each in objects.selected if each.type == "MESH"]
    if len(meshes) < 2:
        raise FacewrightError("Select two or more heads that share one topology.")
    return sorted(meshes, key=lambda each: (each != objects.active, each.name))


def _settings(context: Context) -> MorphableSettings:
    options = properties.morphable_options(context)
    return MorphableSettings.from_mapping(setting_values(options.build))


class FACEWRIGHT_OT_build_morphable(FolderOperator, PromptedOperator):
    """Make a head with identity sliders from a folder of OBJ or PLY heads in one topology"""

    bl_idname = "facewright.build_morphable"
    bl_label = "Build Morphable Model"
    wanted = "the folder with the heads"

    filter_glob: StringProperty(default="*.obj;*.ply", options={"HIDDEN"})
    up: EnumProperty(
        name="Up", description="The axis that points up in the files", items=_UP_AXES, default="Y"
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        from ..formats.morphable_file import build_from_folder_steps

        folder = self.folder()
        model = yield from build_from_folder_steps(folder, _settings(context))
        morphable.new_head(context, model, "Morphable Head", TO_Z_UP[self.up])
        return f"{model.summary()}."


class FACEWRIGHT_OT_morphable_from_selection(LongOperator):
    """Make a head with identity sliders from the selected heads, which share one topology"""

    bl_idname = "facewright.morphable_from_selection"
    bl_label = "Morphable Model from Selection"
    needs = (_need_two_meshes,)

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        from ..core.transfer.morphable import build_steps

        sources = _need_two_meshes(context)
        heads = ((each.name, morphable.shaped_mesh(each)) for each in sources)
        model = yield from build_steps(heads, len(sources), _settings(context))
        turn = np.array(sources[0].matrix_world.decompose()[1].to_matrix())
        morphable.new_head(context, model, "Morphable Head", turn)
        return f"{model.summary()}."


class FACEWRIGHT_OT_load_morphable(FileOperator):
    """Load a morphable model as a new head, or as sliders on the active head"""

    bl_idname = "facewright.load_morphable"
    bl_label = "Load Morphable Model"

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})
    up: EnumProperty(
        name="Up", description="The axis that points up in the files", items=_UP_AXES, default="Y"
    )
    onto_active: BoolProperty(
        name="Onto Active Head",
        description="Add the sliders to the active mesh, which must have the model's topology",
        options={"SKIP_SAVE"},
    )

    def run(self, context: Context) -> str:
        from ..core.transfer.morphable import moved_onto
        from ..formats.morphable_file import read_morphable

        model, head = read_morphable(self.path()), context.view_layer.objects.active
        if not self.onto_active:
            head = morphable.new_head(context, model, Path(self.path()).stem, TO_Z_UP[self.up])
        elif head is None:
            raise FacewrightError("No object is active. Click the head first.")
        else:
            morphable.add_sliders(head, moved_onto(model, head.name, read_head(head)))
        return f"'{head.name}' has {len(model.components)} identity sliders."


class FACEWRIGHT_OT_save_morphable(SaveOperator):
    """Save the head's morphable model, for other scenes and the command line"""

    bl_idname = "facewright.save_morphable"
    bl_label = "Save Morphable Model"
    needs = (need_model,)

    filter_glob: StringProperty(default="*.npz", options={"HIDDEN"})

    def suggested_name(self, context: Context) -> str:
        return "morphable.npz"

    def run(self, context: Context) -> str:
        from ..formats.morphable_file import write_morphable

        model, path = morphable.read_model(need_model(context)), self.path()
        if not path.lower().endswith(".npz"):
            raise FacewrightError(f"Cannot save a model as '{path}'. End the name in .npz.")
        if not model.life_size:
            unit = meters_per_unit(model.mean)
            mean = replace(model.mean, positions=model.mean.positions * unit)
            model = replace(model, mean=mean, components=model.components * unit, unit=unit)
        write_morphable(path, model)
        return f"Saved '{Path(path).name}'."


class FACEWRIGHT_OT_random_head(FacewrightOperator):
    """Set the identity sliders to a head drawn from the model"""

    bl_idname = "facewright.random_head"
    bl_label = "Random Head"
    bl_options = {"REGISTER", "UNDO"}
    needs = (need_model,)

    seed: IntProperty(
        name="Seed", description="The same number gives the same head", min=0, options={"SKIP_SAVE"}
    )
    spread: FloatProperty(name="Spread", description="In standard deviations", default=1, min=0)

    def run(self, context: Context) -> str:
        head = need_model(context)
        if not self.properties.is_property_set("seed"):
            self.seed = secrets.randbelow(1_000_000)
        weights = morphable.read_model(head).random_weights(self.seed, self.spread)
        morphable.set_weights(head, weights)
        return f"Drew head {self.seed}."


class FACEWRIGHT_OT_reset_identity(FacewrightOperator):
    """Set every identity slider to zero"""

    bl_idname = "facewright.reset_identity"
    bl_label = "Reset Identity"
    needs = (need_model,)

    def run(self, context: Context) -> str:
        head = need_model(context)
        morphable.set_weights(head, np.zeros(len(sliders(head))), toward_mean=0)
        return f"Reset the identity of '{head.name}'."


class FACEWRIGHT_OT_apply_identity(FacewrightOperator):
    """Make this identity the neutral and remove its sliders. Expressions keep their motion"""

    bl_idname = "facewright.apply_identity"
    bl_label = "Apply as Neutral"
    needs = (need_model,)

    def run(self, context: Context) -> str:
        morphable.apply_as_neutral(head := need_model(context))
        return f"'{head.name}' has a new neutral."


POINTERS = ((bpy.types.Scene, "facewright_morphable", properties.FACEWRIGHT_PG_morphable_options),)
CLASSES = (
    *properties.SETTINGS_GROUPS,
    properties.FACEWRIGHT_PG_morphable_options,
    FACEWRIGHT_OT_build_morphable,
    FACEWRIGHT_OT_morphable_from_selection,
    FACEWRIGHT_OT_load_morphable,
    FACEWRIGHT_OT_save_morphable,
    FACEWRIGHT_OT_random_head,
    FACEWRIGHT_OT_reset_identity,
    FACEWRIGHT_OT_apply_identity,
)
