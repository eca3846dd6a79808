"""Physics fitted on real flights and tried on unseen ones, and a simulated football's recovered."""

import sys
import time
from dataclasses import asdict, replace

import numpy as np

from ..core.arrays import Floats
from ..core.motion.flight import BallPhysics, PositionTrack, bridge_gaps, fit_flights
from ..formats.position_table import position_tables, read_position_table
from .flight_simulation import FOOTBALL, simulated_kicks
from .reference_data import DATA

MOST_RMS, MOST_PHYSICS_ERROR = 0.03, 0.1
GAP = 0.1  # seconds to either side of the bounce


def bridged_errors(track: PositionTrack, physics: BallPhysics) -> Floats:
    """Return the RMS errors of a bridge and of a straight line, across the bounce."""
    hidden = np.abs(track.times - track.times[track.positions[:, 2].argmin()]) < GAP
    hidden[:5] = hidden[-5:] = False
    bridged = bridge_gaps(track.times, np.where(hidden[:, None], np.nan, track.positions), physics)
    line = [np.interp(track.times, track.times[~hidden], a) for a in track.positions[~hidden].T]
    misses = np.array([bridged, np.transpose(line)]) - track.positions
    return np.asarray(np.sqrt((misses[:, hidden] ** 2).sum(axis=2).mean(axis=1)))


def main() -> int:
    tracks = [read_position_table(path) for path in position_tables([DATA / "props" / "flights"])]
    met = True
    for count in (5, 10, 35):
        began = time.process_time()
        physics = fit_flights(tracks[:count]).physics
        seconds = time.process_time() - began
        unseen = fit_flights(tracks[count:], physics)
        worst = max(flight.rms for flight in unseen.flights)
        met &= unseen.rms <= MOST_RMS
        print(
            f"Fitted on {count} in {seconds:.2f} s: the unseen {len(tracks) - count} within "
            f"{unseen.rms * 100:.1f} cm RMS, the worst {worst * 100:.1f} cm"
        )
    print(physics)
    plain = fit_flights(tracks[count:], replace(physics, drag=0, lift=0))
    print(f"The same without drag and lift: {plain.rms * 100:.1f} cm")
    bridges, lines = np.transpose([bridged_errors(track, physics) for track in tracks[count:]])
    met &= bridges.mean() <= MOST_RMS
    print(f"Gaps: bridged {bridges.mean() * 100:.1f} cm, straight {lines.mean() * 100:.1f} cm")

    found = asdict(fit_flights(simulated_kicks(20, 5)[0]).physics)
    for name, true in asdict(FOOTBALL).items():
        met &= abs(found[name] / true - 1) <= MOST_PHYSICS_ERROR
        print(f"Simulated football's {name}: {found[name]:.4f}, truly {true}")
    print("Met." if met else "MISSED.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
