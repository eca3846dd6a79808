"""Captured curves onto a rig, by name or through geometry. The panel and the command share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..errors import FacewrightError
from ..rig.capture import GAZE_SHAPES, Capture, head_rotations
from ..rig.curves import ControlCurves, HeadMotion
from ..rig.eye_controls import find_eye_controls
from ..rig.face_rig import FaceRig
from ..rig.head_frame import head_frame
from ..rig.name_matching import NameMap, NameMatch, Unmatched, listed, match_names, recognize
from ..rig.names import is_viseme
from .binding import LOW_CONFIDENCE
from .retarget_channels import mirrored, with_gains, with_gaze, without_neutral
from .retarget_geometry import solve_through_geometry
from .workflow import check_control_names

METHODS = ("auto", "names", "geometry")
_LARGEST_GAIN = 100


@dataclass(frozen=True)
class RetargetSettings:
    """How a capture is adjusted, and how it reaches the rig's controls."""

    mirror: bool = False
    gains: Mapping[str, float] = field(default_factory=dict)  # by channel, before mirroring
    neutral_frame: int | None = None  # counted from 0; in the neutral recording if there is one
    method: str = "auto"  # through geometry only if few names match
    locked: tuple[str, ...] = ()  # controls that stay at rest

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise FacewrightError(f"There is no method '{self.method}'. Use {', '.join(METHODS)}.")
        for name, gain in self.gains.items():
            if not isinstance(gain, int | float) or not abs(gain) <= _LARGEST_GAIN:
                raise FacewrightError(
                    f"The gain of '{name}' must be a number from -{_LARGEST_GAIN} to "
                    f"{_LARGEST_GAIN}, not {gain!r}."
                )


@dataclass(frozen=True, eq=False)
class RetargetResult:
    """Curves for all the rig's controls, one row per captured sample."""

    curves: ControlCurves
    head: HeadMotion | None
    unmatched: Unmatched
    preset: str  # the naming convention of the rig's controls, if it has a known one
    residual: float | None = None  # through geometry: the virtual markers' mean miss, in meters
    warnings: tuple[str, ...] = ()

    def summary(self) -> str:
        count = len(self.curves.names)
        if self.residual is not None:
            way = f"through geometry: mean marker distance {1000 * self.residual:.2f} mm"
        else:
            way = (
                f"by name{f' ({self.preset})' if self.preset else ''}: "
                f"{count - len(self.unmatched.controls)} of {count} controls driven"
            )
        return f"Retargeted {len(self.curves.times)} samples ({self.curves.duration:.1f} s) {way}"


def retarget_capture(
    rig: FaceRig,
    capture: Capture,
    settings: RetargetSettings = RetargetSettings(),
    *,
    neutral: Capture | None = None,
    name_map: NameMap | None = None,
    reference: FaceRig | None = None,
) -> RetargetResult:
    """Return the rig's curves and head motion for a capture.

    `neutral` is a recording of the actor at rest. `reference` is any face with ARKit's shapes,
    which performs the capture for a rig whose names say too little.
    """
    check_control_names(rig, settings.locked)
    capture = _adjusted(capture, settings, neutral)
    source, warnings = capture.curves, list(capture.warnings)
    match = match_names(source.names, rig.control_names, name_map)
    values, unmatched, residual = _driven(rig, source, match), match.unmatched, None

    solved: tuple[str, ...] = ()
    if settings.method == "auto" and reference and not (name_map and match.weights.any()):
        solved = _left_to_geometry(rig, source, match)
    if solved or settings.method == "geometry":
        held = (*settings.locked, *(n for n in unmatched.controls if solved and n not in solved))
        try:
            values, unmatched, residual, notes = _through_geometry(
                rig, capture, match, reference, held
            )
            warnings += notes
            if solved and all(map(_is_jaw, solved)):
                unused = (name for name in match.unmatched.channels if not _is_jaw(name))
                unmatched = Unmatched(tuple(unused), unmatched.controls)
        except FacewrightError as error:
            if not solved or not match.weights.any():
                raise
            warnings.append(f"Only the names that match are used. {error}")
    elif not match.weights.any():
        raise FacewrightError(
            f"No channel of '{capture.name}' ({listed(source.names, 3)}) matches a control of "
            f"'{rig.name}' ({listed(rig.control_names, 3)}). Give a name map."
        )
    elif unmatched.controls:
        warnings.append(f"No channel drives these controls: {listed(unmatched.controls)}.")
    if unmatched.channels:
        warnings.append(f"No control matches these channels: {listed(unmatched.channels)}.")
    if source.values.size and np.abs(source.values).max() > 20 and rig.limits[1].max() <= 1:
        warnings.append(
            f"The weights of '{capture.name}' reach {np.abs(source.values).max():.0f}, and were "
            "clipped. If they are percentages, divide them by 100."
        )

    head = None
    if capture.head is not None:
        try:
            head = _head_motion(rig, source.times, capture.head)
        except FacewrightError as error:
            warnings.append(f"The head's rotation is left out. {error}")
    values[:, np.isin(rig.control_names, settings.locked)] = 0
    curves = replace(source, names=rig.control_names, values=values)
    preset = match.preset.name if match.preset else ""
    return RetargetResult(curves, head, unmatched, preset, residual, tuple(warnings))


def _adjusted(capture: Capture, settings: RetargetSettings, neutral: Capture | None) -> Capture:
    capture = with_gaze(capture)
    if neutral is not None or settings.neutral_frame is not None:
        capture = without_neutral(capture, with_gaze(neutral or capture), settings.neutral_frame)
    capture = with_gains(capture, settings.gains)
    return mirrored(capture) if settings.mirror else capture


def _driven(rig: FaceRig, source: ControlCurves, match: NameMatch) -> Floats:
    return np.clip(source.values @ match.weights, *rig.limits)


def _left_to_geometry(rig: FaceRig, source: ControlCurves, match: NameMatch) -> tuple[str, ...]:
    """Return the controls to solve. Names are enough if they place half of either side."""
    shapes, (channels, controls) = recognize(source.names).shapes, match.unmatched
    if not shapes or (match.preset and match.preset.expressions):
        return ()
    idle, driven = sum(not is_viseme(name) for name in controls), len(rig.controls) - len(controls)
    if 2 * len(channels) > len(source.names) and (idle > driven or not driven):
        return controls
    # Many rigs with ARKit's other shapes move the jaw by a bone.
    rows = [row for name in ("jawOpen", "jawLeft", "jawRight") for row in shapes.get(name, [])]
    if any(source.names[row] in channels for row in rows):
        return tuple(filter(_is_jaw, controls))
    return ()


def _is_jaw(name: str) -> bool:
    return "jaw" in name.lower()


def _through_geometry(
    rig: FaceRig,
    capture: Capture,
    match: NameMatch,
    reference: FaceRig | None,
    locked: tuple[str, ...],
) -> tuple[Floats, Unmatched, float, list[str]]:
    """Return values, what is left over, the residual and warnings. Names still count."""
    source = capture.curves
    if reference is None:
        raise FacewrightError("Solving through geometry needs a reference face. Give one.")
    shown = match_names(source.names, reference.control_names)
    if not shown.weights.any():
        raise FacewrightError(
            f"'{capture.name}' has no channel that stands for an ARKit shape, so there is no "
            "telling what it looks like. Give a name map and match by name."
        )
    named = match.weights.any(axis=0)
    try:
        eyes = _eye_weights(rig, source.names, match) * ~np.isin(rig.control_names, locked)
        # Blinks and looks go straight to their controls, so the markers must not show them.
        performed = source.values * ~eyes.any(axis=1) @ shown.weights
        held = named | eyes.any(axis=0) | np.isin(rig.control_names, locked)
        names = tuple(np.array(rig.control_names)[held].tolist())
        known = ControlCurves(names, source.times, _driven(rig, source, match)[:, held])
        result = solve_through_geometry(
            rig, reference, np.clip(performed, *reference.limits), known
        )
    except FacewrightError as error:
        raise FacewrightError(
            f"The curves cannot be solved onto the geometry of '{rig.name}'. Give a name map and "
            f"match by name. The cause: {error}"
        ) from None
    values = np.clip(result.curves.values + source.values @ eyes, *rig.limits)

    warnings = []
    if result.binding.fit_confidence < LOW_CONFIDENCE:
        warnings.append(f"'{rig.name}' is unlike a human face. Check the result, or map its names.")
    shapes = recognize(source.names).shapes
    unseen = [row for name in (*np.ravel(GAZE_SHAPES), "tongueOut") for row in shapes.get(name, [])]
    lost = {*shown.unmatched.channels, *(source.names[r] for r in unseen if not eyes[r].any())}
    unmatched = Unmatched(
        tuple(name for name in match.unmatched.channels if name in lost),
        tuple(
            np.array(rig.control_names)[~named & ~eyes.any(axis=0) & ~values.any(axis=0)].tolist()
        ),
    )
    return values, unmatched, result.mean_residual, warnings


def _eye_weights(rig: FaceRig, channels: tuple[str, ...], match: NameMatch) -> Floats:
    """Return weights (channels, controls) for the blinks and looks that names left open."""
    weights, shapes = np.zeros_like(match.weights), recognize(channels).shapes
    for shape, controls in find_eye_controls(rig).items():
        for control, value in controls.items():
            rows = shapes.get(shape, [])
            weights[rows, rig.control_names.index(control)] += value / max(len(rows), 1)
    weights[match.weights.any(axis=1)] = weights[:, match.weights.any(axis=0)] = 0
    return weights


def _head_motion(rig: FaceRig, times: Floats, angles: Floats) -> HeadMotion:
    axes, pivot = head_frame(rig)
    rotations = axes.T @ head_rotations(angles) @ axes
    return HeadMotion(times, rotations, pivot - rotations @ pivot)
