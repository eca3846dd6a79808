"""A few simulated head-camera frames, rendered once and shared."""

from facewright.benchmarks.head_camera import Shoot
from facewright.core.markers.take import MarkerTake

SHOOT = Shoot("sample", "scripted", frames=7, step=17)  # its last frame is a blink


def dots_take():
    return MarkerTake.measured(SHOOT.dot_names, SHOOT.dot_positions, SHOOT.rate)
