"""A simulated shoot with two head-mounted monochrome cameras, rendered in Blender, with its truth.

The world is the helmet's: the left camera's frame, as a calibration gives it. Renders are kept in
the system's temporary folder, and shoots that differ only in `dots` share them.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from ..core.arrays import Bools, Floats
from ..core.geometry.rigid import Similarity
from ..core.geometry.surface_points import SurfacePoints
from ..core.rig.face_rig import FaceRig
from ..core.vision.camera import Camera
from .head_camera_actor import DOT_COUNT, RATES, Actor, actor, performance

CACHE = Path(tempfile.gettempdir()) / "facewright_head_camera_1"  # renumber when the look changes
_DISTANCE, _TOE_IN, _FROM_BELOW = 0.25, 13.0, 6.0
_NOISE = 2.5  # gray levels, at mid gray


@dataclass(frozen=True)
class Shoot:
    """Frame 0 is the neutral, looking ahead. Pairs of eyes are the actor's left, then right."""

    head: str = "ict"  # or "sample"
    take: str = "test"  # or "training": two real captures. "scripted" needs no reference data.
    frames: int = 600
    step: int = 1  # the performance's samples to a frame
    start: int = 0
    height: int = 640  # of a portrait picture, 3 by 4
    dots: int = 1  # the day of the make-up, 1 or 2; 0 is bare skin

    @property
    def actor(self) -> Actor:
        return actor(self.head)

    @property
    def rig(self) -> FaceRig:
        return self.actor.rig

    @property
    def rate(self) -> float:
        return RATES[self.take] / self.step

    @cached_property
    def cameras(self) -> tuple[Camera, Camera]:
        size = (self.height * 3 // 4, self.height)
        first, second = self._mounts
        made = []
        for name, mount, zoom, shift, distortion in (
            ("left", first, 1.3, (0.008, -0.005), (-0.22, 0.07, 0.001, -0.0008, 0.0)),
            ("right", second, 1.315, (-0.006, 0.009), (-0.2, 0.05, -0.0007, 0.0012, 0.0)),
        ):
            matrix = np.diag([zoom * self.height, zoom * self.height, 1.0])
            matrix[:2, 2] = np.multiply(size, np.add(shift, 0.5))
            pose = mount.after(first.inverse())
            made.append(
                Camera(name, size, matrix, np.array(distortion), pose.rotation, pose.translation)
            )
        return made[0], made[1]

    @property
    def controls(self) -> Floats:
        """(F, C) in the rig's order."""
        return self._performance[0]

    @property
    def gaze(self) -> Floats:
        """Radians (F, 2 eyes, 2) to the actor's left and upward, in the head."""
        return self._performance[1]

    @cached_property
    def head_poses(self) -> list[Similarity]:
        """From the rig's space to the world. The helmet slips by about 0.5 degrees and 0.7 mm."""
        random = np.random.default_rng([self.start, len(self.take)])
        drift = gaussian_filter1d(random.normal(size=(5000, 6)), 25, axis=0)
        drift = (drift / drift.std(axis=0))[: self.frames * self.step : self.step]
        turns = Rotation.from_rotvec(0.3 * drift[:, :3], degrees=True).as_matrix()
        return [
            self._mounts[0].after(Similarity(turn, 0.0004 * shift))
            for turn, shift in zip(turns, drift[:, 3:], strict=True)
        ]

    def mesh(self, frame: int) -> Floats:
        """Return the vertices (V, 3) in the world."""
        return self.head_poses[frame].apply(self.actor.pose(self.controls[frame], self.gaze[frame]))

    def follow(self, points: SurfacePoints) -> Floats:
        """Return where points of the skin are (F, N, 3) in the world."""
        posed = self.rig.pose_points(points, self.controls)
        return np.array([pose.apply(at) for pose, at in zip(self.head_poses, posed, strict=True)])

    @property
    def dot_points(self) -> SurfacePoints:
        return self.actor.dots[max(self.dots, 1) - 1]

    @property
    def dot_names(self) -> tuple[str, ...]:
        return tuple(f"Dot{number:03}" for number in range(1, DOT_COUNT + 1))

    @cached_property
    def dot_positions(self) -> Floats:
        """(F, N, 3) in the world."""
        return self.follow(self.dot_points)

    @property
    def dot_visible(self) -> Bools:
        """(2 cameras, F, N): in the picture, uncovered, and within 75 degrees of face on."""
        first = (max(self.dots, 1) - 1) * DOT_COUNT
        return self._visible[..., first : first + DOT_COUNT]

    @property
    def pupil_visible(self) -> Bools:
        """(2 cameras, F, 2 eyes): whether the lids leave the pupil's center uncovered."""
        return self._visible[..., -2:]

    @cached_property
    def eye_centers(self) -> Floats:
        """(F, 2, 3) in the world."""
        return np.array([pose.apply(self.actor.eye_centers) for pose in self.head_poses])

    @cached_property
    def gaze_directions(self) -> Floats:
        """Unit vectors (F, 2, 3) in the world."""
        ways = self.actor.eye_turns(self.gaze) @ self.actor.axes[2]
        return np.array([pose.turn(way) for pose, way in zip(self.head_poses, ways, strict=True)])

    @cached_property
    def lid_positions(self) -> Floats:
        """(F, 2 eyes, 2, 3) in the world: the middle of the upper and the lower lid's edge."""
        points = SurfacePoints.at_vertices(self.actor.lid_vertices.ravel())
        return self.follow(points).reshape(-1, 2, 2, 3)

    def image(self, camera: int, frame: int) -> np.ndarray:
        """Return a gray picture (H, W), with changing exposure and focus, vignetting and noise."""
        path = self._renders / f"{self.cameras[camera].name}_{frame}.png"
        clean = np.asarray(cv2.imread(str(path)))[..., 2 - self.dots].astype(np.float32)
        moment = frame * self.step
        blur = (0.75 + 0.2 * np.sin(moment / 23 + 2 * camera)) * self.height / 640
        gain = (1 - 0.08 * camera) * (0.92 + 0.14 * np.sin(moment / 41) + 0.03 * np.sin(moment / 3))
        y, x = (np.linspace(-1, 1, count, dtype=np.float32) for count in clean.shape)
        falloff = np.outer(1 - 0.12 * y**2, 1 - 0.1 * x**2 + 0.12 * float(np.sin(moment / 57)) * x)
        lit = cv2.GaussianBlur(clean, (0, 0), blur) * falloff * float(gain)
        grain = np.random.default_rng([camera, frame]).standard_normal(lit.shape, np.float32)
        noisy = lit + _NOISE * grain * np.sqrt(0.3 + lit / 183)
        return np.asarray(noisy.round().clip(0, 255).astype(np.uint8))

    def images(self, camera: int) -> Iterator[np.ndarray]:
        return (self.image(camera, frame) for frame in range(self.frames))

    def films(self) -> tuple[Path, Path]:
        """Return each camera's footage as a compressed video file."""
        from ..formats.film import write_film

        def write(folder: Path) -> None:
            for index, camera in enumerate(self.cameras):
                write_film(folder / f"{camera.name}.mp4", self.images(index), self.rate)

        folder = _cached(self._renders / f"films_{self.dots}", write)
        return folder / "left.mp4", folder / "right.mp4"

    def camera_file(self) -> Path:
        """Return the true calibration as a file."""
        from ..formats.camera_file import write_cameras

        def write(folder: Path) -> None:
            write_cameras(folder / "cameras.json", self.cameras)

        return _cached(self._renders / "calibration", write) / "cameras.json"

    @cached_property
    def _performance(self) -> tuple[Floats, Floats]:
        rows = range(self.start, self.start + self.frames * self.step, self.step)
        return performance(self.rig, self.take, rows)

    @cached_property
    def _mounts(self) -> list[Similarity]:
        """From the rig's space to each camera's, with the helmet seated."""
        target = self.actor.to_face.inverse().apply(np.array([0, 28.0, -8]))
        mounts = []
        for side in (-1, 1):
            swing = Rotation.from_euler("YXZ", [side * _TOE_IN, _FROM_BELOW, side], degrees=True)
            rotation = np.diag([1.0, -1, -1]) @ swing.as_matrix().T @ self.actor.axes
            mounts.append(Similarity(rotation, np.array([0, 0, _DISTANCE]) - rotation @ target))
        return mounts

    @cached_property
    def _visible(self) -> Bools:
        return np.asarray(np.load(self._renders / "visible.npy"))

    @cached_property
    def _renders(self) -> Path:
        parameters = asdict(self) | {"dots": 0}

        def render(folder: Path) -> None:
            code = (
                f"import sys; from {__package__}.head_camera_render import render_and_exit;"
                "render_and_exit(*sys.argv[1:])"
            )
            command = [sys.executable, "-c", code, json.dumps(parameters), str(folder)]
            done = subprocess.run(command, capture_output=True, text=True, timeout=3600)
            if done.returncode:
                raise RuntimeError(f"Rendering {self} failed:\n{done.stderr}")

        return _cached(CACHE / "_".join(map(str, parameters.values())), render)


def _cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Return the folder, which appears whole or not at all."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch) / "made").mkdir()
            fill(made)
            if not folder.exists():  # another process may have finished first
                made.rename(folder)
    return folder
