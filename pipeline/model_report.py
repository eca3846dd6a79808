"""What `train` and `info` say about a model."""

import numpy as np

from ..core.deform.layout import skin_gap
from ..core.deform.model import Model
from ..core.deform.quality import leave_one_out
from .report import Report


def describe_model(name: str, model: Model) -> Report:
    """Return the model's sizes and its leave-one-out table, in millimeters."""
    deformer, quality = model.deformer, leave_one_out(model.deformer)
    vertices = len(deformer.neutral.positions)
    columns = 1000 * np.array(
        [quality.per_scan, quality.worst_per_scan, quality.laplacian_per_scan], float
    )
    rows = list(zip(quality.names, *columns.tolist(), strict=True))
    width = max(len(scan) for scan in ("Left out", *quality.names))
    lines = [
        f"{name}: a deformer of {len(rows)} scans, {len(deformer.markers)} markers and "
        f"{vertices} vertices",
        f"{'Left out':{width}}  mean mm  worst mm  Laplacian-only mean mm",
        *(f"{n:{width}}  {mean:7.2f}  {worst:8.2f}  {base:22.2f}" for n, mean, worst, base in rows),
        quality.summary(),
    ]
    if deformer.signal_names:
        lines.append(f"Eye signals: {', '.join(deformer.signal_names)}")
    keys = ("scan", "mean_mm", "worst_mm", "laplacian_only_mean_mm")
    figures = {
        "kind": "model",
        "scans": quality.names,
        "markers": deformer.marker_names,
        "vertices": vertices,
        "signals": deformer.signal_names,
        "unit": model.unit,
        "up": model.up,
        "skin_gap_mm": model.binding and 1000 * skin_gap(model.binding),
        "leave_one_out": [dict(zip(keys, row, strict=True)) for row in rows],
        "leave_one_out_mm": columns[0].mean(),
        "laplacian_only_mm": columns[2].mean(),
    }
    return Report(lines, figures, deformer.warnings)
