"""Visemes from a solved take and the timings of what is said in it.

Blending is linear in the poses, so they are the least-squares fit of the blend to the take. A mean
of each viseme's frames would be blurred by its neighbors, and blurred again when played.
"""

import numpy as np
from scipy.optimize import lsq_linear

from ..errors import FacewrightError
from ..rig.curves import ControlCurves
from ..rig.face_rig import FaceRig
from ..rig.name_matching import listed
from .coarticulation import coarticulate
from .contact import Contact
from .mouth import find_mouth
from .settings import RATE
from .timings import Timings
from .visemes import BITTEN, CLOSED, NAMES, REST, VisemeSet, to_segments
from .visemes_default import default_visemes

_PRIOR = 1.0  # the default pose counts as this many rows
_MARGIN = 0.4  # seconds of silence around speech that count; farther off, the actor is acting
_FEWEST_PHONES = 5
_FAINT = 0.01


def learn_visemes(rig: FaceRig, curves: ControlCurves, timings: Timings) -> VisemeSet:
    """Return the poses that best repeat the take's mouth. Both are timed from the audio's zero.

    A viseme that is never said keeps its default. Smiles and frowns are mood, and are left out.
    """
    mouth, segments, names = find_mouth(rig), to_segments(timings), rig.control_names
    learned = mouth.owned & ~mouth.moods & np.isin(names, curves.names)
    if not learned.any():
        raise FacewrightError(
            f"The curves ({listed(curves.names, 3)}) have no control of the mouth of "
            f"'{rig.name}'. Solve the take onto this rig first."
        )
    first, last = curves.times[[0, -1]] if len(curves.times) else (np.inf, -np.inf)
    said = (
        (segments.visemes != REST)
        & (segments.middles >= max(first, 0))
        & (segments.middles <= last)
    )
    if said.sum() < _FEWEST_PHONES:
        raise FacewrightError(
            f"Only {said.sum()} phones fall within the take, and learning needs at least "
            f"{_FEWEST_PHONES}. Give the timings of this take's own sound, from its first frame."
        )
    times = np.arange(int(min(last, segments.starts[-1] + _MARGIN) * RATE) + 1) / RATE
    own = np.searchsorted(segments.starts, times, "right") - 1
    inside = np.minimum(times - segments.starts[own], segments.ends[own] - times)
    rows = (times >= first) & ((segments.visemes[own] != REST) | (inside < _MARGIN))
    shown = curves.resampled(names, times[rows]).astype(float)
    if not np.isfinite(shown).all():
        raise FacewrightError("The curves have gaps. Fill them, or learn from another take.")
    if np.ptp(shown[:, learned], axis=0).max() < _FAINT:
        raise FacewrightError("The mouth does not move while the take speaks. Solve it first.")

    # Blending the visemes' own indicators gives each one's share of every row.
    each = np.eye(len(NAMES))
    amounts = segments.amounts[:, None]
    indicators = amounts * each[segments.visemes] + (1 - amounts) * each[REST]
    contacts = [Contact(segments, viseme, len(times)) for viseme in (BITTEN, CLOSED)]
    poses = default_visemes(rig).values(names)
    for articulator in np.unique(mouth.articulators[learned]):
        shares = coarticulate(segments, indicators, np.full(len(NAMES), articulator), times)
        for contact in contacts:
            contact.approach(shares, each[contact.viseme], articulator)
        basis, triangle = np.linalg.qr(np.vstack([shares[rows], np.sqrt(_PRIOR) * each]))
        for control in np.flatnonzero(learned & (mouth.articulators == articulator)):
            wanted = basis.T @ np.r_[shown[:, control], np.sqrt(_PRIOR) * poses[:, control]]
            limits = mouth.lower[control], mouth.upper[control] + 1e-9
            poses[:, control] = lsq_linear(triangle, wanted, limits, "bvls").x
    return VisemeSet.from_values(names, mouth.tidy(poses * (np.abs(poses) > _FAINT)))
