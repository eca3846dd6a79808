"""Leave-one-out error as a color attribute of the head, so that it follows the animation."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...core.deform.model import Deformer
from ...core.deform.quality import leave_one_out
from ...core.errors import FacewrightError
from ...core.settings import did_you_mean
from .editable import check_local
from .heat_map_legend import COLORS, RECORD, shown_heat_map
from .record import stored_record
from .viewports import solid_shadings

_ATTRIBUTE = "deformer_error"
_TOPS = np.outer(10.0 ** np.arange(-5, 4), [1, 2, 4, 6]).ravel()  # meters; each quarters neatly


def show_heat_map(head: Any, deformer: Deformer, scan: str = "", top: float = 0.0) -> float:
    """Color the head by one scan's error or the mean of all, and return the top of the scale."""
    names = deformer.example_names
    if scan and scan not in names:
        raise FacewrightError(f"The deformer has no scan '{scan}'.{did_you_mean(scan, names)}")
    _check_paintable(head)
    if len(head.data.vertices) != len(deformer.neutral.positions):
        raise FacewrightError(f"The vertices of '{head.name}' have changed. Train it again.")
    found = leave_one_out(deformer)
    errors = found.errors[names.index(scan)] if scan else found.per_vertex
    chosen = top
    if not top:
        most = np.quantile(errors[found.moving], 0.99)
        top = float(_TOPS[min(int(np.searchsorted(_TOPS, most)), len(_TOPS) - 1)])
    stops = np.linspace(0, top, len(COLORS))
    colors = np.ones((len(errors), 4), np.float32)
    for channel, values in enumerate(zip(*COLORS, strict=True)):
        colors[:, channel] = np.interp(errors, stops, values)

    layers = head.data.color_attributes
    if shown_heat_map(head) is None:
        stored_record(head)[RECORD] = {
            "active_before": layers.active_color_name,
            "shading_before": {key: each.color_type for key, each in solid_shadings()},
        }
    shown = stored_record(head)[RECORD]
    layer = layers.get(shown.get("attribute", "")) or layers.new(_ATTRIBUTE, "BYTE_COLOR", "POINT")
    layer.data.foreach_set("color_srgb", colors.ravel())
    shown.update({"attribute": layer.name, "scan": scan, "top": top, "chosen_top": chosen})
    layers.active_color = layer
    head.data.update()
    for _, shading in solid_shadings():
        shading.color_type = "VERTEX"
    return top


def remove_heat_map(head: Any) -> None:
    if (shown := shown_heat_map(head)) is None:
        raise FacewrightError(f"'{head.name}' shows no heat map.")
    _check_paintable(head)
    layers = head.data.color_attributes
    if layer := layers.get(shown["attribute"]):
        layers.remove(layer)
    if before := layers.get(shown["active_before"]):
        layers.active_color = before
    for key, shading in solid_shadings():
        if shading.color_type == "VERTEX":
            shading.color_type = shown["shading_before"].get(key, "MATERIAL")
    del stored_record(head)[RECORD]


def refresh_heat_map(head: Object, deformer: Deformer) -> None:
    """Follow a new deformer."""
    if shown := shown_heat_map(head):
        scan = shown["scan"] if shown["scan"] in deformer.example_names else ""
        show_heat_map(head, deformer, scan, shown["chosen_top"])


def _check_paintable(head: Any) -> None:
    check_local(head, "Show its heat map in its own file.", data_only=True)
