"""A head's trained deformer, kept in the .blend as the arrays of a model file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from bpy.types import Object

from ...core.deform.model import Model
from ...core.deform.quality import leave_one_out
from ...core.errors import FacewrightError
from ...formats.model_file import model_from_bytes, model_to_arrays
from ...formats.output import whole_file
from .array_blocks import new_block, replace_block
from .deformer_storage_info import VERSION, deformer_block, neutral_token
from .scans import scans_token

_decoded: dict[str, Model] = {}  # the last one; a block is never edited, so undo cannot stale it


def store_deformer(head: Object, model: Model, *, of_its_scans: bool = True) -> None:
    """Keep the model on the head, in place of any other, with its leave-one-out errors."""
    deformer_block(head)  # refuses to replace a newer version's
    deformer = model.deformer
    errors = leave_one_out(deformer)
    block = new_block(model_to_arrays(model))
    block["version"] = VERSION
    block["info"] = {
        "scans_token": scans_token(head) if of_its_scans else "?",
        "neutral_token": neutral_token(head),
        "settings": asdict(deformer.settings),
        "markers": len(deformer.markers),
        "take": model.binding.neutral_take if model.binding else "",
        "scans": list(deformer.example_names),
        "errors": errors.per_scan.tolist(),
        "laplacian_errors": errors.laplacian_per_scan.tolist(),
        "warnings": list(deformer.warnings),
    }
    replace_block(head, "deformer", block)
    _decoded.clear()
    _decoded[block["token"]] = model


def load_deformer(head: Object) -> Model:
    """Return the head's model, or refuse a head that has none."""
    block = need_block(head)
    if block["token"] not in _decoded:
        model = model_from_bytes(block["npz"], f"the deformer of {head.name}")
        _decoded.clear()
        _decoded[block["token"]] = model
    return _decoded[block["token"]]


def need_block(head: Object) -> Any:
    if (block := deformer_block(head)) is None:
        raise FacewrightError(f"'{head.name}' has no deformer. Train one first.")
    return block


def export_model(head: Object, path: Path) -> None:
    with whole_file(path) as temporary:
        temporary.write_bytes(need_block(head)["npz"])
