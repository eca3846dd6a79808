"""What is known about the markers' places apart from the take: names, the user, an old binding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...errors import FacewrightError
from ...geometry.rigid import Similarity, fit_similarity
from ...markers.labels import LabelHints, read_labels
from ..binding import BindingGuide, Role
from ..settings import BindSettings

_REPAINT_LEEWAY = 3.0  # millimeters that a repainted dot usually moves
_PLACED_LEEWAY = 0.3
_RELABELED = 12.0  # millimeters: beyond this the old names belong to other dots


@dataclass(frozen=True, eq=False)
class Clues:
    hints: LabelHints
    places: Floats  # (M, 3), NaN where nothing is known
    placed: Bools  # (M,): by the user, and so not to be moved
    roles: Ints  # (M,): FACE unless something says otherwise
    confidences: Floats

    def __getitem__(self, markers: Bools) -> "Clues":
        return Clues(
            self.hints[markers],
            self.places[markers],
            self.placed[markers],
            self.roles[markers],
            self.confidences[markers],
        )

    @property
    def known(self) -> Bools:
        return np.isfinite(self.places[:, 0])

    @property
    def leeway(self) -> Floats:
        return np.where(self.placed, _PLACED_LEEWAY, _REPAINT_LEEWAY)


def gather_clues(
    names: Sequence[str],
    neutral: Floats,
    settings: BindSettings,
    guide: BindingGuide,
    to_face: Similarity,
) -> Clues:
    """Return the clues for markers that rest at `neutral` (M, 3); `to_face` is the rig's frame."""
    hints = read_labels(names if settings.use_labels else [""] * len(names))
    places, placed = np.full((len(names), 3), np.nan), np.zeros(len(names), bool)
    roles = np.where(hints.headgear, Role.HEAD, Role.FACE).astype(np.uint8)
    confidences = np.ones(len(names))

    if previous := guide.previous:
        bound = {
            name
            for name, at in zip(previous.names, previous.neutral, strict=True)
            if np.isfinite(at[0])
        }
        shared = [index for index, name in enumerate(names) if name in bound]
        old = [previous.names.index(names[index]) for index in shared]
        if len(shared) >= 4 and _same_dots(neutral[shared], to_face.apply(previous.neutral[old])):
            anchors = to_face.apply(previous.anchors[old])
            places[shared] = np.where(previous.on_face[old, None], anchors, np.nan)
            placed[shared] = previous.placed[old] & previous.on_face[old]
            roles[shared], confidences[shared] = previous.roles[old], previous.confidences[old]

    for name, position in guide.landmarks.items():
        if name not in names:
            raise FacewrightError(
                f"The landmark '{name}' is hardly ever seen on the head. Choose another."
            )
        marker = names.index(name)
        places[marker], placed[marker] = to_face.apply(np.asarray(position, float)), True
        roles[marker] = Role.FACE
    roles[[name in settings.excluded for name in names]] = Role.EXCLUDED
    return Clues(hints, places, placed, roles, confidences)


def _same_dots(neutral: Floats, previous: Floats) -> bool:
    misses = np.linalg.norm(fit_similarity(neutral, previous).apply(neutral) - previous, axis=1)
    return bool(np.median(misses) < _RELABELED)
