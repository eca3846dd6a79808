"""Choices about training, in `scene.facewright_deformer`, and the list of errors."""

from typing import Any

from bpy.props import BoolProperty, CollectionProperty, EnumProperty, FloatProperty, IntProperty
from bpy.types import Context, PropertyGroup

from ..core.deform.settings import LEAST_MARKERS, DeformerSettings
from .settings_properties import pointer_to, property_groups, setting_values

_SETTINGS = property_groups(DeformerSettings())


def deformer_options(context: Context) -> Any:
    return context.scene.facewright_deformer


def deformer_settings(context: Context) -> DeformerSettings:
    return DeformerSettings.from_mapping(setting_values(deformer_options(context).settings))


class FACEWRIGHT_PG_deformer_options(PropertyGroup):
    markers: EnumProperty(
        name="Markers",
        items=(
            (
                "AUTO",
                "Automatic",
                "Keep the deformer's markers if they still apply. Otherwise use the take's, or "
                "with no take, default ones",
            ),
            ("TAKE", "From the Take", "Find the take's markers on the scans afresh"),
            ("DEFAULT", "Default", "Spread new markers over the skin that moves"),
        ),
        options=set(),
    )
    marker_count: IntProperty(
        name="Count",
        description="How many default markers to place",
        default=150,
        min=LEAST_MARKERS,
        max=1000,
        options=set(),
    )
    sliders: BoolProperty(
        name="Sliders Too",
        description="Have the Train button also give the sliders the scans' detail, as pose "
        "correctives, so that solves and drags show it",
        default=True,
        options=set(),
    )
    settings: pointer_to(_SETTINGS[-1])


class FACEWRIGHT_PG_scan_error(PropertyGroup):
    error: FloatProperty()  # millimeters
    laplacian_error: FloatProperty()


class FACEWRIGHT_PG_scan_errors(PropertyGroup):
    rows: CollectionProperty(type=FACEWRIGHT_PG_scan_error)  # a list widget needs a collection
    index: IntProperty(
        name="Scan", description="The error on this scan when it is left out of training"
    )


GROUPS = (
    *_SETTINGS,
    FACEWRIGHT_PG_deformer_options,
    FACEWRIGHT_PG_scan_error,
    FACEWRIGHT_PG_scan_errors,
)
