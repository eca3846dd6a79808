"""Fit one ball's physics to recorded flights, or only their launches to known physics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..progress import Progress, Steps, finish
from .flight_physics import NO_SURFACE, BallPhysics
from .flight_restarts import FIXED, arc_end, best_friction, relaunch, slips
from .flight_solver import FlightProblem, first_launch
from .flight_survey import Bounce, find_bounces, flight_axes, noise_of, plausible
from .position_track import PositionTrack

MIN_SAMPLES, MAX_SAMPLES, MAX_FLIGHTS, MAX_SECONDS = 6, 200_000, 1_000, 20.0
_RADII = (0.005, 0.2)  # a contact height in this range is the radius of a ball on a floor at 0
_FIRST_ARC = 0.25  # seconds
_POOR = 0.02  # of a path's extent


@dataclass(frozen=True)
class FittedFlight:
    """A flight's launch, at its first measured sample, and the path that follows from it."""

    name: str
    time: float
    position: Floats
    velocity: Floats
    spin: Floats  # radians a second
    positions: Floats  # (N, 3) at the track's times; before the launch, its position
    rms: float  # meters, over all measured samples
    bounces: int


@dataclass(frozen=True)
class FlightFit:
    physics: BallPhysics
    flights: tuple[FittedFlight, ...]
    warnings: tuple[str, ...]

    @property
    def rms(self) -> float:
        return float(np.sqrt(np.mean([flight.rms**2 for flight in self.flights])))

    def summary(self) -> str:
        count = len(self.flights)
        return f"Followed {count} flight{'s' * (count != 1)} within {self.rms * 100:.1f} cm RMS"


def fit_flights(
    tracks: Sequence[PositionTrack], physics: BallPhysics | None = None, radius: float | None = None
) -> FlightFit:
    """Fit each track's launch and spin, and the shared physics unless it is given.

    Tracks are in meters with Z up. The radius sets only the unit of spin and lift.
    """
    return finish(fit_flights_steps(tracks, physics, radius))


def fit_flights_steps(
    tracks: Sequence[PositionTrack], physics: BallPhysics | None = None, radius: float | None = None
) -> Steps[FlightFit]:
    check_flights(tracks)
    starts = [float(track.measured().times[0]) for track in tracks]
    clean = [_cleaned(track, start) for track, start in zip(tracks, starts, strict=True)]
    bounces = [find_bounces(track) for track in clean]
    vector = physics.vector() if physics else first_physics(bounces, clean)
    bounced = vector[5] > NO_SURFACE
    firsts = np.array([found[0].time if found else np.inf for found in bounces])
    launches = [first_launch(t, min(b, _FIRST_ARC)) for t, b in zip(clean, firsts, strict=True)]
    edges = [_edge(t, found, vector[5]) for t, found in zip(clean, bounces, strict=True)]
    problem = FlightProblem(clean, vector, np.array(launches), np.zeros(len(clean)))

    # A wrong bounce spoils all that follows it, so the fit takes in one arc after another.
    free = np.array([True, False, False, False, False, False]) & (physics is None)
    yield Progress(0.0, "Fitting the first arcs")
    lows = np.array([_first_touch(track, vector[5]) for track in clean])
    problem.refine(free, 3, np.minimum(firsts, lows))
    problem.solid_until = np.array(edges)
    free = np.array([True, True, bounced, bounced, bounced, bounced]) & (physics is None)
    # Before the spins are known, too little friction can pass for them.
    held = np.array([False, True, False, True, False, False])
    problem.refine(free & ~held, 6, np.array([arc_end(found, 1) for found in bounces]))
    most = max(map(len, bounces))
    for arcs in (count for count in (1, 2, 4, 8) if count <= most):
        yield Progress(0.1 + 0.6 * arcs / most, "Fitting the bounces")
        horizons = [arc_end(found, arcs) for found in bounces]
        problem.refine(free, 8, np.array(horizons))
    yield Progress(0.7, "Fitting whole flights")
    problem.refine(free, 30)
    for again in range(2 * bool(bounced)):
        yield Progress(0.8, "Trying other spins and frictions")
        if relaunch(problem, bounces):
            problem.refine(free, 15)
        elif again:
            break
        if free[3]:
            problem = best_friction(problem, free)
    yield Progress(0.9, "Fitting each launch")
    problem.refine(FIXED, 6)

    warnings: list[str] = []
    if physics is None:
        physics, warnings = _sized(problem.physics, radius)
        if bounced and not slips(problem):
            warnings.append(
                f"The ball grips at every bounce, so its friction may be far from "
                f"{physics.friction:.2f}. Add a fast, low flight that skids."
            )
    paths = problem.paths([(t.times - s).clip(0) for t, s in zip(tracks, starts, strict=True)])
    flights = []
    for index, (track, path) in enumerate(zip(tracks, paths, strict=True)):
        position, velocity, spin = problem.launches[index].reshape(3, 3)
        rms = float(np.sqrt(np.nanmean(((path - track.positions) ** 2).sum(axis=1))))
        launch = (starts[index], position, velocity, spin / physics.radius)
        flights.append(FittedFlight(track.name, *launch, path, rms, len(bounces[index])))
        extent = np.linalg.norm(np.ptp(clean[index].positions, axis=0))
        if rms > _POOR * extent + 3 * noise_of(clean[index]):
            warnings.append(
                f"'{track.name}' is followed only within {rms * 100:.1f} cm. Check it for false "
                "samples, and cut it where the ball is hit or caught."
            )
    return FlightFit(physics, tuple(flights), tuple(warnings))


def flights_in_meters(
    tables: Sequence[PositionTrack], up: str | None = None, unit: float | None = None
) -> tuple[list[PositionTrack], str, float, list[str]]:
    """Return tracks in meters with Z up, the tables' up axis and unit, and what was assumed."""
    check_flights(tables)
    axis, size = flight_axes(tables, up, unit)
    notes = ["The flights fall along -Y, so Y was taken as up."] * (axis == "y" and not up)
    notes += [f"By how the flights fall, their unit is {size:g} m."] * (size != 1 and not unit)
    return [table.converted(axis, table.unit or size) for table in tables], axis, size, notes


def check_flights(tracks: Sequence[PositionTrack]) -> None:
    samples = sum(len(track.times) for track in tracks)
    if not 0 < len(tracks) <= MAX_FLIGHTS or samples > MAX_SAMPLES:
        raise FacewrightError(
            f"There are {len(tracks):,} flights with {samples:,} samples. Give 1 to "
            f"{MAX_FLIGHTS:,} flights, with at most {MAX_SAMPLES:,} samples in all."
        )
    for track in tracks:
        if (count := len(track.measured().times)) < MIN_SAMPLES:
            raise FacewrightError(
                f"'{track.name}' has {count} measured positions, and a flight needs "
                f"{MIN_SAMPLES}, each with x, y and z. Leave it out."
            )
        if (seconds := np.ptp(track.times)) > MAX_SECONDS:
            raise FacewrightError(
                f"'{track.name}' lasts {seconds:,.0f} s, past the limit of {MAX_SECONDS:g} s. "
                "Keep one flight in each table; name a column of milliseconds 'time (ms)'."
            )


def first_physics(bounces: Sequence[Sequence[Bounce]], tracks: Sequence[PositionTrack]) -> Floats:
    """Return a usual ball's numbers, with the surface and rebound that the bounces show."""
    vector = BallPhysics().vector()
    # A bounce loses speed; a dip that gains it is a hit.
    found = [each for own in bounces for each in own if each.rising < 1.2 * each.falling]
    if found:
        vector[2] = np.clip(np.median([each.rising / each.falling for each in found]), 0.1, 0.97)
        vector[5] = np.median([each.height for each in found])
    elif ends := [end for track in tracks if (end := _resting_height(track)) is not None]:
        vector[[2, 5]] = 0.1, np.median(ends)
    return vector


def _resting_height(track: PositionTrack) -> float | None:
    last = track.positions[track.times > track.times[-1] - 0.3, 2]
    level = np.ptp(last) < 0.02 + 6 * noise_of(track)  # in the air it would vary by 11 cm
    return float(np.median(last)) if level and track.times[-1] > 0.3 and len(last) > 3 else None


def _cleaned(track: PositionTrack, start: float) -> PositionTrack:
    track = track.measured()
    kept = plausible(track)
    kept |= kept.sum() < MIN_SAMPLES
    return PositionTrack(track.name, track.times[kept] - start, track.positions[kept])


def _first_touch(track: PositionTrack, height: float) -> float:
    """Return when the ball first comes down to the surface, even if it does not rebound."""
    heights = track.positions[:, 2]
    low = (heights < height + 0.02) & (np.maximum.accumulate(heights) > height + 0.05)
    return float(track.times[low.argmax()]) if low.any() else np.inf


def _edge(track: PositionTrack, bounces: Sequence[Bounce], height: float) -> float:
    """Return a time from which the ball is past the table's edge, if it ends below the top."""
    heights = track.positions[:, 2]
    if heights[-2:].max() > height - 0.03 - 4 * noise_of(track):
        return np.inf
    above = track.times[heights > height - 0.01]
    last = float(above[-1]) if above.size else 0.0
    if last > 0.2 and np.interp(last - 0.15, track.times, heights) < height + 0.02:
        return last - 0.07  # it rolled off, and took that long to be seen falling
    return (last + bounces[-1].time) / 2 if bounces else 0.0


def _sized(vector: Floats, radius: float | None) -> tuple[BallPhysics, list[str]]:
    warnings = []
    if vector[5] <= NO_SURFACE:
        warnings.append(
            "No flight bounces, so bounce and friction are not measured, and only the product of "
            "lift and spin is. Add a flight with a bounce."
        )
    if radius is None and _RADII[0] <= vector[5] <= _RADII[1]:
        radius = float(vector[5])
    if radius is None:
        radius = BallPhysics().radius
        warnings.append(
            f"No bounce on a surface at height 0 shows the ball's size, so spin and lift are for a "
            f"radius of {radius:g} m. Give the radius; the paths do not depend on it."
        )
    return BallPhysics.from_vector(vector, radius), warnings
