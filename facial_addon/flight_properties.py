"""The ball's physics, in `scene.facewright_flight`."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import PropertyGroup, Scene

from ..core.motion.flight_physics import RANGES, BallPhysics


def _number(name: str, description: str) -> Any:
    low, high = RANGES[name]
    return FloatProperty(
        name=name.replace("_", " ").title(),
        description=description,
        default=getattr(BallPhysics(), name) or 0.0,
        min=low,
        max=high,
        precision=4,
        step=1,
        options=set(),
    )


class FACEWRIGHT_PG_flight(PropertyGroup):
    summary: StringProperty(description="How the last fit went; empty before the first")
    drag: _number("drag", "Deceleration over speed squared, per meter")
    lift: _number("lift", "Sideways acceleration over spin times speed")
    bounce: _number("bounce", "The share of vertical speed that a bounce keeps")
    friction: _number("friction", "Between the ball and the surface")
    rolling: _number("rolling", "A rolling ball's deceleration over gravity")
    has_surface: BoolProperty(name="Surface", description="The ball can bounce", options=set())
    contact_height: _number("contact_height", "Of the ball's center at a bounce, in meters")
    radius: _number("radius", "Of the ball, in meters")


def fitted_physics(scene: Any) -> BallPhysics | None:
    """Return the physics in the Ball Flight panel, if there has been a fit."""
    group = scene.facewright_flight
    names = [name for name in RANGES if name != "contact_height" or group.has_surface]
    return BallPhysics(**{name: getattr(group, name) for name in names}) if group.summary else None


def store_physics(scene: Any, physics: BallPhysics, summary: str) -> None:
    group = scene.facewright_flight
    group.summary, group.has_surface = summary, physics.contact_height is not None
    for name in RANGES:
        setattr(group, name, getattr(physics, name) or 0.0)


CLASSES = (FACEWRIGHT_PG_flight,)
POINTERS = ((Scene, "facewright_flight", FACEWRIGHT_PG_flight),)
