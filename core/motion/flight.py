"""Ball flights: simulate them, fit their physics to recordings, and bridge gaps in a track."""

from .flight_fit import FlightFit, fit_flights
from .flight_gaps import bridge_gaps
from .flight_physics import BallPhysics, simulate_flight
from .position_track import PositionTrack

__all__ = [
    "BallPhysics",
    "FlightFit",
    "PositionTrack",
    "bridge_gaps",
    "fit_flights",
    "simulate_flight",
]
