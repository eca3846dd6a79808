"""What a face keeps about transitions: its model, its last test, and the cases to learn from."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.motion.harness.settings import HarnessSettings
from ...core.motion.transitions.model import TransitionModel
from ...core.motion.transitions.settings import RATE
from ...core.motion.transitions.stored import MARK, VERSION, model_arrays, model_from
from ...core.rig.curves import ControlCurves
from ...formats.reading import check_version
from .array_blocks import block_arrays, decoded, new_block, release_block, replace_block
from .record import stored_record

_MODEL, _CASES, _TEST = "transition_model", "transition_cases", "transition_test"


def store_model(face: Object, model: TransitionModel) -> None:
    stored_record(face)  # refuses a newer file before a block is made
    block = new_block(model_arrays(model))
    block["summary"] = model.summary()
    replace_block(face, _MODEL, block)


def model_summary(face: Object) -> str:
    """Return a sentence about the face's model, or nothing. It is cheap enough for draw code."""
    block = stored_record(face, create=False).get(_MODEL)
    return str(block["summary"]) if block else ""


def load_model(face: Object) -> TransitionModel | None:
    def decode(arrays: dict[str, Any]) -> TransitionModel:
        check_version(face.name, arrays[MARK].item(), VERSION)
        return model_from(arrays)

    block = stored_record(face, create=False).get(_MODEL)
    return decoded(block, decode) if block else None


def store_trial(face: Object, settings: HarnessSettings, layout: str, summary: str) -> None:
    stored_record(face)[_TEST] = {
        "settings": asdict(settings),
        "layout": layout,
        "summary": summary,
    }


def trial_summary(face: Object) -> str:
    return str(stored_record(face, create=False).get(_TEST, {}).get("summary", ""))


def tested_settings(face: Object, layout: str) -> HarnessSettings:
    """Return the settings that give the last test's scenarios again."""
    test = stored_record(face)[_TEST]
    if test["layout"] != layout:
        raise FacewrightError("The library has changed since the test. Run it again.")
    return HarnessSettings.from_mapping(test["settings"].to_dict())


def add_cases(face: Object, stretches: Sequence[ControlCurves]) -> None:
    """Keep the frames themselves, so that they outlive changes to the library."""
    kept = {each.values.tobytes(): each for each in [*load_cases(face), *stretches]}
    arrays: dict[str, Any] = {}
    for index, each in enumerate(kept.values()):
        arrays |= {f"names_{index}": np.array(each.names), f"values_{index}": each.values}
    block = new_block(arrays)
    block["count"] = len(kept)
    replace_block(face, _CASES, block)


def case_count(face: Object) -> int:
    block = stored_record(face, create=False).get(_CASES)
    return int(block["count"]) if block else 0


def load_cases(face: Object) -> list[ControlCurves]:
    count = case_count(face)
    arrays = block_arrays(stored_record(face)[_CASES]) if count else {}
    pairs = ((arrays[f"names_{index}"], arrays[f"values_{index}"]) for index in range(count))
    return [
        ControlCurves(tuple(names.tolist()), np.arange(len(values)) / RATE, values)
        for names, values in pairs
    ]


def clear_cases(face: Object) -> None:
    record = stored_record(face)
    if block := record.get(_CASES):
        del record[_CASES]
        release_block(block)
