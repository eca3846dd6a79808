"""Fitting a morphable model to a take's markers at rest. Millimeters inside.

A model has no expressions by which to tell where markers sit and when the actor rests, so the take
is bound to a rigged guide head. The model, fitted to the guide, carries those places over.
"""

import numpy as np

from ..deform.registration.surface import vertex_normals
from ..geometry.mesh import Mesh, triangle_mesh
from ..geometry.nearest import NearestSurface
from ..geometry.rigid import Similarity, fit_similarity
from ..geometry.vectors import dot, length, unit
from ..markers.take import MarkerTake
from ..progress import Progress, Steps, finish, portion
from ..rig.face_rig import FaceRig
from ..solve.auto_bind import bind_markers_steps
from ..solve.binding import LOW_CONFIDENCE, BindingGuide, MarkerBinding
from .morphable import MorphableModel
from .morphable_fit import (
    Estimate,
    ModelSkin,
    MorphFit,
    fit_scan_steps,
    robust_precisions,
    unlikely_head,
)
from .morphable_settings import MorphFitSettings

_SLIDE = 6.0  # how far along the skin a marker typically is from where it was bound
_HEIGHT = 0.8  # and how far off it, for the model's shortcomings and the capture's noise
_LIFT = 1.5  # how far all the markers may stand off the skin, as balls do
_ROUNDS = 15


def fit_markers(
    model: MorphableModel,
    take: MarkerTake,
    guide: FaceRig,
    settings: MorphFitSettings | None = None,
    neutral_frame: int | None = None,
) -> MorphFit:
    """Fit the model to the actor at rest. The markers may be unnamed and in any orientation.

    `guide` is any rigged human head, such as the sample head.
    """
    return finish(fit_markers_steps(model, take, guide, settings, neutral_frame))


def fit_markers_steps(
    model: MorphableModel,
    take: MarkerTake,
    guide: FaceRig,
    settings: MorphFitSettings | None = None,
    neutral_frame: int | None = None,
) -> Steps[MorphFit]:
    binding_steps = bind_markers_steps(guide, take, guide=BindingGuide(neutral_frame=neutral_frame))
    binding = yield from portion(binding_steps, 0, 0.5)
    skin = ModelSkin(model)
    as_guide = yield from portion(fit_scan_steps(skin, outer_skin(guide.neutral)), 0.5, 0.9)
    return (yield from portion(fit_bound_steps(skin, binding, as_guide, settings), 0.9, 1))


def fit_bound_steps(
    skin: ModelSkin,
    binding: MarkerBinding,
    as_guide: MorphFit,
    settings: MorphFitSettings | None = None,
) -> Steps[MorphFit]:
    """Fit to markers that are bound to the head that `as_guide` was fitted to."""
    model, settings = skin.model, settings or MorphFitSettings()
    anchors = as_guide.placement.apply(binding.anchors[binding.on_face]) * skin.millimeters
    bound = NearestSurface(skin.head(as_guide.weights), skin.outer).query(anchors)[0]
    markers = 1000 * binding.neutral[binding.on_face] / binding.scale
    places = bound.sample(skin.positions)
    reach = length(skin.positions - places.mean(axis=0))
    near = reach < length(places - places.mean(axis=0)).max() + 25
    triangles = skin.outer[near[skin.outer].any(axis=1)]

    estimate = Estimate(len(model.components), settings.prior)
    estimate.to_model = fit_similarity(markers, places)
    # A take is in true meters, unless it is far from the size of a face.
    metric = model.life_size and abs(np.log(estimate.to_model.scale)) < 0.2
    scale = (1.0, 1 / 0.01**2) if metric else (estimate.to_model.scale, 1.0)
    # The lift is one more weight, whose mode is the skin's normal.
    estimate.weights = np.append(estimate.weights, 0.0)
    count, axes = len(markers), np.tile(np.eye(3), (len(markers), 1))
    sliding = np.repeat(skin.millimeters * bound.sample(model.components), 3, axis=1)
    sliding = np.concatenate([sliding, np.zeros((1, 3 * count, 3))])
    for done, noise in enumerate(np.maximum(np.geomspace(4, 0.3, _ROUNDS + 1), _HEIGHT)):
        yield Progress(done / (_ROUNDS + 1), "Fitting the model")
        head, moved = skin.head(estimate.weights[:-1]), estimate.to_model.apply(markers)
        under = NearestSurface(head, triangles).query(moved)[0]
        normals = unit(under.sample(vertex_normals(head, triangles)))
        points, places = under.sample(head), bound.sample(head)
        heights = dot(moved - points, normals) - _LIFT * estimate.weights[-1]
        if done == _ROUNDS:
            break
        modes = np.concatenate(
            [skin.millimeters * under.sample(model.components), [_LIFT * normals]]
        )
        slides = robust_precisions(length(moved - places) / 2**0.5, _SLIDE)
        estimate.step(
            np.concatenate([points, np.repeat(places, 3, axis=0)]),
            np.concatenate([modes, sliding], axis=1),
            np.concatenate([normals, axes]),
            np.concatenate([heights, (moved - places).ravel()]),
            np.concatenate([robust_precisions(heights, noise), np.repeat(slides, 3)]),
            scale,
        )

    weights, distance = estimate.weights[:-1], float(np.abs(heights).mean())
    warnings = unlikely_head(weights)
    if binding.fit_confidence < LOW_CONFIDENCE or distance > 3:
        warnings.append(
            "The markers fit a face poorly, or about as well another way round. Check the result, "
            "and that the take covers the whole face."
        )
    to_meters = Similarity(np.eye(3), np.zeros(3), 1 / skin.millimeters)
    from_binding = Similarity(np.eye(3), np.zeros(3), 1000 / binding.scale)
    placement = to_meters.after(estimate.to_model).after(from_binding)
    return MorphFit(weights, placement, distance / 1000, tuple(warnings))


def outer_skin(mesh: Mesh) -> Mesh:
    """Return what a scanner would see of a head, without the teeth and the mouth's lining."""
    outer = ModelSkin(MorphableModel(mesh, np.zeros((0, len(mesh.positions), 3)))).outer
    return triangle_mesh(mesh.positions, outer)
