"""From a head with scans or shape keys to one that wrinkles when rendered."""

from collections.abc import Sequence
from contextlib import ExitStack

from bpy.types import Object

from ...core.errors import FacewrightError
from ...core.progress import Steps, portion
from . import wrinkle_record as records
from .wrinkle_baking import bake_wrinkles_steps
from .wrinkle_masks import add_masks, remove_wrinkles
from .wrinkle_material import wire_materials, wired
from .wrinkle_surface import add_uv_map, smooth_if_flat


def add_wrinkles_steps(
    head: Object, size: int = 2048, dense: Sequence[Object] = ()
) -> Steps[tuple[str, list[str]]]:
    """Add what the head lacks, and bake its maps. Return a summary and warnings."""
    records.check_editable(head)
    notes = []
    with ExitStack() as undo:  # the bake needs these first, and may fail or be canceled
        if not records.masks_modifier(head):
            add_masks(head)
            undo.callback(remove_wrinkles, head)
        if not len(layers := head.data.uv_layers):
            name = add_uv_map(head)
            undo.callback(lambda: layers.remove(layers[name]))
            notes.append("It had no UVs, so it was unwrapped.")
        summary, warnings = yield from portion(bake_wrinkles_steps(head, size, dense), 0.2, 1)
        undo.pop_all()
    try:
        warnings += [] if wired(head) else wire_materials(head)
    except FacewrightError as error:  # the maps can still be exported, or wired by hand
        warnings.append(str(error))
    if smooth_if_flat(head):
        notes.append("It is now shaded smooth.")
    return " ".join([f"'{head.name}' wrinkles when rendered.", *notes, f"{summary}."]), warnings
