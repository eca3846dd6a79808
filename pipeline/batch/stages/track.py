"""The track stage: footage to markers. A long clip is tracked in chunks, each a task of its own."""

from dataclasses import replace
from itertools import pairwise

from ....core.progress import finish
from ....core.vision.eyes.track import EyeTrack
from ....formats.footage import open_footage
from ...solve_job import frame_range
from ...track_job import TrackOptions, join_tracked, read_chunk, track_steps, write_chunk
from ..cache_keys import CHUNK, Step, hashed
from ..products import Product
from ..tasks import TakePlan
from .call import Call, Made

_CHUNK_FRAMES = 900
_FILE = "chunk.npz"


def with_chunks(take: TakePlan, step: Step) -> Step:
    """Return the step with its chunks as parts. They are the same for any number of workers."""
    options = step.task.options
    count = min(open_footage(source, options.get("rate")).frame_count for source in take.sources)
    frames = frame_range(options.get("frames"), count, take.name) or range(count)
    chunks = round(len(frames) / options.get("chunk", _CHUNK_FRAMES))
    if chunks < 2 and "frames" not in options:
        return step
    chunks = max(chunks, 1)
    cuts = [frames.start + len(frames) * index // chunks for index in range(chunks + 1)]
    parts = []
    for first, stop in pairwise(cuts):
        task = replace(step.task, stage=CHUNK, options={**options, "frames": [first, stop - 1]})
        parts.append(replace(step, task=task, key=hashed(step.key, first, stop)))
    return replace(step, parts=tuple(parts))


def run(call: Call) -> Made:
    if call.task.stage == CHUNK:
        first, last = call.task.options["frames"]
        steps = track_steps(call.take.sources, _options(call), range(first, last + 1))
        write_chunk(call.folder / _FILE, finish(steps))
        return Made()
    if parts := call.step.parts:
        tracked = join_tracked([read_chunk(call.store.folder(part.key) / _FILE) for part in parts])
    else:
        tracked = finish(track_steps(call.take.sources, _options(call)))
    take = tracked.take
    figures = {**tracked.figures, "frames": take.frame_count, "duration": take.duration}
    summary = f"Tracked {len(take.names)} markers through {take.frame_count} frames"
    gaze = None
    if tracked.method == "eyes":
        gaze = EyeTrack(take, tracked.arrays["gaze"], tracked.arrays["seen"]).curves
    return Made(Product("markers", markers=take, gaze=gaze), summary, figures, tracked.warnings)


def _options(call: Call) -> TrackOptions:
    options = call.task.options
    files = {role: str(paths[0]) for role, paths in call.task.files.items() if paths}
    settings = dict(options.get("settings", {}))
    if "model" in files:
        settings["model"] = files["model"]
    return TrackOptions(
        method=options.get("method", "clip"),
        rate=options.get("rate"),
        face=options.get("face"),
        models=files.get("models"),
        cameras=files.get("cameras"),
        rig=files.get("rig"),
        settings=settings,
    )
