"""What an armature keeps about transitions: its model. Its last test is kept as a face's is."""

from typing import Any

from bpy.types import Object

from ...core.motion.body.model import BodyModel
from ...core.motion.body.stored import MARK, VERSION, model_arrays, model_from
from ...formats.reading import check_version
from ..body_properties import MODEL_KEY
from .array_blocks import decoded, new_block, replace_block
from .record import stored_record


def store_model(armature: Object, model: BodyModel) -> None:
    stored_record(armature)  # refuses a newer file before a block is made
    block = new_block(model_arrays(model))
    block["summary"] = model.summary()
    replace_block(armature, MODEL_KEY, block)


def load_model(armature: Object) -> BodyModel | None:
    def decode(arrays: dict[str, Any]) -> BodyModel:
        check_version(armature.name, arrays[MARK].item(), VERSION)
        return model_from(arrays)

    block = stored_record(armature, create=False).get(MODEL_KEY)
    return decoded(block, decode) if block else None
