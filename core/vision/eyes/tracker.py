"""Lids and gaze in each frame, once frames from all over the take have placed the eyeballs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...geometry.rigid import Similarity
from ...progress import Progress, Steps, portion
from ...rig.face_rig import FaceRig
from ..camera import Camera
from ..clip_close_up import find_lone_eye
from ..dot_removal import painted_look, remove_dots, spare_openings
from ..dots.detection import DotLook
from ..face_landmarks import eye_crop, eye_in, face_in, find_face
from ..face_networks import Crop, FaceModels
from ..frame import Image
from ..triangulation import triangulate
from .eyeballs import (
    IRIS_DEPTH,
    Eyeballs,
    Rays,
    fit_eyeballs,
    fit_gaze,
    onto_sphere,
    sized_eyeballs,
)
from .head import HeadTracker, Sight, landmarks_in_space, skin_in_space
from .likeness import CORNERS, best_likeness
from .picture import EyePicture, examine_eye

# The upper lid's outer, middle and inner point, then the lower's.
_LID_POINTS = [10, 12, 14, 2, 4, 6]
_ONE_CAMERA_FREEDOM = 0.2  # it has only the rim's shape to go by, and real rims are not round
_LID_THICKNESS = 0.0015
_WORKING_EYE = 100  # pixels from corner to corner; larger footage is reduced to this
_SEARCH_SIDE = 1000
_EYE_WIDTH = 0.027

Pictures = list[list[EyePicture | None]]  # by camera, then by eye


@dataclass(frozen=True, eq=False)
class EyeFrame:
    """One frame's measurements. Without a face, `pose` is None and the numbers are NaN."""

    pose: Similarity | None  # from the head to the world
    gaze: Floats  # (2, 2) in the head
    support: Floats  # (2,): how many edges' worth of each iris was seen, for each camera
    lids: Floats  # (2, 6, 3) in the head
    pictures: Pictures


class EyeTracker:
    """Call `calibrate`, then `track` for any frames in any order."""

    head: HeadTracker | None = None  # an eye that fills the picture has none
    eyeballs: Eyeballs
    likeness = ""  # the name of the rig that steadies the head
    first_sample = 0  # the one that the head rests in

    def __init__(
        self, models: FaceModels, cameras: Sequence[Camera], rigs: Sequence[FaceRig], name: str
    ) -> None:
        """Of the `rigs`, the one most like the actor tells how a face moves."""
        self._models, self._rigs, self._name = models, rigs, name
        self.cameras = list(cameras)  # at the working size, once calibrated
        self._given, self._disagreements = list(cameras), 0
        self.looks: list[DotLook | None] = [None] * len(cameras)
        self._crops: list[Crop | None] = [None] * len(cameras)
        self._lone: tuple[Crop, Similarity] | None = None

    def calibrate(self, samples: Iterable[Sequence[Image]], count: int) -> Steps[None]:
        """Learn the head and its eyeballs from `count` frames, each a gray picture per camera."""
        frames: list[tuple[list[Floats], Pictures]] = []
        lone_tries = 3 * (len(self.cameras) == 1)
        for done, images in enumerate(samples):
            yield Progress(0.6 * done / count, "Studying the eyes")
            if not (self.head or self._lone or self._meet_face(images)):
                lone_tries, self.first_sample = lone_tries - 1, done + 1
                if lone_tries < 0 or not self._meet_lone_eye(images[0]):
                    continue
            self._crops = [None] * len(images)  # the samples are far apart
            sights = self.sights(images)
            matches = self.head.match(sights) if self.head else []
            if pose := self._pose(matches):
                frames.append((matches, _without_images(self._pictures(sights, pose))))
        if self._disagreements and not frames:
            raise FacewrightError(
                f"The cameras do not agree on where the face of '{self._name}' is, or make it far "
                "from life size. Give the videos in the calibration's order, and check that the "
                "calibration is this shoot's and its square size in meters."
            )
        if not frames:
            raise FacewrightError(
                f"No frame of '{self._name}' shows a face to every camera, or one open eye close "
                "up. Check the footage."
            )
        if self.head:
            yield from portion(self.head.learn([matches for matches, _ in frames]), 0.6, 0.75)
        posed = [(pose, seen) for matches, seen in frames if (pose := self._pose(matches))]
        rays = [self._rays(pose, seen) for pose, seen in posed]
        start = self._rough_eyeballs(posed)
        if len(self.cameras) == 1:
            start = sized_eyeballs(start, rays)
        fitting = fit_eyeballs(start, rays, 1.0 if len(self.cameras) > 1 else _ONE_CAMERA_FREEDOM)
        self.eyeballs = yield from portion(fitting, 0.75, 1)
        self._crops = [None] * len(self.cameras)

    def sights(self, images: Sequence[Image]) -> list[Sight]:
        """Return the pictures at the working size, each with its face if it shows one."""
        sights = []
        for index, (camera, image) in enumerate(zip(self.cameras, images, strict=True)):
            gray, crop, face = _resized(image, camera.size), self._crops[index], None
            bare = remove_dots(gray, look) if (look := self.looks[index]) else gray
            if self._lone is None:
                face = face_in(self._models, bare, crop) if crop else None
                face = face or find_face(self._models, bare)
                self._crops[index] = face.crop if face else None
            sights.append(Sight(gray, spare_openings(bare, gray, face) if face else bare, face))
        return sights

    def track(self, sights: Sequence[Sight]) -> EyeFrame:
        pose, lids = self._pose(self.head.match(sights) if self.head else []), np.zeros((2, 6, 3))
        if pose is None:
            nothing: Pictures = [[None, None] for _ in sights]
            return EyeFrame(None, np.full((2, 2), np.nan), np.zeros(2), lids * np.nan, nothing)
        pictures = self._pictures(sights, pose)
        gaze, support = fit_gaze(self.eyeballs, self._rays(pose, pictures))
        radius = self.eyeballs.radius + _LID_THICKNESS
        for eye, center in enumerate(self.eyeballs.centers):
            hits = [
                onto_sphere(camera.center, camera.rays(seen.contour[_LID_POINTS]), center, radius)
                for camera, seen in self._views(pose, pictures, eye)
            ]
            lids[eye] = np.mean(hits, axis=0) if hits else np.nan
            support[eye] /= max(len(hits), 1)
        return EyeFrame(pose, gaze, support, lids, pictures)

    def _meet_face(self, images: Sequence[Image]) -> bool:
        """Make this frame the head's reference, if every camera shows one face in it."""
        self.cameras = [_within(camera, _SEARCH_SIDE) for camera in self._given]
        if not all(faces := [sight.face for sight in self._fresh_sights(images)]):
            return False
        self.cameras = [
            _reduced(given, _eye_width(face.points[:, :2]) * given.size[0] / camera.size[0])
            for given, camera, face in zip(self._given, self.cameras, faces, strict=True)
            if face
        ]
        sights = self._fresh_sights(images)
        if len(found := [sight.face for sight in sights if sight.face]) < len(sights):
            return False
        world = landmarks_in_space(self.cameras, found)
        pixels = found[0].points[:, :2]
        miss = np.median(np.linalg.norm(self.cameras[0].project(world) - pixels, axis=1))
        if not (0.4 < _eye_width(world) / _EYE_WIDTH < 2.5 and miss < 0.08 * _eye_width(pixels)):
            self._disagreements += 1
            return False
        lost = ~np.isfinite(world[:, 0])
        world[lost] = world[~lost].mean(axis=0)
        likeness = best_likeness(self._rigs, world, skin_in_space(self.cameras, sights, world))
        self.head = HeadTracker(self.cameras, sights, world, likeness)
        self.likeness = likeness.name
        return True

    def _fresh_sights(self, images: Sequence[Image]) -> list[Sight]:
        pairs = zip(images, self.cameras, strict=True)
        self.looks = [painted_look(_resized(image, camera.size)) for image, camera in pairs]
        self._crops = [None] * len(images)
        return self.sights(images)

    def _meet_lone_eye(self, image: Image) -> bool:
        """Take a close-up's camera to be fixed to the head, and the eye to be an adult's."""
        if not (found := find_lone_eye(self._models, _resized(image, self.cameras[0].size))):
            return False
        crop, whole, self.looks = found[1], self.cameras[0], [None]
        corners = eye_in(self._models, _resized(image, whole.size), crop).contour[[0, 8]]
        self.cameras = [camera := _reduced(whole, float(np.linalg.norm(corners[0] - corners[1])))]
        scale = camera.size[0] / whole.size[0]
        rays = whole.rays(corners)
        ends = camera.center + rays * _EYE_WIDTH / np.linalg.norm(rays[0] - rays[1])
        left = (ends[0] - ends[1]) / _EYE_WIDTH * (1 if crop.mirrored else -1)
        forward = -rays.sum(axis=0) / np.linalg.norm(rays.sum(axis=0))
        pose = Similarity(np.column_stack([left, np.cross(forward, left), forward]), ends.mean(0))
        self._lone = replace(crop, x=crop.x * scale, y=crop.y * scale, size=crop.size * scale), pose
        return True

    def _pose(self, matches: Sequence[Floats]) -> Similarity | None:
        return self.head.pose(matches) if self.head else self._lone and self._lone[1]

    def _pictures(self, sights: Sequence[Sight], pose: Similarity) -> Pictures:
        pictures: Pictures = [[None, None] for _ in sights]
        for camera, (_, bare, face), seen in zip(self.cameras, sights, pictures, strict=True):
            crops = {int(not self._lone[0].mirrored): self._lone[0]} if self._lone else {}
            if self.head and face:
                # Framed by the skull, since the landmarks' own corners wander in a blink.
                corners = pose.apply(self.head.landmarks[CORNERS])
                pixels = camera.project(corners)
                crops = {
                    eye: eye_crop(pixels[eye, 0], pixels[eye, 1], left=eye == 0)
                    for eye in range(2)
                    if camera.sees(corners[eye]).all()
                }
            for eye, crop in crops.items():
                seen[eye] = examine_eye(bare, crop, eye_in(self._models, bare, crop))
        return pictures

    def _views(
        self, pose: Similarity, pictures: Pictures, eye: int
    ) -> list[tuple[Camera, EyePicture]]:
        """Return the cameras that see the eye, in the head's frame, with their pictures."""
        back = pose.inverse()
        return [
            (camera.moved(back.rotation, back.translation), picture)
            for camera, seen in zip(self.cameras, pictures, strict=True)
            if (picture := seen[eye])
        ]

    def _rays(self, pose: Similarity, pictures: Pictures) -> list[Rays]:
        found = []
        for eye in range(2):
            rows, guesses = [np.zeros((0, 10))], []
            for camera, seen in self._views(pose, pictures, eye):
                rays = camera.rays(np.vstack([seen.edges, seen.edges + seen.brighter, seen.iris]))
                ways, beside = np.split(rays[:-1], 2)
                steps = beside - ways * (beside * ways).sum(axis=1, keepdims=True)
                steps /= np.linalg.norm(steps, axis=1, keepdims=True)
                origins = np.broadcast_to(camera.center, ways.shape)
                rows.append(np.column_stack([origins, ways, steps, seen.strengths]))
                guesses.append([camera.center, rays[-1]])
            table = np.vstack(rows)
            table = table[np.isfinite(table).all(axis=1)]
            origins, ways, steps = np.split(table[:, :9], 3, axis=1)
            found.append(Rays(origins, ways, steps, table[:, 9], np.array(guesses)))
        return found

    def _rough_eyeballs(self, frames: Sequence[tuple[Similarity, Pictures]]) -> Eyeballs:
        """Return eyeballs behind the eyes' corners, as deep as the irises are seen to be."""
        centers = np.zeros((2, 3))
        if self.head:
            centers = self.head.landmarks[CORNERS].mean(axis=1)
        centers = centers + np.array([0, 0.002, 0.003 - IRIS_DEPTH])
        for eye in range(2):
            depths = [
                triangulate([camera for camera, _ in views], [seen.iris for _, seen in views])[0][2]
                for pose, pictures in frames
                if len(views := self._views(pose, pictures, eye)) > 1
            ]
            if np.isfinite(depths).any():
                centers[eye, 2] = np.nanmedian(depths) - IRIS_DEPTH
        return Eyeballs(centers)


def _without_images(pictures: Pictures) -> Pictures:
    nothing = np.zeros((0, 0), np.uint8)
    return [[each and replace(each, image=nothing) for each in seen] for seen in pictures]


def _reduced(camera: Camera, eye_width: float) -> Camera:
    scale = _WORKING_EYE / eye_width
    width, height = (round(side * scale) for side in camera.size)
    return camera.resized((width, height)) if scale < 0.7 else camera


def _resized(image: Image, size: tuple[int, int]) -> Image:
    if image.shape[::-1] == size:
        return image
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)


def _within(camera: Camera, side: int) -> Camera:
    scale = min(side / max(camera.size), 1)
    return camera.resized((round(camera.size[0] * scale), round(camera.size[1] * scale)))


def _eye_width(landmarks: Floats) -> float:
    return float(np.linalg.norm(np.diff(landmarks[CORNERS], axis=1), axis=2).max())
