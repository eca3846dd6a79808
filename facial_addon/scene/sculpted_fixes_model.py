"""A deformer with scans that are reached at a pose other than their own marker points'.

A sculpt may move the skin under a marker, and must still appear where the bones were.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Floats
from ...core.deform.eye_signals import Signals, find_eyeballs, measure_eyes
from ...core.deform.model import Deformer
from ...core.deform.region_inputs import Layout, fit_spaces
from ...core.geometry.laplacian import surface_graph


def refit_to_poses(deformer: Deformer, offsets: Floats, signals: Floats) -> Deformer:
    """Return the deformer with its scans at these offsets (E, M, 3) and signals (E, N)."""
    fixed = replace(deformer, marker_offsets=offsets)
    scans, rest, graph = fixed.scans, fixed.rest_markers, fixed.graph
    measured = Signals(fixed.signal_names, signals)
    if measured.names:
        pieces = surface_graph(scans.neutral).pieces
        on_skin = np.isin(pieces, pieces[fixed.markers.triangles])
        eyeballs = find_eyeballs(scans.neutral.positions.astype(np.float64), pieces, rest)
        eyes = measure_eyes(scans, eyeballs, on_skin, rest, graph.outward(rest))
        measured = replace(eyes, values=signals) if eyes.names == measured.names else measured
    layout = Layout(
        scans, rest, fixed.example_markers - rest, graph, fixed.region_centers,
        fixed.vertex_regions, fixed.parts, fixed.corrections,
    )  # fmt: skip
    space, signal_space, warnings = fit_spaces(layout, measured, fixed.settings)
    return replace(fixed, space=space, signal_space=signal_space, warnings=warnings)
