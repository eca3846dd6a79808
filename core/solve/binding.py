"""Where each marker of an actor sits on a face."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import FacewrightError
from ..geometry.surface_points import SurfacePoints
from ..markers.take import MarkerTake
from ..settings import did_you_mean

LOW_CONFIDENCE = 0.5


class Role(IntEnum):
    """What a marker is used for."""

    FACE = 0  # drives the controls
    HEAD = 1  # off the skin, as on a headband: only tracks the head
    EXCLUDED = 2


@dataclass(frozen=True, eq=False)
class MarkerBinding:
    """One actor's marker set on one rig. It serves every take with the same dots."""

    names: tuple[str, ...]
    roles: Ints  # (M,), uint8 `Role` values
    points: SurfacePoints  # each marker's place; the nearest skin for a head marker
    anchors: Floats  # (M, 3): `points` on the neutral, to follow a rig that is moved or scaled
    neutral: Floats  # (M, 3): the actor's markers at rest, in the rig's space; NaN if never seen
    scale: float  # rig meters per take meter
    confidences: Floats  # (M,) from 0 to 1: each marker's say in stabilizing and solving
    placed: Bools  # (M,): the user chose the place, so a refit keeps it
    fit_confidence: float  # from 0 to 1; below LOW_CONFIDENCE the user should give landmarks
    neutral_frame: int  # in the take named below
    neutral_take: str
    vertex_count: int  # of the rig

    def index(self, marker: str) -> int:
        """Return the marker's position in `names`."""
        if marker not in self.names:
            raise FacewrightError(
                f"There is no marker '{marker}'.{did_you_mean(marker, self.names)}"
            )
        return self.names.index(marker)

    @property
    def on_face(self) -> Bools:
        return np.asarray(self.roles == Role.FACE)


@dataclass(frozen=True, eq=False)
class BindingGuide:
    """What the user tells the automatic fit. All of it is optional."""

    neutral_take: MarkerTake | None = None  # a separate recording of the actor at rest
    neutral_frame: int | None = None  # counted from 0; in `neutral_take` if there is one
    # Marker name to a position (3,) on the rig's neutral. Three or more fix the orientation.
    landmarks: Mapping[str, Floats] = field(default_factory=dict)
    previous: MarkerBinding | None = None  # refit this binding, as when the dots are repainted

    @property
    def has_neutral(self) -> bool:
        return self.neutral_take is not None or self.neutral_frame is not None
