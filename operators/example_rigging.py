"""Rig a head from a template and its scans."""

import json

import numpy as np
from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.progress import Progress, Steps
from ..core.rig.poses import AT_REST
from ..core.settings import did_you_mean
from ..core.transfer.example_rigging_settings import ExampleSettings
from ..core.transfer.settings import TransferSettings
from ..facial_addon.properties import options_of
from ..facial_addon.scene.controls import face_channels
from ..facial_addon.scene.example_guesses import store_guess, stored_guesses
from ..facial_addon.scene.face_parts import control_keys, keyed_parts
from ..facial_addon.scene.scans import scan_names
from ..facial_addon.scene.transfer_target import head_parts, read_target
from ..facial_addon.settings_properties import setting_values
from ..facial_addon.transfer_properties import chosen_source, transfer_options
from ..formats.json_fields import within
from .base import FacewrightOperator, LongOperator
from .scans import need_scans


def _present_sliders(context: Context) -> dict[str, float]:
    """Return the pose of the template or, if that is at rest, of the head."""
    for face in filter(None, (chosen_source(context), need_scans(context))):
        values = {name: key.value for name, key in control_keys(keyed_parts(face)).items()}
        values |= {each.name: each.to_control(each.address.get()) for each in face_channels(face)}
        if posed := {name: value for name, value in values.items() if abs(value) > AT_REST}:
            return posed
    raise FacewrightError(
        "No slider is set. Pose the rig in From, or the head itself, roughly like the scan."
    )


def _parsed(text: str) -> dict[str, float]:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, dict) or not all(within(v, -10, 10) for v in values.values()):
        raise FacewrightError('The values must be JSON like {"jawOpen": 0.5}, from -10 to 10.')
    return values


class FACEWRIGHT_OT_guess_example(FacewrightOperator):
    """Keep the present sliders, of the template or else the head, as this scan's rough guess"""

    bl_idname = "facewright.guess_example"
    bl_label = "Guess from Sliders"
    needs = (need_scans,)

    name: StringProperty(name="Scan", options={"SKIP_SAVE"})
    values: StringProperty(description="JSON, in place of the sliders", options={"SKIP_SAVE"})
    clear: BoolProperty(description="Forget the guess", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, properties: object) -> str:
        return "Forget this scan's guess" if getattr(properties, "clear", False) else ""

    def run(self, context: Context) -> str:
        head = need_scans(context)
        if self.name not in (names := scan_names(head)):
            hint = did_you_mean(self.name, names)
            raise FacewrightError(f"'{head.name}' has no scan '{self.name}'.{hint}")
        if self.clear:
            store_guess(head, self.name, {})
            return f"The sliders of '{self.name}' will be guessed"
        values = _parsed(self.values) if self.values else _present_sliders(context)
        store_guess(head, self.name, values)
        return f"Kept {len(values)} sliders for '{self.name}'"


class FACEWRIGHT_OT_rig_from_examples(LongOperator):
    """Give the head the template's shapes, fitted so that they reproduce its scans"""

    bl_idname = "facewright.rig_from_examples"
    bl_label = "Rig from Examples"
    needs = (need_scans,)

    guess_error: FloatProperty(
        name="Guess Error",
        description="How far off the guesses usually are. At 0 they are used as they are",
        default=ExampleSettings().guess_error,
        min=0,
        max=1,
    )

    def steps(self, context: Context) -> Steps[str]:
        yield Progress(0.0, "Reading the heads")
        from ..facial_addon.scene.example_rigging import fit_to_scans_steps
        from ..facial_addon.scene.transfer import Job, Source
        from ..sample_scenes.head import sample_rig

        head, options = need_scans(context), transfer_options(context)
        template = chosen_source(context)
        source = Source.read(template) if template else Source(sample_rig())
        job = Job(
            source,
            read_target(head_parts(head, source.parts)),
            options.method,
            options.match,
            TransferSettings.from_mapping(setting_values(options.settings)),
            options.symmetric,
        )
        settings = ExampleSettings(guess_error=self.guess_error)
        result = yield from fit_to_scans_steps(job, settings, options.overwrite)
        self.warn(result.warnings)
        options.last_target = options_of(context).face = head
        controls, guessed = result.rig.control_names, stored_guesses(head)
        for name, values in zip(scan_names(head), result.values, strict=True):
            found = ", ".join(f"{controls[i]} {values[i]:.2f}" for i in np.flatnonzero(values))
            self.report({"INFO"}, f"{name}{'' if name in guessed else ' (guessed)'}: {found}")
        return result.summary()


CLASSES = (FACEWRIGHT_OT_guess_example, FACEWRIGHT_OT_rig_from_examples)
