"""A take's eyes: gaze curves, blinks, and the lids as markers."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Bools, Floats
from ...errors import FacewrightError
from ...markers.take import MarkerTake
from ...rig.curves import ControlCurves
from ...rig.gaze import GAZE_CHANNELS
from ...signals import interpolated, runs
from ..camera import Camera

LID_NAMES = tuple(
    f"{side}{lid}Lid{place}"
    for side in ("Left", "Right")
    for lid in ("Upper", "Lower")
    for place in ("Outer", "Mid", "Inner")
)
LEAST_SUPPORT = 6.0  # edges on an iris's rim, for each camera
_SHUT, _AJAR = 0.3, 0.6  # of the usual gap between the lids
_LEAST_GAP = 0.002
_SAME_FACE = 0.012  # meters from a take's markers to the nearest landmarks


@dataclass(frozen=True, eq=False)
class EyeTrack:
    """Pairs are the actor's left eye, then the right."""

    lids: MarkerTake  # LID_NAMES, in the cameras' world
    gaze: Floats  # (F, 2, 2): radians in the head, to its left and upward
    seen: Bools  # (F, 2): elsewhere the gaze is the other eye's, or bridges the gap

    @property
    def curves(self) -> ControlCurves:
        """The gaze in degrees, which `SolveInputs.supplied` takes through `gaze_onto_rig`."""
        degrees = np.degrees(self.gaze).reshape(-1, 4)
        return ControlCurves(GAZE_CHANNELS, self.lids.times, degrees, self.lids.start_timecode)

    @property
    def blinks(self) -> list[tuple[float, float]]:
        """The start and end, in seconds, of each time that an eye shuts."""
        shares = np.fmin(np.fmin(*_openness(self.lids).T), 1)
        return [
            (run.start / self.lids.rate, run.stop / self.lids.rate)
            for run in runs(shares < _AJAR)
            if shares[run].min() < _SHUT
        ]

    def summary(self) -> str:
        count = len(self.blinks)
        return (
            f"Tracked the eyes in {self.lids.frame_count} frames: gaze seen in "
            f"{self.seen.any(axis=1).mean():.0%}, {count} blink{'s' * (count != 1)}"
        )


def lid_gaps(lids: Floats) -> Floats:
    """Return the distance between the middles of an eye's lids (..., 6, 3)."""
    return np.asarray(np.linalg.norm(lids[..., 1, :] - lids[..., 4, :], axis=-1))


def _openness(lids: MarkerTake) -> Floats:
    """Return each eye's gap (F, 2) as a share of its usual one; NaN where it is unseen."""
    gaps = lid_gaps(lids.positions.reshape(-1, 2, 6, 3))
    usual = [np.nanquantile(gap, 0.75) if np.isfinite(gap).any() else 0 for gap in gaps.T]
    return np.asarray(gaps / np.maximum(usual, _LEAST_GAP))


def is_seen(lids: Floats, support: Floats) -> Bools:
    """Return whether an iris was really there: lashes and creases have edges too."""
    return np.asarray((support >= LEAST_SUPPORT) & (lid_gaps(lids) > _LEAST_GAP))


def eye_track(lids: MarkerTake, gaze: Floats, seen: Bools, ahead: int | None = None) -> EyeTrack:
    """Return the track with its gaze zeroed and its gaps bridged.

    An iris points a few degrees aside of where its owner looks. In the frame `ahead` both look
    straight ahead; without one, the eyes are taken to be parallel most of the time.
    """
    seen = seen & (_openness(lids) > _SHUT)
    if not seen.any():
        raise FacewrightError(
            f"No iris was found in '{lids.name}'. The eyes must be open, in focus and at least "
            "40 pixels wide."
        )
    gaze, frames = gaze.copy(), np.arange(len(gaze))
    if (both := seen.all(axis=1)).any():
        gaze -= np.outer([0.5, -0.5], np.median(gaze[both, 0] - gaze[both, 1], axis=0))
    gaze = np.where(seen[..., None], gaze, gaze[:, ::-1])
    known = seen.any(axis=1)
    if ahead is not None:
        if not known[ahead]:
            raise FacewrightError(
                f"No iris is seen in frame {ahead} of '{lids.name}'. Choose another frame in "
                "which the actor looks straight ahead."
            )
        gaze -= gaze[ahead].copy()
    return EyeTrack(lids, interpolated(frames, frames[known], gaze[known]), seen)


def check_same_frames(take: MarkerTake, frame_count: int, rate: float, footage: str) -> None:
    if take.frame_count != frame_count or abs(take.rate / rate - 1) > 1e-3:
        raise FacewrightError(
            f"'{take.name}' has {take.frame_count} frames at {take.rate:g} a second, and "
            f"'{footage}' has {frame_count} at {rate:g}. Give the take of this footage."
        )


def distance_ratio(take: MarkerTake, frame: int, face: Floats, cameras: list[Camera]) -> float:
    """Return how much farther from the camera a take has the face whose landmarks are `face`.

    One camera only guesses the distance. A take that is not on this face at all is refused.
    """
    known = np.isfinite(take.positions[..., 0])
    shown = np.flatnonzero(known.sum(axis=1) >= 0.5 * known.sum(axis=1).max())
    nearest = shown[np.abs(shown - frame).argmin()]
    markers, center = take.positions[nearest, known[nearest]], cameras[0].center
    ratio = 1.0
    if len(cameras) == 1 and len(markers):
        reaches = [np.linalg.norm(points - center, axis=1) for points in (markers, face)]
        alike = ((markers - center) @ ((face - center) / reaches[1][:, None]).T).argmax(axis=1)
        ratio = float(np.median(reaches[0] / reaches[1][alike]))
    apart = np.linalg.norm(markers[:, None] - center - ratio * (face - center), axis=2).min(axis=1)
    if not (len(markers) and np.median(apart) < _SAME_FACE * ratio):
        raise FacewrightError(
            f"The markers of '{take.name}' are not on the face that the cameras see. Give the "
            "take as it was tracked from this footage, with the same camera file."
        )
    return ratio


def with_lids(take: MarkerTake, lids: MarkerTake) -> MarkerTake:
    """Return the take with the lids that were seen as more markers, in place of earlier ones."""
    take = take.with_markers(np.flatnonzero(~np.isin(take.names, LID_NAMES)))
    lids = lids.with_markers(np.flatnonzero(np.isfinite(lids.positions[..., 0]).any(axis=0)))
    return replace(
        take,
        names=take.names + lids.names,
        positions=np.hstack([take.positions, lids.positions]),
        status=np.hstack([take.status, lids.status]),
    )
