"""A spinning ball in the air and on a level surface, simulated for many launches at once.

In the air, a = g - drag |v| v + lift (spin x v). At a bounce the vertical speed is scaled by
`bounce`, and friction trades speed against spin until the contact point stops slipping.
Meters and seconds, Z up.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats, Ints

GRAVITY = 9.81
INERTIA = 2 / 3  # of a hollow ball, over mass times radius squared
NO_SURFACE = -1e6
RANGES = {
    "drag": (0.0, 3.0),
    "lift": (0.0, 2.0),
    "bounce": (0.0, 1.0),
    "friction": (0.0, 2.0),
    "rolling": (0.0, 0.5),
    "contact_height": (-1e5, 1e5),
    "radius": (0.001, 2.0),
}
_STEP = 0.05  # seconds; a smash at 30 m/s is then within 0.1 mm
_SETTLED = 0.1  # m/s; a slower rebound would rise half a millimeter
_STOPPING = 0.05  # m/s; rolling resistance fades below this


@dataclass(frozen=True)
class BallPhysics:
    """What all flights of one ball over one surface share."""

    drag: float = 0.05  # 1/m
    lift: float = 0.008
    bounce: float = 0.75
    friction: float = 0.3
    rolling: float = 0.02  # a rolling ball's deceleration over gravity
    contact_height: float | None = None  # of the center at a bounce; None with no surface
    radius: float = 0.1

    def vector(self) -> Floats:
        """Return the numbers that paths depend on, for spin given as speed at the surface."""
        height = NO_SURFACE if self.contact_height is None else self.contact_height
        lift = self.lift / self.radius
        return np.array([self.drag, lift, self.bounce, self.friction, self.rolling, height])

    @classmethod
    def from_vector(cls, vector: Floats, radius: float) -> "BallPhysics":
        drag, lift, bounce, friction, rolling, height = vector.tolist()
        contact = height if height > NO_SURFACE / 2 else None
        return cls(drag, lift * radius, bounce, friction, rolling, contact, radius)


def simulate_flight(
    physics: BallPhysics, position: Floats, velocity: Floats, spin: Floats, times: Floats
) -> Floats:
    """Return positions (N, 3) at these seconds after a launch. Spin is in radians a second."""
    launch = np.concatenate([position, velocity, np.multiply(spin, physics.radius)])
    lanes, always = np.zeros(len(times), int), np.full(1, np.inf)
    return simulate_many(physics.vector()[None], launch[None], always, lanes, np.asarray(times))


def simulate_many(
    physics: Floats, launches: Floats, solid_until: Floats, lanes: Ints, times: Floats
) -> Floats:
    """Return where the ball of `lanes[i]` is at `times[i]`.

    Each lane has a row of `physics` (L, 6), a launch (L, 9: position, velocity, spin times
    radius), and a time after which it is past the surface's edge. Lanes keep their own clocks,
    so that a step ends exactly at a bounce and paths vary smoothly with every input.
    """
    drag, lift, bounce, friction, rolling, height = np.ascontiguousarray(physics.T)
    position, velocity, spin = np.array(launches.T, float, order="C").reshape(3, 3, -1)
    ends, clock = np.zeros(len(launches)), np.zeros(len(launches))
    np.maximum.at(ends, lanes, times)
    grounded = np.zeros(len(launches), bool)
    starts, cubics = list[Floats](), list[Floats]()
    while not starts or (clock <= ends).any():
        solid = clock < solid_until
        grounded &= solid
        moved, after = _step(velocity, spin * lift, drag, rolling, grounded)
        if grounded.any():
            rubbed, spin = _rub(after, spin, friction * GRAVITY * _STEP * grounded)
            moved, after = moved + (rubbed - after) * _STEP / 2, rubbed
        first, last = velocity * _STEP, after * _STEP
        cubic = np.array([position, first, 3 * moved - 2 * first - last, first + last - 2 * moved])
        starts.append(clock)
        cubics.append(cubic)
        position, velocity, clock = position + moved, after, clock + _STEP
        hit = np.flatnonzero((position[2] < height) & (after[2] < 0) & solid & ~grounded)
        if hit.size:
            share, position[:, hit], landing = _landing(cubic[..., hit], height[hit])
            clock[hit] -= (1 - share) * _STEP
            falling = np.maximum(-landing[2], 0)
            grip = friction[hit] * (1 + bounce[hit]) * falling
            velocity[:, hit], spin[:, hit] = _rub(landing, spin[:, hit], grip)
            rising = bounce[hit] * falling
            grounded[hit] = rising < _SETTLED
            velocity[2, hit] = rising * ~grounded[hit]
    return _sample(np.array(starts), np.array(cubics), lanes, times)


def _step(
    velocity: Floats, turn: Floats, drag: Floats, rolling: Floats, grounded: Bools
) -> tuple[Floats, Floats]:
    """Return the displacement and the new velocity (3, L), by fourth-order Runge-Kutta."""
    rolls = grounded.any()
    resistance = grounded * rolling * GRAVITY * (1 + INERTIA)  # friction passes some to the spin

    def acceleration(v: Floats) -> Floats:
        speed = np.sqrt((v * v).sum(0))
        slowing = drag * speed
        if rolls:
            slowing = slowing + resistance / np.hypot(speed, _STOPPING)
        total = turn[[1, 2, 0]] * v[[2, 0, 1]] - turn[[2, 0, 1]] * v[[1, 2, 0]]
        total -= np.minimum(slowing, 2 / _STEP) * v  # more would be unstable
        total[2] = (total[2] - GRAVITY) * ~grounded
        return total

    a = acceleration(velocity)
    b = acceleration(velocity + _STEP / 2 * a)
    c = acceleration(velocity + _STEP / 2 * b)
    d = acceleration(velocity + _STEP * c)
    moved = _STEP * (velocity + _STEP / 6 * (a + b + c))
    return moved, velocity + _STEP / 6 * (a + 2 * (b + c) + d)


def _landing(cubic: Floats, height: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the share of the step at which the ball comes down, and its position and velocity."""
    above, rise = cubic[0, 2] - height, cubic[1, 2]
    bend = cubic[2, 2] + cubic[3, 2]
    root = np.sqrt(np.maximum(rise**2 - 4 * bend * above, 0))
    falling = 2 * above / np.maximum(root - rise, 1e-12)
    hopping = (rise + root) / np.maximum(-2 * bend, 1e-12)
    share = np.clip(np.where(rise < 0, falling, hopping), 1e-6, 1)
    position = cubic[0] + share * (cubic[1] + share * (cubic[2] + share * cubic[3]))
    position[2] = height
    return share, position, (cubic[1] + share * (2 * cubic[2] + 3 * share * cubic[3])) / _STEP


def _rub(velocity: Floats, spin: Floats, most: Floats) -> tuple[Floats, Floats]:
    """Apply friction's impulse, of at most this much speed, against the contact point's slip."""
    slip = np.array([velocity[0] - spin[1], velocity[1] + spin[0]])
    x, y = -slip * np.minimum(INERTIA / (1 + INERTIA), most / (np.hypot(*slip) + 1e-12))
    return velocity + np.array([x, y, 0 * x]), spin + np.array([y, -x, 0 * x]) / INERTIA


def _sample(starts: Floats, cubics: Floats, lanes: Ints, times: Floats) -> Floats:
    """Evaluate each lane's cubics (K, 4, 3, L), which begin at `starts` (K, L)."""
    span = starts.max() + 2 * _STEP
    order = (starts + span * np.arange(starts.shape[1])).T.ravel()
    index = np.searchsorted(order, times + span * lanes, "right") - 1
    share = ((times - starts.T.ravel()[index]) / _STEP)[:, None]
    a, b, c, d = cubics.transpose(1, 3, 0, 2).reshape(4, -1, 3).take(index, axis=1)
    positions: Floats = a + share * (b + share * (c + share * d))
    return positions
