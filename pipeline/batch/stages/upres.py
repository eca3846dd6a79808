"""The upres stage. It keeps the model's markers; meshes are made from them when they are read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ....core.deform.model import Model
from ....core.deform.upres import mesh_blocks, track_markers_steps
from ....core.deform.upres_signals import signals_from_curves
from ....core.progress import finish
from ....core.solve.mesh_sequence import Frames, MeshSequence
from ....formats.captured import read_capture
from ....formats.model_file import read_model
from ...solve_job import frame_range
from ..products import MODEL, Deformed, Product
from .call import Call, Made


def run(call: Call) -> Made:
    given, arguments = call.input(), call.arguments("upres")
    model, take = model_of(call, call.asset()), given.markers
    assert take
    frames = frame_range(arguments.frames, take.frame_count, take.name)
    tracked = finish(
        track_markers_steps(model, take, frames=frames, neutral_frame=arguments.neutral_frame)
    )
    warnings, signals = (*given.warnings, *tracked.warnings), None
    if arguments.eyes:
        eyes = read_capture(arguments.eyes)
        signals = signals_from_curves(model.deformer, eyes.curves, tracked.times, tracked.positions)
        warnings += eyes.warnings
    reach = 1.0 if arguments.reach is None else arguments.reach
    deformed = Deformed(tracked, signals, reach, arguments.laplacian_only)
    count, vertices = len(tracked.times), len(model.deformer.neutral.positions)
    figures = {"frames": count, "duration": tracked.take.duration, "vertices": vertices}
    product = Product("meshes", tracked.take, head=tracked.head, deformed=deformed)
    return Made(product, f"{count} frames of {vertices} vertices", figures, warnings)


def model_of(call: Call, asset: str | None) -> Model:
    return _read_once(call.store.folder(str(asset)) / MODEL)


@lru_cache(maxsize=1)
def _read_once(path: Path) -> Model:
    return read_model(path)


def mesh_sequence(call: Call, given: Product) -> MeshSequence:
    """Return the meshes that an earlier upres stands for."""
    deformer = model_of(call, call.entry(str(call.input_key())).asset).deformer
    assert given.deformed
    tracked, signals = given.deformed.tracked, given.deformed.signals
    reach, is_plain = given.deformed.reach, given.deformed.laplacian_only

    def read(frames: Sequence[int]) -> Frames:
        rows = list(frames)
        chosen = None if signals is None else signals[rows]
        markers = tracked.positions[rows]
        for block in mesh_blocks(deformer, markers, chosen, reach, laplacian_only=is_plain):
            yield from block

    first = replace(deformer.neutral, positions=next(read([0])))
    return MeshSequence(first, len(tracked.times), tracked.take.rate, read, call.take.name)
