"""The harness, set up for bodies: its measures on the joints, with foot sliding and momentum."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...arrays import Floats, Ints
from ...progress import Progress, Steps
from ..harness.measures import Measure, standard_measures
from ..harness.scenarios import CONTEXT, Attempt, Batch, Recordings, Scenario, draw_scenarios
from ..harness.settings import HarnessSettings
from ..harness.trial import Method, Trial, recorded_stretches, replay, trial_steps
from .bridging import bridge, landing_place, spherical
from .feet import floor_heights, sliding_speed
from .model import BodyModel
from .poses import ROOT, Body, placed_at, seen_from
from .recordings import BodyRecordings, as_strides, from_strides
from .skeleton import BodyMotion

SPHERICAL = "spherical interpolation"
_NEAR_FLOOR = 0.03  # leg lengths
_EXTREME = 99  # percentile of the recordings
_WINDOW = 16  # frames, over which the recordings' sliding sets the limit


def body_trial_steps(
    recordings: BodyRecordings,
    models: Mapping[str, BodyModel],
    settings: HarnessSettings | None = None,
    scenarios: Sequence[Scenario] | None = None,
) -> Steps[Trial]:
    """Try each model, and spherical interpolation unless there are two to compare."""
    scenarios = scenarios or draw_scenarios(recordings, settings or HarnessSettings())
    methods = {name: body_method(recordings, model) for name, model in models.items()}
    if len(methods) < 2:
        methods[SPHERICAL] = body_method(recordings, None)
    yield Progress(0, "Learning what is plausible")
    return (yield from trial_steps(recordings, scenarios, methods, body_measures(recordings)))


def body_method(recordings: BodyRecordings, model: BodyModel | None) -> Method:
    """Return the model's method, or spherical interpolation. A gap's root path is given to both."""

    def attempt(batch: Batch) -> Attempt:
        times = np.arange(batch.steps + 1) / batch.rate
        paths = np.empty_like(batch.recorded)
        for body, rows in _groups(recordings, batch):
            lead, tail, path = batch.lead[rows, -2:], batch.tail[rows, :2], None
            if batch.scenarios[rows[0]].is_gap:
                whole = from_strides(np.hstack([lead[:, :1], batch.recorded[rows], tail[:, 1:]]))
                lead, tail, path = whole[:, :2], whole[:, -2:], whole[:, 1:-1, :ROOT]
            else:
                lead, tail = from_strides(lead), from_strides(tail)
                place = landing_place(lead, tail, times[-1])[:, None]
                tail = placed_at(seen_from(tail, tail[:, :1, :ROOT]), place)
            if model:
                poses = bridge(model, body, lead, tail, times, path, floor=0.0)[0]
            else:
                poses = spherical(lead, tail, times, path)
            paths[rows] = as_strides(np.hstack([lead[:, :1], poses]))[:, 1:]
        return Attempt(paths, np.full(len(paths), model.covers(times[-1])) if model else None)

    return attempt


def replayed(
    recordings: BodyRecordings,
    scenario: Scenario,
    model: BodyModel | None,
    body: Body | None = None,
) -> tuple[BodyMotion, int]:
    """Return the transition between the recorded frames around it, and its first frame."""
    strides, first = replay(recordings, scenario, body_method(recordings, model))
    body = body or recordings.bodies[scenario.start.recording]
    return body.motion(from_strides(strides), recordings.rate), first


def stretches_of(recordings: BodyRecordings, scenario: Scenario) -> list[BodyMotion]:
    """Return what there is to learn from a scenario, as takes."""
    places = (scenario.start, scenario.target)
    return [
        recordings.bodies[place.recording].motion(from_strides(strides), recordings.rate)
        for place, strides in zip(places, recorded_stretches(recordings, scenario), strict=False)
    ]


def body_measures(recordings: BodyRecordings) -> list[Measure]:
    """Return the standard measures of the joints' places, then foot sliding and momentum."""
    rate, like = recordings.rate, recordings.bodies[0]
    takes = [*zip(recordings.bodies, recordings.poses, strict=True)]
    recorded = [body.points(from_strides(strides)) for body, strides in takes]
    shapes = tuple(_shape(body, strides) for body, strides in takes)
    views = _Views(recordings)

    def on_shapes(measure: Measure) -> Measure:
        return replace(measure, of=lambda batch, paths: measure.of(*views.of(batch, paths)[:2]))

    def error(batch: Batch, paths: Floats) -> Floats:
        shaped, own, _ = views.of(batch, paths)
        misses = (own - shaped.recorded)[:, 1:-1].reshape(len(own), -1, 3)
        return np.asarray(100 * np.linalg.norm(misses, axis=-1).mean(axis=1))

    standard = standard_measures(Recordings(recordings.labels, shapes, rate))
    measures = [on_shapes(each) for each in standard if each.name != "Error"]
    meaning = "The joints' mean distance from the recording, in hundredths of a leg (about cm)."
    measures.append(Measure("Error", f"{meaning} Joins have none.", error))

    if len(like.feet):
        floors = np.array([floor_heights(points[:, like.feet]) for points in recorded])
        usual = [
            _sliding(points[first : first + _WINDOW, like.feet], floor, rate)
            for points, floor in zip(recorded, floors, strict=True)
            for first in range(0, len(points), _WINDOW // 2)
        ]

        def sliding(batch: Batch, paths: Floats) -> Floats:
            tracks = views.of(batch, paths)[2][:, CONTEXT - 1 : 1 - CONTEXT, like.feet]
            own = floors[[each.start.recording for each in batch.scenarios], None]
            return _sliding(tracks, own, rate)

        meaning = "The level speed of feet near the floor, in hundredths of a leg a second."
        limit = max(float(np.percentile(usual, _EXTREME)), 1.0)
        measures.append(
            Measure("Sliding", f"{meaning} 1% of recordings pass the limit.", sliding, limit)
        )

    pushes = np.concatenate([_pushes(like, points) for points in recorded])
    hardest = max(float(np.percentile(pushes, _EXTREME)), 1e-6)
    return [
        *measures,
        Measure(
            "Momentum",
            "The sharpest change in the velocity of the center of mass. 1% of recorded frames "
            "pass 1.",
            lambda batch, paths: _pushes(like, views.of(batch, paths)[2]).max(axis=1) / hardest,
            1.0,
        ),
    ]


class _Views:
    """Poses the skeleton once for all the measures of an attempt."""

    def __init__(self, recordings: BodyRecordings) -> None:
        self._recordings = recordings
        self._paths: Floats | None = None

    def of(self, batch: Batch, paths: Floats) -> tuple[Batch, Floats, Floats]:
        """Return the batch and the paths as shapes, and the world points with their context."""
        if paths is not self._paths:
            shapes = partial(self._each, batch, _shape)
            known = np.where(np.isnan(batch.recorded), paths, batch.recorded)
            recorded = shapes(known) + 0 * batch.recorded[..., :1]  # NaN again for the joins
            shaped = replace(
                batch, lead=shapes(batch.lead), tail=shapes(batch.tail), recorded=recorded
            )
            world = self._each(batch, Body.points, from_strides(batch.in_context(paths)))
            self._paths, self._views = paths, (shaped, shapes(paths), world)
        return self._views

    def _each(self, batch: Batch, view: Callable[[Body, Floats], Floats], poses: Floats) -> Floats:
        groups = list(_groups(self._recordings, batch))
        order = np.argsort(np.concatenate([rows for _, rows in groups]))
        return np.concatenate([view(body, poses[rows]) for body, rows in groups])[order]


def _groups(recordings: BodyRecordings, batch: Batch) -> Iterator[tuple[Body, Ints]]:
    """Yield the rows that share a performer, and are all gaps or all joins."""
    keys = [(recordings.bodies[each.start.recording], each.is_gap) for each in batch.scenarios]
    for key in dict.fromkeys(keys):
        yield key[0], np.flatnonzero([each == key for each in keys])


def _shape(body: Body, strides: Floats) -> Floats:
    """Return the points (..., 3P) without the root's travel and heading."""
    poses = strides.copy()
    poses[..., [0, 1, 3]] = 0
    return body.points(poses).reshape(*poses.shape[:-1], -1)


def _sliding(tracks: Floats, floor: Floats, rate: float) -> Floats:
    nearness = np.clip(2 - 2 ** np.clip((tracks[..., 2] - floor) / _NEAR_FLOOR, 0, 1), 0, 1)
    return 100 * np.nan_to_num(sliding_speed(tracks, nearness, rate))


def _pushes(body: Body, points: Floats) -> Floats:
    """Return the accelerations (..., F - 2) of the center of mass of rods along the bones."""
    skeleton = body.skeleton
    ends = np.concatenate([np.maximum(skeleton.parents, 0), skeleton.leaves])
    rest = skeleton.rest_points()
    lengths = np.linalg.norm(rest - rest[ends], axis=1) + 1e-9
    masses = lengths + np.bincount(ends, lengths, len(lengths))
    centers = masses / masses.sum() @ points
    return np.asarray(np.linalg.norm(np.diff(centers, 2, axis=-2), axis=-1))
