"""Poses of an actor, paired with poses of any other rig."""

from collections.abc import Mapping
from dataclasses import dataclass, field

MAX_PAIRS = 100


@dataclass(frozen=True)
class Pair:
    """Channel values by name. A channel that is not named is at rest."""

    name: str
    actor: Mapping[str, float]
    creature: Mapping[str, float]


@dataclass(frozen=True)
class CreaturePairs:
    """A channel that `rest` does not name rests at zero."""

    pairs: tuple[Pair, ...] = ()
    rest: Pair = field(default_factory=lambda: Pair("Rest", {}, {}))
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # of the creature
