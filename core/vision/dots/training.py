"""Learn a day's dots from footage alone.

A rig fitted to the dots of one frame gives a first prior, and that frame a first cascade. They
label the footage. The frames labeled best, picked to be most unlike, train the next cascade, and
the rig is fitted again to the motion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from ...arrays import Floats, Ints
from ...errors import FacewrightError
from ...geometry.vectors import farthest_first
from ...markers.prior import MM
from ...progress import Progress, Steps, portion
from ...rig.face_rig import FaceRig
from ...rig.skin import find_skin
from ..camera import Camera
from ..frame import Image
from ..recording import Recording
from .cascade import train_cascade_steps
from .detection import DotLook, find_dots, learn_look, oddness, reduce
from .layout import dot_names, dots_on_landmarks, match_layouts, on_one_face
from .mesh_fit import MeshFit, fit_mesh_steps
from .model import MOST_DOTS, DotModel
from .prior import DotPrior
from .settings import DotSettings
from .stereo import dots_in_space
from .study import FEWEST_DOTS, Study, further_dots, study_steps
from .views import face_box

_FEWEST_FRAMES = 10  # to learn any motion from
_ROUNDS = 3
_STROKE = 0.4  # of a control's range: its typical use
# Smooth motions (width, size) and slack, for what the rig lacks: before, and after, any footage.
_UNSEEN = (((0.04, 2 * MM), (0.012, 1.2 * MM)), 0.8 * MM)
_SEEN = (((0.04, 1 * MM), (0.012, 0.6 * MM)), 0.6 * MM)


@dataclass(frozen=True, eq=False)
class TrainedDots:
    model: DotModel
    examples: tuple[int, ...]  # the frames that the cascade learned from
    warnings: tuple[str, ...]

    def summary(self) -> str:
        look = self.model.looks[0]
        return (
            f"Learned {len(self.model.names)} {'dark' if look.dark else 'light'} dots, "
            f"{2 * look.radius:.1f} pixels wide, from {len(self.examples)} labeled frames"
        )


def train_dots_steps(
    recording: Recording,
    cameras: Sequence[Camera],
    rig: FaceRig,
    settings: DotSettings = DotSettings(),
    earlier: DotModel | None = None,
    landmarks: Floats | None = None,
) -> Steps[TrainedDots]:
    """Return the model of the recording's dots. `rig` is any human face, the actor's or not.

    An `earlier` day's model passes on its names and what it knows of the actor's motion.
    One camera needs the face's `landmarks` (468, 3) in the rest frame, for depth.
    """
    yield Progress(0, "Finding the dots")
    images = recording.frame(settings.rest_frame)
    looks, rest = _first_dots(recording, images, tuple(cameras), settings, landmarks)
    fit = yield from portion(fit_mesh_steps(rig, rest[None], recording.name), 0.02, 0.06)
    if earlier:
        before = yield from portion(fit_mesh_steps(rig, earlier.rest[None], "the model"), 0.06, 0.1)
        move = fit.to_world.after(before.to_world.inverse())
        resting = replace(earlier.prior, mean=earlier.rest)
        move = match_layouts(resting, move, rest)[0]

    study = Study(
        np.array([settings.rest_frame]), rest[None], np.zeros((0, 4)), 1.0, np.arange(len(rest))
    )
    facing = np.ones((len(cameras), len(rest)), bool)
    bounds = np.linspace(0.1, 1, 2 * _ROUNDS + 2)
    for round_ in range(_ROUNDS + 1):
        inherited = np.zeros((0, len(rest), 3))
        if earlier:
            nearest = cdist(rest, move.apply(earlier.rest)).argmin(axis=1)
            inherited = move.turn(earlier.prior.modes[:, nearest])
        prior = _prior(rest, fit, study, inherited)
        labels = np.array([prior.weights_of(frame) for frame in study.positions])
        picked = pick_unlike(prior.shape(labels), settings.examples)
        examples = study.frames[picked].tolist()
        model = DotModel(dot_names(len(rest), {}), rest, prior, tuple(cameras), looks, facing)
        start, middle = bounds[2 * round_ : 2 * round_ + 2]
        steps = _with_cascades(model, recording, examples, labels[picked])
        model = yield from portion(steps, start, middle)
        if round_ == _ROUNDS:
            break
        end = bounds[2 * round_ + 2]
        labeling = study_steps(model, recording, settings.rest_frame)
        study = yield from portion(labeling, middle, end - 0.03)
        kept, still = study.painted, len(study.frames) < _FEWEST_FRAMES
        added, sides = np.zeros((0, 3)), facing[:, :0]
        if round_ < _ROUNDS - 1:
            one_sided = len(cameras) > 1 and (round_ or still)
            skin = fit.to_world.apply(find_skin(rig).positions) if one_sided else None
            added, sides = further_dots(model, rest[kept], study, images, skin)
        if still and len(kept) == len(rest) and not len(added):
            break  # there is nothing more to learn
        facing = np.hstack([facing[:, kept], sides])
        rest, study = np.vstack([rest[kept], added]), study.with_dots(kept, len(added))
        moving = np.concatenate([rest[None], study.positions])
        moving[1:, len(kept) :] = _carried(added, rest[: len(kept)], moving[1:, : len(kept)])
        fit = yield from portion(fit_mesh_steps(rig, moving, recording.name), end - 0.03, end)

    warnings = []
    if study.share < 0.7:
        warnings.append(
            f"Only {study.share:.0%} of '{recording.name}' could be labeled well. Check the "
            "overlay film, the calibration and the rest frame."
        )
    if earlier:
        _, old, new = match_layouts(resting, move, rest)
        model, lost = _renamed(model, earlier, old, new)
        warnings += lost
    return TrainedDots(model, tuple(examples), tuple(warnings))


def pick_unlike(shapes: Floats, count: int) -> Ints:
    """Return up to `count` of the shapes (F, M, 3), each the most unlike those picked before."""
    flat = shapes.reshape(len(shapes), -1)
    usual = int(np.linalg.norm(flat - flat.mean(axis=0), axis=1).argmin())
    return np.sort(farthest_first(flat, count, usual))


def _first_dots(
    recording: Recording,
    images: Sequence[Image],
    cameras: tuple[Camera, ...],
    settings: DotSettings,
    landmarks: Floats | None,
) -> tuple[tuple[DotLook, ...], Floats]:
    where = f"frame {settings.rest_frame} of '{recording.name}'"
    looks: list[DotLook] = []
    for camera, image in zip(cameras, images, strict=True):
        look = learn_look(image, settings.dot_radius or None, looks[0].dark if looks else None)
        if look is None or len(find_dots(image, look).radii) < FEWEST_DOTS:
            raise FacewrightError(
                f"Camera '{camera.name}' shows fewer than {FEWEST_DOTS} dots in {where}. Choose "
                "a rest frame that shows the dotted face, or give the dots' radius."
            )
        looks.append(look)
    if len(cameras) > 1:
        rest = dots_in_space(cameras, images, looks)
    elif landmarks is None:
        raise FacewrightError(f"No face was found in {where}. Choose another rest frame.")
    else:
        spots = find_dots(images[0], looks[0], strictly=False)  # no second camera finds the faint
        likely = spots.resemble(looks[0], True) | (
            oddness(reduce(images[0], looks[0]), spots) < 0.8
        )
        rest = dots_on_landmarks(cameras[0], spots.centers[likely], landmarks)
    rest = on_one_face(rest)
    expected = min(len(find_dots(*each).radii) for each in zip(images, looks, strict=True))
    if len(rest) < max(FEWEST_DOTS, 0.4 * expected):
        raise FacewrightError(
            f"Only {len(rest)} of the {expected} dots in {where} lie on one face. Check that the "
            "clips are in the cameras' order, and that the calibration is theirs and in meters."
        )
    if len(rest) > MOST_DOTS:
        raise FacewrightError(
            f"There are {len(rest)} dots in {where}, past the limit of {MOST_DOTS}. If pores or "
            "freckles were taken for dots, give the dots' radius."
        )
    return tuple(looks), rest[np.argsort(cameras[0].project(rest)[:, 1])]


def _prior(rest: Floats, fit: MeshFit, study: Study, inherited: Floats) -> DotPrior:
    motions = np.concatenate([_STROKE * fit.strokes, inherited])
    prior = DotPrior.of_motions(rest, motions, *_UNSEEN)
    if len(study.frames) < _FEWEST_FRAMES:
        return prior
    fitted = prior.shape(np.array([prior.weights_of(frame) for frame in study.positions]))
    shapes = np.where(np.isnan(study.positions), fitted, study.positions)
    mean = shapes.mean(axis=0)
    seen = (shapes - mean) / np.sqrt(len(shapes))
    return DotPrior.of_motions(mean, np.concatenate([motions, seen, [rest - mean]]), *_SEEN)


def _with_cascades(
    model: DotModel, recording: Recording, examples: Sequence[int], labels: Floats
) -> Steps[DotModel]:
    boxes = [face_box(camera, model.prior.mean) for camera in model.cameras]
    pictures = []
    for number, index in enumerate(examples):
        yield Progress(0.2 * number / len(examples), "Reading the examples")
        images = recording.frame(index)
        pictures.append([reduce(*each) for each in zip(images, model.looks, boxes, strict=True)])
    cascades, bounds = [], np.linspace(0.2, 1, len(boxes) + 1)
    for number, camera in enumerate(model.cameras):
        steps = train_cascade_steps(model.prior, camera, [row[number] for row in pictures], labels)
        cascades.append((yield from portion(steps, bounds[number], bounds[number + 1])))
    return replace(model, cascades=np.array(cascades))


def _carried(places: Floats, rest: Floats, frames: Floats) -> Floats:
    """Return places (N, 3) moved in each frame (F, M, 3) as their nearest dots are."""
    nearest = cdist(places, rest).argmin(axis=1)
    return np.asarray(places + frames[:, nearest] - rest[nearest])


def _renamed(
    model: DotModel, earlier: DotModel, old: Ints, new: Ints
) -> tuple[DotModel, list[str]]:
    if len(old) < 0.6 * min(len(model.names), len(earlier.names)):
        raise FacewrightError(
            f"Only {len(old)} of the earlier model's {len(earlier.names)} dots are in their "
            "places. If the layout or the actor changed, train without the earlier model."
        )
    kept = {int(dot): earlier.names[before] for before, dot in zip(old, new, strict=True)}
    names = dot_names(len(model.names), kept, earlier.names)
    warnings = [
        f"{what}: {', '.join(sorted(differing))}."
        for what, differing in (
            ("Dots of the earlier model that were not found", set(earlier.names) - set(names)),
            ("New dots", set(names) - set(earlier.names)),
        )
        if differing
    ]
    return replace(model, names=names), warnings
