"""Finding an example's markers and controls in the present binding and rig."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..geometry.rigid import fit_similarity, squared_lengths
from ..markers.prior import MM
from ..rig.face_rig import FaceRig
from ..rig.rules import shape_weights
from .binding import MarkerBinding
from .examples import Example, Wanted

_FEWEST_SHARED = 0.5  # of the example's markers
_LARGEST_LAYOUT_CHANGE = 0.12  # of the face's size: repainted dots pass, shuffled labels do not
_SAME_SIGNATURE = 1e-4


@dataclass(frozen=True, eq=False)
class MatchedExample:
    example: Example
    motion: Floats  # (M, 3) in the binding's order and axes, in the actor's millimeters
    known: Bools  # (M,): the markers that both the example and the take have
    controls: dict[int, Wanted]


def match_examples(
    examples: Iterable[Example], rig: FaceRig, binding: MarkerBinding, seen: Bools
) -> tuple[list[MatchedExample], list[str]]:
    """Return the examples that suit the binding, and warnings. `seen` (M,) are the take's."""
    examples = list(examples)
    columns = _control_columns(examples, rig)
    matched, strangers = [], []
    for example in examples:
        if (aligned := _aligned_motion(example, binding, seen & binding.on_face)) is None:
            strangers.append(example)
            continue
        controls = {columns[name]: w for name, w in example.controls.items() if name in columns}
        matched.append(MatchedExample(example, *aligned, controls))
    warnings = []
    if strangers:
        warnings.append(
            f"Examples of another marker set were not used ({len(strangers)}, such as "
            f"{strangers[0].label}). Mute or remove them."
        )
    lost = sorted({name for each in matched for name in each.example.controls} - columns.keys())
    if lost:
        warnings.append(
            f"The examples correct controls that '{rig.name}' no longer has, which were left "
            f"out: {', '.join(lost[:5])}{', ...' * (len(lost) > 5)}. Mark those frames again."
        )
    return matched, warnings


def control_signature(rig: FaceRig, control: int) -> tuple[float, ...]:
    """Return numbers that tell a control's shape from others, in any axes and at any size."""
    poses = np.zeros((2, len(rig.controls)))
    poses[1, control] = rig.controls[control].maximum or rig.controls[control].minimum
    weights = np.diff(shape_weights(rig.rules, poses), axis=0)[0]
    used = np.flatnonzero(weights)
    travel = squared_lengths(np.tensordot(weights[used], rig.deltas[used], axes=1))
    if not travel.any():
        return ()
    shares, places = travel / travel.sum(), np.linspace(0, 1, len(travel))
    moments = shares @ places, shares @ places**2, np.sqrt(shares.max())
    return tuple(round(float(moment), 6) for moment in moments)


def rows_at(rows: Floats, times: Floats, time: float) -> Floats:
    """Return the rows (F, ...) at a time between samples, along a straight line."""
    place = float(np.interp(time, times, np.arange(len(times))))
    first = int(place)
    row: Floats = rows[first] + (place - first) * (
        rows[min(first + 1, len(rows) - 1)] - rows[first]
    )
    return row


def _control_columns(examples: list[Example], rig: FaceRig) -> dict[str, int]:
    """Return where each corrected control is, by its name or else by its shape."""
    columns = {name: column for column, name in enumerate(rig.control_names)}
    absent = {
        name: wanted.signature
        for example in examples
        for name, wanted in example.controls.items()
        if name not in columns and wanted.signature
    }
    if absent:
        signatures = [control_signature(rig, column) for column in range(len(rig.controls))]
        for name, signature in absent.items():
            same = [
                column
                for column, other in enumerate(signatures)
                if len(other) == len(signature)
                and np.allclose(other, signature, rtol=0, atol=_SAME_SIGNATURE)
            ]
            if len(same) == 1:
                columns[name] = same[0]
    return columns


def _aligned_motion(
    example: Example, binding: MarkerBinding, usable: Bools
) -> tuple[Floats, Bools] | None:
    # The same dots often come under another subject's prefix.
    rows = {name.rpartition(":")[2]: row for row, name in enumerate(example.markers)}
    rows |= {name: row for row, name in enumerate(example.markers)}
    found = np.array([rows.get(n, rows.get(n.rpartition(":")[2], -1)) for n in binding.names])
    known = usable & (found >= 0) & np.isfinite(binding.neutral[:, 0])
    if known.sum() < max(_FEWEST_SHARED * len(example.markers), 3):
        return None
    then, now = example.rest[found[known]], binding.neutral[known]
    if not np.ptp(then, axis=0).any():
        return None
    moved = fit_similarity(then, now)
    misfit = np.linalg.norm(moved.apply(then) - now)
    if not misfit <= _LARGEST_LAYOUT_CHANGE * np.linalg.norm(now - now.mean(axis=0)):
        return None
    motion = np.zeros((len(known), 3), np.float32)
    motion[known] = example.motion[found[known]] @ moved.rotation.T / MM
    return motion, known
