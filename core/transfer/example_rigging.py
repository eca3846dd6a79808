"""Example-based rigging (after Li, Weise and Pauly 2010): fit a rig's shapes to a few scans."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats
from ..deform.scan_checks import check_positions
from ..deform.scan_set import ScanSet
from ..deform.stabilize import stabilize_scans_steps
from ..errors import FacewrightError
from ..progress import Progress, Steps, finish, portion
from ..rig.face_rig import FaceRig
from ..rig.name_matching import listed, match_names
from ..rig.rules import shape_weights
from ..settings import did_you_mean
from .example_rigging_prior import ShapePrior
from .example_rigging_settings import ExampleSettings
from .example_rigging_weights import WeightFit

Guesses = Mapping[str, Mapping[str, float]]  # slider values, by example and control

MAX_EXAMPLES = 100
_ROUNDS = 4
_OWN_DOUBT = 0.25  # of a value that we guessed
_FAINT = 0.05  # a shape with less weight in every example is in none
_SHUT = 0.9
_MOST_CHANGE = 2.0  # times what the shape moves nearby
_POOR = 0.25  # the share of an example's motion that may be left unexplained without a warning
_DEFAULTS = ExampleSettings()


@dataclass(frozen=True, eq=False)
class ExampleRig:
    """The fitted rig. Distances are means over each example's moving skin, in meters."""

    rig: FaceRig
    values: Floats  # (E, C): the controls that make each example
    misses: Floats  # (E,)
    misses_before: Floats  # (E,): of the given rig at the same values
    learned: tuple[str, ...]  # the shapes that some example shows
    warnings: tuple[str, ...]

    def summary(self) -> str:
        return (
            f"Fitted {len(self.learned)} of {len(self.rig.shape_names)} shapes to "
            f"{len(self.misses)} example{'s' * (len(self.misses) > 1)}, within "
            f"{1000 * self.misses.mean():.2f} mm (before: {1000 * self.misses_before.mean():.2f})"
        )


def rig_from_examples(
    rig: FaceRig,
    examples: ScanSet,
    guesses: Guesses | None = None,
    settings: ExampleSettings = _DEFAULTS,
) -> ExampleRig:
    """Return the rig with shapes that reproduce the examples and keep their meaning.

    `rig` is already on the examples' neutral, as `transfer_rig_steps` gives it. Any vertices that
    it has after those, such as separate teeth, follow each shape's gain. An example that
    `guesses` lacks has its sliders guessed.
    """
    return finish(rig_from_examples_steps(rig, examples, guesses, settings))


def rig_from_examples_steps(
    rig: FaceRig,
    examples: ScanSet,
    guesses: Guesses | None = None,
    settings: ExampleSettings = _DEFAULTS,
) -> Steps[ExampleRig]:
    told = guessed_values(rig, examples, guesses or {})
    whole, rest = rig, examples.neutral.positions
    own = whole.neutral.positions[: len(rest)]
    if own.shape != rest.shape or np.abs(own - rest).max() > 1e-3 * np.ptp(rest, axis=0).max():
        raise FacewrightError(
            f"'{rig.name}' is not on the examples' neutral. Transfer it there first."
        )
    rig = replace(rig, neutral=examples.neutral, deltas=rig.deltas[:, : len(rest)])
    if not (len(rig.neutral.triangles) and rig.deltas.any()):
        raise FacewrightError(f"'{rig.name}' has no polygons that move. Choose another template.")
    if settings.stabilize:
        examples = yield from portion(stabilize_scans_steps(examples), 0, 0.2)
    yield Progress(0.2, "Measuring the shapes")
    prior = ShapePrior(rig)
    offsets = np.ascontiguousarray(examples.deltas.transpose(1, 0, 2), np.float32)
    seams = {blink: prior.seam(blink) for blink in prior.blinks}
    reach = prior.reach.copy()
    for blink, seam in seams.items():
        reach[:, blink] *= 1 - 0.7 * seam  # so that the lid tells how far the eye is shut
    fit = WeightFit(prior, offsets, reach)

    first, doubts = np.zeros((2, len(told), len(rig.controls)))
    for index, guess in enumerate(told):
        yield Progress(0.3 + 0.1 * index / len(told), "Guessing sliders")
        if guess is not None and not settings.guess_error:
            first[index] = guess
            continue
        first[index] = fit.first_values(index, guess, max(settings.guess_error, 0.01))
        doubts[index] = _OWN_DOUBT
        if guess is not None:
            doubts[index, guess != 0] = max(settings.guess_error, 0.01)
    values, gains = first, np.ones(len(rig.shape_names))
    for number in range(_ROUNDS):
        yield Progress(0.4 + 0.2 * number / _ROUNDS, "Fitting sliders")
        values, gains = fit.refine(values, gains, first, doubts, (first != 0) & (doubts > 0))

    free = np.ones_like(prior.reach)
    for blink, seam in seams.items():
        if not _shows_shut(prior, blink, seam, values, doubts):
            free[:, blink] = 1 - seam
    weights = shape_weights(rig.rules, values)
    seen = np.flatnonzero(np.abs(weights).max(axis=0) >= _FAINT)
    learned = tuple(rig.shape_names[index] for index in seen)
    for start, end in ((0.6, 0.9), (0.9, 1.0)):
        scaled = whole.deltas * gains[:, None, None].astype(np.float32)
        deltas = scaled[:, : len(rest)]
        if len(seen):
            posed = np.tensordot(weights.astype(np.float32), deltas, 1).transpose(1, 0, 2)
            reach = prior.reach[:, seen] * gains[seen].astype(np.float32)
            steps = _shape_changes(
                prior, deltas[seen], weights[:, seen], offsets - posed, reach, free[:, seen]
            )
            deltas[seen] += yield from portion(steps, start, end)
        result, poor = _measured(prior, replace(rig, deltas=deltas), examples, values, learned)
        if poor.mean() <= 0.5:
            break
        # Straining for what is out of reach crumples the shapes, so count that much as noise.
        prior.noise = float(result.misses.mean()) / prior.radius
    return replace(result, rig=replace(whole, deltas=scaled))


def guessed_values(rig: FaceRig, examples: ScanSet, guesses: Guesses) -> list[Floats | None]:
    """Check the examples, and return each one's guess (C,) under the rig's names and limits."""
    if not 0 < len(examples.names) <= MAX_EXAMPLES:
        raise FacewrightError(
            f"There are {len(examples.names)} examples. Give from 1 to {MAX_EXAMPLES}."
        )
    for name, positions in zip(examples.names, examples.positions, strict=True):
        check_positions(name, positions, len(examples.neutral.positions))
    rows: dict[str, Floats] = {}
    for name, guess in guesses.items():
        if name not in examples.names:
            hint = did_you_mean(name, examples.names) or " Name each guess after its scan."
            raise FacewrightError(f"There is a guess for '{name}', but no such example.{hint}")
        if not np.isfinite(list(guess.values())).all():
            raise FacewrightError(f"The guess for '{name}' is not a number. Correct it.")
        if guess:
            match = match_names(list(guess), rig.control_names)
            for unknown in match.unmatched.channels:
                if guess[unknown]:
                    raise FacewrightError(
                        f"The guess for '{name}' has '{unknown}', which is not a slider of the "
                        f"template.{did_you_mean(unknown, rig.control_names) or ' Remove it.'}"
                    )
            rows[name] = np.clip(np.array([*guess.values()]) @ match.weights, *rig.limits)
    return [rows.get(name) for name in examples.names]


def _shows_shut(
    prior: ShapePrior, blink: int, seam: Floats, values: Floats, doubts: Floats
) -> bool:
    """Whether some example shuts this eye by the blink alone. Its value is then set to 1."""
    rule, weights = prior.rig.rules[blink], shape_weights(prior.rig.rules, values)
    at_seam = np.abs(weights) * (seam @ prior.reach)
    alone = (weights[:, blink] >= _SHUT) & (at_seam[:, blink] > 0.9 * at_seam.sum(axis=1))
    if not rule.is_plain:
        return bool((alone & (weights[:, blink] >= 1)).any())
    control = rule.ramps[0].control
    values[alone & (doubts[:, control] > 0), control] = 1
    return bool((alone & (values[:, control] >= 1)).any())


def _shape_changes(
    prior: ShapePrior, deltas: Floats, weights: Floats, misses: Floats, reach: Floats, free: Floats
) -> Steps[Floats]:
    """Return the change (S, V, 3) that makes up the misses (V, E, 3), within masks (V, S)."""
    shapes, reach = np.ascontiguousarray(deltas.transpose(1, 0, 2)), reach * free
    yield Progress(0.0, "Fitting shapes")
    vertices = prior.vertex_field(shapes, reach)
    broad = vertices.likeliest_change(weights, misses)
    yield Progress(0.2, "Fitting shapes")
    fine = prior.triangle_field(shapes, reach).likeliest_change(weights, prior.gradients(misses))
    yield Progress(0.6, "Fitting shapes")
    change = _limited(prior.integrate(fine, broad), reach)
    yield Progress(0.8, "Fitting shapes")
    # Integration spreads a change past its shape's skin. What was cut off there goes to others.
    change += vertices.likeliest_change(weights, misses - weights.astype(np.float32) @ change)
    return _limited(change, reach).transpose(1, 0, 2)


def _limited(change: Floats, reach: Floats) -> Floats:
    ratios = np.linalg.norm(change, axis=2) / np.maximum(_MOST_CHANGE * reach, 1e-9)
    shares = (reach > 0) / np.sqrt(np.sqrt(1 + np.square(np.square(ratios))))
    limited: Floats = change * shares[..., None]
    return limited


def _measured(
    prior: ShapePrior, rig: FaceRig, examples: ScanSet, values: Floats, learned: tuple[str, ...]
) -> tuple[ExampleRig, Bools]:
    """Return the result, and which examples (E,) it misses badly."""
    offsets = examples.deltas
    sizes = np.linalg.norm(offsets, axis=2)
    moving = prior.areas * (sizes >= 0.05 * sizes.max(axis=1, keepdims=True))
    after, before = (
        np.average(
            np.linalg.norm(each.pose(values) - each.neutral.positions - offsets, axis=2), 1, moving
        )
        for each in (rig, prior.rig)
    )
    poor = (after > _POOR * np.average(sizes, 1, moving)) & (after > 0.005 * prior.radius)
    warning = (
        f"The sliders cannot make {listed([examples.names[i] for i in np.flatnonzero(poor)])} "
        "without losing their meaning. Check the guesses, and that the scans are registered."
    )
    return ExampleRig(rig, values, after, before, learned, (warning,) if poor.any() else ()), poor
