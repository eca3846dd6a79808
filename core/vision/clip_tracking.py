"""Following one face from frame to frame, and keeping the few landmarks that a take needs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from .clip_close_up import framing, is_open
from .clip_landmarks import EYE_ROWS, KEPT, SAMPLE_SIZE
from .clip_subject import Sighting, Subject, faces_in
from .face_detection import search_windows
from .face_landmarks import (
    EYE_CONTOURS,
    INNER_CORNER,
    LOWER_LID,
    OUTER_CORNER,
    UPPER_LID,
    EyeLandmarks,
    FaceLandmarks,
    eye_in,
    eyes_of,
    face_in,
    settled_face,
)
from .face_networks import Crop, FaceModels
from .frame import Frame, Image

_WINDOWS_A_FRAME = 2  # while the face is away, besides the whole picture and its last place
_LARGEST_STEP = 0.04  # of the crop; a face that moved further is framed again in the same frame
_LEAST_INSIDE = 0.85  # of the landmarks; the model invents what lies outside the picture
_EYE_FOLLOWING = 0.5


def follow(models: FaceModels, frames: Iterable[Frame], subject: Subject) -> Iterator[Floats]:
    """Yield each frame's sample (SAMPLE_SIZE, 3) in pixels, NaN where nothing was seen."""
    if subject.eye:
        yield from _follow_eye(models, frames, subject.eye)
        return
    face, last, searches = None, subject.own[0].crop if subject.own else None, 0
    for frame in frames:
        image, had_face = frame.image, face is not None
        face = face and _next_face(models, image, face.crop, subject)
        if face is None:
            windows = search_windows(image.shape[1], image.shape[0])
            if searches and not had_face:  # a part of the whole search in each frame
                turn = np.arange(_WINDOWS_A_FRAME) + _WINDOWS_A_FRAME * searches
                windows = [windows[0], *(windows[each % len(windows)] for each in turn)]
            nearby = [replace(last, size=2.5 * last.size)] if last else []
            face = _search(models, image, [*nearby, *windows], subject)
            searches += 1
        sample = np.full((SAMPLE_SIZE, 3), np.nan, np.float32)
        if face is not None:
            last = face.crop
            if _is_inside(image, face):
                sample[: len(KEPT)] = face.points[KEPT]
                sample[EYE_ROWS, :2] = [_eye_points(eye) for eye in eyes_of(models, image, face)]
                corners = EYE_CONTOURS[:, [OUTER_CORNER, INNER_CORNER]]
                sample[EYE_ROWS, 2] = face.points[corners, 2].mean(axis=1, keepdims=True)
        yield sample


def _next_face(
    models: FaceModels, image: Image, crop: Crop, subject: Subject
) -> FaceLandmarks | None:
    face = face_in(models, image, crop)
    if face is None:
        return None
    now = face.crop
    if np.linalg.norm([now.x - crop.x, now.y - crop.y, now.size - crop.size]) > (
        _LARGEST_STEP * crop.size
    ):
        face = settled_face(models, image, now)
    # Someone may have passed in front, or the film may have cut to them.
    if face and subject.others and subject.unlikeness(Sighting.of(image, face)) == np.inf:
        return None
    return face


def _search(
    models: FaceModels, image: Image, windows: list[Crop], subject: Subject
) -> FaceLandmarks | None:
    for window in windows:
        found = faces_in(models, image, [window])
        ranks = [(subject.unlikeness(seen), -seen.crop.size) for _, seen in found]
        if found and min(ranks)[0] < np.inf:
            return found[ranks.index(min(ranks))][0]
    return None


def _is_inside(image: Image, face: FaceLandmarks) -> bool:
    flat = face.points[:, :2]
    return bool(((flat >= 0) & (flat < image.shape[1::-1])).all(axis=1).mean() > _LEAST_INSIDE)


def _follow_eye(models: FaceModels, frames: Iterable[Frame], crop: Crop) -> Iterator[Floats]:
    """Both eyes get the one eye's points. A shut eye says too little of where it is to move on."""
    first = crop
    for frame in frames:
        eye = eye_in(models, frame.image, crop)
        if is_open(eye):
            now = framing(eye, crop.mirrored)
            x, y = (
                old + _EYE_FOLLOWING * (new - old)
                for old, new in ((crop.x, now.x), (crop.y, now.y))
            )
            crop = replace(first, x=x, y=y)
        sample = np.full((SAMPLE_SIZE, 3), np.nan, np.float32)
        sample[EYE_ROWS, :2], sample[EYE_ROWS, 2] = _eye_points(eye), 0
        if crop.mirrored:  # a left eye: as a right one, its corners change places
            sample[EYE_ROWS[1, :2]] = sample[EYE_ROWS[1, 1::-1]]
        else:
            sample[EYE_ROWS[0, :2]] = sample[EYE_ROWS[0, 1::-1]]
        yield sample


def _eye_points(eye: EyeLandmarks) -> Floats:
    """Return the points (5, 2) of one row of EYE_ROWS."""
    contour = eye.contour
    upper, lower = (contour[lid][2:5].mean(axis=0) for lid in (UPPER_LID, LOWER_LID))
    return np.array([contour[OUTER_CORNER], contour[INNER_CORNER], upper, lower, eye.iris[0]])
