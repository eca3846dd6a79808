"""Takes, bindings and solved markers, kept in the .blend as ID properties.

Takes belong to the scene; the binding and the last solve belong to the face. Large arrays are
in the blocks of `array_blocks`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from bpy.types import Object, Scene, Text

from ...core.arrays import Floats
from ...core.markers.take import MarkerTake
from ...core.rig.curves import ControlCurves, HeadMotion
from ...core.solve.binding import MarkerBinding, Role
from ...core.solve.examples import Example
from ...core.solve.result import SolveResult
from ...formats.binding_file import binding_from_json, binding_to_json
from ...formats.examples_file import examples_from_json, examples_to_json
from .array_blocks import block_arrays, decoded, new_block, release_block, remember, replace_block
from .face_parts import rig_to_world
from .record import VERSION as VERSION
from .record import stored_record as stored_record
from .timing import Timing

TakeUse = Literal["SOLVE", "NEUTRAL", "TRAINING"]
_SHARED_NAMES = 0.8  # of a binding's markers, for a take to count as the same marker set


class TakeInfo(NamedTuple):
    """What the panel says about a take, read without decoding it."""

    name: str
    names: tuple[str, ...]
    frame_count: int
    rate: float
    token: str  # different for every import


@dataclass(frozen=True, eq=False)
class StoredSolve:
    """What the overlay and a later partial solve need of a solve."""

    markers: MarkerTake  # cleaned, in the rig space of the time
    residuals: Floats  # (F, M) meters
    times: Floats  # (F,)
    rig_to_local: Floats  # (4, 4) to the face's own coordinates, which survive rescaling it

    @cached_property
    def marker_residuals(self) -> dict[str, float]:
        """The mean residual of each marker that has any."""
        measured = np.isfinite(self.residuals)
        sums = self.residuals.sum(axis=0, where=measured, dtype=np.float64)
        rows = zip(self.markers.names, sums, measured.sum(axis=0), strict=True)
        return {name: float(total / count) for name, total, count in rows if count}


class SolveInfo(NamedTuple):
    """What the panel says about a solve, read without decoding it."""

    take_token: str
    timing: Timing
    frame_count: int
    mean_residual: float
    mean_active_controls: float
    warnings: tuple[str, ...]


def store_take(scene: Scene, take: MarkerTake, use: TakeUse = "SOLVE") -> None:
    """Keep the take. A training take joins the others; any other replaces the last."""
    record = stored_record(scene)
    if use != "TRAINING":
        remove_takes(scene, use)
    block = new_block(_take_arrays(take))
    block["info"] = {
        "name": take.name,
        "names": list(take.names),
        "frame_count": take.frame_count,
        "rate": take.rate,
    }
    remember(block, take)
    if use not in record:
        record[use] = {}
    record[use][str(len(record[use]))] = block


def remove_takes(scene: Scene, use: TakeUse) -> None:
    blocks = _take_blocks(scene, use)
    stored_record(scene).pop(use, None)
    for block in blocks:
        release_block(block)


def take_infos(scene: Scene, use: TakeUse = "SOLVE") -> list[TakeInfo]:
    pairs = ((block["info"], block["token"]) for block in _take_blocks(scene, use))
    return [
        TakeInfo(info["name"], tuple(info["names"]), info["frame_count"], info["rate"], token)
        for info, token in pairs
    ]


def load_takes(scene: Scene, use: TakeUse = "SOLVE") -> list[MarkerTake]:
    return [decoded(block, _take_from) for block in _take_blocks(scene, use)]


def store_binding(face: Object, binding: MarkerBinding, origin: str | None = None) -> None:
    """Keep the binding. `origin` names the take or file that it came from, if that is new."""
    record = stored_record(face)
    record["binding"] = binding_to_json(binding)
    if origin is not None:
        record["binding_origin"] = origin


def load_binding(face: Object) -> MarkerBinding | None:
    text = stored_record(face, create=False).get("binding")
    return _parse_binding(text, f"the binding of {face.name}") if text else None


def binding_origin(face: Object) -> str:
    return str(stored_record(face, create=False).get("binding_origin", ""))


def matching_binding(face: Object, marker_names: tuple[str, ...]) -> MarkerBinding | None:
    """Return the face's binding if a take with these markers has the same marker set."""
    binding = load_binding(face)
    return binding if binding and is_same_marker_set(binding, marker_names) else None


def is_same_marker_set(binding: MarkerBinding, marker_names: tuple[str, ...]) -> bool:
    """Whether most of the markers that the binding uses are among these."""
    present = np.isin(binding.names, marker_names)
    used = present[binding.roles != Role.EXCLUDED]
    return bool((used if len(used) else present).mean() >= _SHARED_NAMES)


def store_solve(face: Object, result: SolveResult, take_token: str, timing: Timing) -> None:
    rig_to_local = np.array(face.matrix_world.inverted_safe()) @ rig_to_world(face)
    block = new_block(
        {
            **_take_arrays(result.markers),
            "residuals": result.residuals.astype(np.float32),
            "times": result.curves.times,
            "rig_to_local": rig_to_local,
            "binding": np.frombuffer(binding_to_json(result.binding).encode(), np.uint8),
        }
    )
    block["info"] = {
        "take_token": take_token,
        "timing": [float(value) for value in timing],
        "frame_count": len(result.curves.times),
        "mean_residual": result.mean_residual,
        "mean_active_controls": result.mean_active_controls,
        "warnings": list(result.warnings),
    }
    replace_block(face, "solve", block)
    store_solved_curves(face, result.curves, result.taught)


def store_solved_curves(face: Object, curves: ControlCurves, taught: ControlCurves | None) -> None:
    """Keep what the solver keyed, by which to tell the animator's edits from it."""
    arrays = {}
    for kind, each in (("solved", curves), ("taught", taught)):
        if each is not None:
            used = each.values.any(axis=0)
            arrays[f"{kind}_names"] = np.array(each.names)[used]
            arrays[kind] = each.values[:, used].astype(np.float32)
    replace_block(face, "solved_curves", new_block(arrays))


def load_result(face: Object) -> SolveResult | None:
    """Return the last solve without its head motion; None if an earlier release stored it."""
    record, solve = stored_record(face, create=False), load_solve(face)
    if solve is None or record.get("solved_curves") is None:
        return None
    packed, arrays = (
        block_arrays(record["solve"]).get("binding"),
        block_arrays(record["solved_curves"]),
    )
    if packed is None:
        return None
    curves = {
        kind: ControlCurves(tuple(arrays[f"{kind}_names"].tolist()), solve.times, arrays[kind])
        for kind in ("solved", "taught")
        if kind in arrays
    }
    return SolveResult(
        curves["solved"],
        HeadMotion(np.empty(0), np.empty((0, 3, 3)), np.empty((0, 3))),
        _parse_binding(packed.tobytes().decode(), f"the binding of {face.name}"),
        solve.markers,
        solve.residuals,
        taught=curves.get("taught"),
    )


def forget_solve(face: Object) -> None:
    for kind in ("solve", "solved_curves"):
        if block := stored_record(face, create=False).get(kind):
            del stored_record(face)[kind]
            release_block(block)


def store_examples(face: Object, examples: Sequence[Example]) -> None:
    """Keep the examples. They are apart from the binding, so that binding again loses none."""
    text = np.frombuffer(examples_to_json(examples).encode(), np.uint8)
    replace_block(face, "examples", new_block({"json": text}))


def load_examples(face: Object) -> tuple[Example, ...]:
    block = stored_record(face, create=False).get("examples")
    if block is None:
        return ()
    source = f"the examples of {face.name}"
    return decoded(block, lambda held: examples_from_json(held["json"].tobytes().decode(), source))


def solve_info(face: Object) -> SolveInfo | None:
    block = stored_record(face, create=False).get("solve")
    if block is None:
        return None
    info = block["info"].to_dict()
    return SolveInfo(
        **info | {"timing": Timing(*info["timing"]), "warnings": tuple(info["warnings"])}
    )


def load_solve(face: Object) -> StoredSolve | None:
    block = stored_record(face, create=False).get("solve")
    return None if block is None else decoded(block, _solve_from)


_parse_binding = lru_cache(maxsize=4)(binding_from_json)


def _take_blocks(scene: Scene, use: TakeUse) -> list[Text]:
    return [block for block in stored_record(scene, create=False).get(use, {}).values() if block]


def _take_arrays(take: MarkerTake) -> dict[str, Any]:
    return {
        "names": np.array(take.names),
        "positions": take.positions,
        "rate": take.rate,
        "status": take.status,
        "start_timecode": np.nan if take.start_timecode is None else take.start_timecode,
        "name": take.name,
    }


def _solve_from(arrays: Mapping[str, Any]) -> StoredSolve:
    rest = (arrays[name] for name in ("residuals", "times", "rig_to_local"))
    return StoredSolve(_take_from(arrays), *rest)


def _take_from(arrays: Mapping[str, Any]) -> MarkerTake:
    timecode = float(arrays["start_timecode"])
    return MarkerTake(
        tuple(arrays["names"].tolist()),
        arrays["positions"],
        float(arrays["rate"]),
        arrays["status"],
        None if np.isnan(timecode) else timecode,
        str(arrays["name"]),
    )
