"""Binding a take's markers to a face with no clicks. docs/topics/solving.md gives the method."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import FacewrightError
from ..markers.frame_repair import learn_prior, repair_frames
from ..markers.prior import MM, Inference, ShapePrior
from ..markers.survey import FEWEST_FACE_MARKERS, Survey, not_a_face, survey_take
from ..markers.take import MarkerTake
from ..progress import Progress, Steps, finish, portion
from ..rig.anatomy import find_anatomy
from ..rig.face_rig import FaceRig
from ..rig.skin import Skin, find_skin_with_folds
from ..settings import did_you_mean
from .actor import chosen_neutral
from .bind.clues import gather_clues
from .bind.motion import key_frames
from .bind.neutral import choose_neutral, rest_pose, settle_neutral
from .bind.orientation import Orientation, on_skin, orient
from .bind.placement import Performance, Placement
from .binding import BindingGuide, MarkerBinding, Role
from .binding_edits import onto_rig, placed_exactly
from .range_map import motion_scale
from .settings import BindSettings
from .standard_binding import standard_binding
from .standard_face import is_standard

# Places weighed for each marker in each round of each phase; the search narrows as it settles.
_BREADTHS = ((160, 160, 120, 120), (120, 80, 80), (80, 60, 60))
_LARGEST_FACE_SPAN = 0.6  # meters, with headgear
_GAPE = 12.0  # millimeters between a marker's median place and its neutral one


def bind_markers(
    rig: FaceRig,
    take: MarkerTake,
    settings: BindSettings = BindSettings(),
    guide: BindingGuide = BindingGuide(),
) -> MarkerBinding:
    """Return where the take's markers sit on the rig, and the actor's neutral."""
    return finish(bind_markers_steps(rig, take, settings, guide))


def bind_markers_steps(
    rig: FaceRig,
    take: MarkerTake,
    settings: BindSettings = BindSettings(),
    guide: BindingGuide = BindingGuide(),
) -> Steps[MarkerBinding]:
    """Do `bind_markers` in short steps."""
    for name in (*settings.excluded, *guide.landmarks):
        if name not in take.names:
            hint = did_you_mean(name, take.names)
            raise FacewrightError(f"'{take.name}' has no marker '{name}'.{hint}")
    # Three landmarks overrule the anatomy that a standard take is otherwise bound by.
    if settings.use_labels and len(guide.landmarks) < 3 and is_standard(take):
        yield Progress(0.0, "Finding the face")
        return standard_binding(rig, take, settings, guide)
    if guide.previous:
        guide = replace(guide, previous=onto_rig(guide.previous, rig))
    yield Progress(0.0, "Surveying the take")
    survey = survey_take(take)
    yield Progress(0.1, "Finding the face")
    rig_skin = find_skin_with_folds(rig)
    anatomy = find_anatomy(rig_skin.outer())
    skin, chart = rig_skin.moved(anatomy.to_face), anatomy.chart(rig_skin.positions)
    outer = skin.outer()

    yield Progress(0.25, "Orienting the take")
    actor = _Actor(take, survey, guide)
    clues = gather_clues(actor.names, actor.neutral, settings, guide, anatomy.to_face)
    eligible = clues.roles == Role.FACE
    _require_enough(take, survey, eligible)

    def place() -> Steps[tuple[Orientation, Bools, Placement]]:
        orientation = orient(
            outer, chart[skin.exposed], clues[eligible], actor.performance(40)[eligible]
        )
        if not _could_be_a_face(orientation, survey):
            raise not_a_face(take, survey.span)
        start = orientation.to_face
        on_face = eligible & (on_skin(outer, start.apply(actor.neutral))[0] | clues.known)
        _require_enough(take, survey, on_face)
        placement = Placement(skin, chart, clues[on_face], actor.neutral[on_face], start)
        yield from _refine(placement, actor, skin, on_face)
        return orientation, on_face, placement

    usual = actor.neutral.copy()
    orientation, on_face, placement = yield from portion(place(), 0.4, 0.9)
    # A take that mostly gapes was oriented with its jaw down, which puts markers off the skin.
    if (on_face != eligible).any() and np.linalg.norm(actor.neutral - usual, axis=1).max() > _GAPE:
        orientation, on_face, placement = yield from portion(place(), 0.9, 1.0)

    def for_all(values: np.ndarray, elsewhere: float) -> np.ndarray:
        spread = np.full((len(take.names), *values.shape[1:]), elsewhere, values.dtype)
        spread[survey.markers] = values
        return spread

    to_rig = anatomy.to_face.inverse().after(placement.to_face)
    scale = motion_scale(to_rig.scale / MM, 1 / (MM * anatomy.to_face.scale))
    resting = to_rig.apply(actor.neutral)
    center = resting[on_face].mean(axis=0)
    resting = center + (resting - center) * scale * MM / to_rig.scale
    samples = skin.nearest(placement.to_face.apply(actor.neutral))
    samples[on_face] = placement.samples
    binding = MarkerBinding(
        names=take.names,
        roles=for_all(
            np.where(eligible & ~on_face, np.uint8(Role.HEAD), clues.roles), Role.EXCLUDED
        ),
        points=rig_skin.points[for_all(samples, 0)],
        anchors=rig_skin.positions[for_all(samples, 0)],
        neutral=for_all(resting, np.nan),
        scale=scale,
        confidences=for_all(clues.confidences, 1.0),
        placed=for_all(clues.placed, False),
        fit_confidence=_confidence(orientation),
        neutral_frame=actor.neutral_frame,
        neutral_take=actor.neutral_take,
        vertex_count=len(rig.neutral.positions),
    )
    placed = clues.placed & on_face
    for marker, place in zip(survey.markers[placed], clues.places[placed], strict=True):
        position = anatomy.to_face.inverse().apply(place)
        binding = placed_exactly(binding, rig, rig_skin, int(marker), position)
    return binding


class _Actor:
    """The surveyed frames and the neutral, in millimeters; both improve with the binding."""

    def __init__(self, take: MarkerTake, survey: Survey, guide: BindingGuide) -> None:
        self._take, self._survey, self._guide = take, survey, guide
        self.names = [take.names[marker] for marker in survey.markers]
        self._positions, self._measured = survey.positions / MM, survey.measured
        self.neutral: Floats = np.median(self._positions, axis=0).astype(float)
        self.neutral_frame, self.neutral_take = 0, take.name
        self._prior = ShapePrior.smooth(MM * self.neutral)

    def performance(self, frame_count: int) -> Performance:
        keys = key_frames(self._positions, frame_count)
        return Performance(self._positions[keys], self._measured[keys], self.neutral)

    def clean(self, placement: Placement, skin: Skin, on_face: Bools) -> None:
        """Clean the frames with what the rig says about these places."""
        to_face = placement.to_face
        strokes = np.zeros((skin.strokes.shape[2], len(on_face), 3))
        strokes[:, on_face] = skin.strokes[placement.samples].transpose(2, 0, 1)
        prior = ShapePrior.from_rig(
            MM * self.neutral, MM * to_face.inverse().turn(strokes), ~on_face
        )
        prior = learn_prior(self._survey.raw, prior, np.ones(len(on_face)))
        repaired = repair_frames(self._survey.raw, Inference(prior))
        self._positions, self._measured = repaired.positions / MM, repaired.measured

        self._prior = prior

    def find_neutral(self, placement: Placement, on_face: Bools) -> None:
        """Take the user's neutral, or the one that suits these places best."""
        to_face = placement.to_face
        if self._guide.has_neutral:
            neutral, self.neutral_frame, self.neutral_take = chosen_neutral(
                self._take, self._guide, self.names, self._prior
            )
            self.neutral = neutral / MM
            return
        positions, measured = to_face.apply(self._positions[:, on_face]), self._measured[:, on_face]
        fit, guess = placement.fit(self.neutral[on_face]), to_face.apply(self.neutral[on_face])
        rows = choose_neutral(positions, measured, self._survey.speeds, fit, guess)
        poses = [rest_pose(self._positions, self._measured, row) for row in rows]
        self.neutral = np.average(poses, axis=0, weights=list(rows.values()))
        settled = settle_neutral(positions, measured, fit, to_face.apply(self.neutral[on_face]))
        self.neutral[on_face] = to_face.inverse().apply(settled)
        self.neutral_frame = int(self._survey.frames[max(rows, key=rows.__getitem__)])


def _refine(placement: Placement, actor: _Actor, skin: Skin, on_face: Bools) -> Steps[None]:
    """Alternate between the markers' places and the neutral, since each depends on the other."""
    for phase, breadths in enumerate(_BREADTHS):
        performance = actor.performance(120)[on_face]
        for round_, breadth in enumerate(breadths):
            yield Progress((phase + round_ / len(breadths)) / len(_BREADTHS), "Placing markers")
            placement.improve(performance, breadth)
        if phase == 0:
            actor.clean(placement, skin, on_face)
        actor.find_neutral(placement, on_face)


def _could_be_a_face(orientation: Orientation, survey: Survey) -> bool:
    """Almost any cloud lies roughly on a head somehow, so an odd one must fit convincingly."""
    fits_one_way = orientation.lead > 0.6
    unexplained = orientation.unexplained / max(orientation.motion, 1e-9)
    if survey.span > _LARGEST_FACE_SPAN:
        # Shrunk tenfold, a body is the size of a face and its limbs swing as far as a jaw.
        moves_right = survey.unit_factor != 0.1 and unexplained < 0.65
        return orientation.gap < 3.5 and (fits_one_way or moves_right)
    odd = not 0.8 < orientation.to_face.scale < 1.25 or orientation.motion > 3
    return fits_one_way or unexplained < 0.8 or not odd


def _confidence(orientation: Orientation) -> float:
    """Low if the markers lie far from the skin, or fit about as well another way round."""
    fits = np.interp(orientation.gap, [3.5, 5.5], [1, 0])
    return float(min(fits, np.interp(orientation.lead, [0, 0.4], [0, 1])))


def _require_enough(take: MarkerTake, survey: Survey, on_face: Bools) -> None:
    if on_face.sum() >= FEWEST_FACE_MARKERS:
        return
    if survey.span > _LARGEST_FACE_SPAN:
        raise not_a_face(take, survey.span)
    raise FacewrightError(
        f"Only {on_face.sum()} markers of '{take.name}' can be bound to the face, and "
        f"{FEWEST_FACE_MARKERS} are needed. Exclude fewer, or give three landmarks."
    )
