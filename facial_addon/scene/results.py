"""Put a finished solve into the scene."""

import math
from dataclasses import dataclass
from pathlib import PurePath

import bpy
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.markers.take import MarkerTake
from ...core.rig.curves import ControlCurves, HeadMotion
from ...core.solve.result import SolveResult
from . import storage
from .animation import check_keyable, revise_curves, write_curves
from .body_shapes import body_controls
from .controls import face_channels
from .deformer_rig_doubling import doubled_motion
from .head_motion import check_head_target, write_head_motion
from .layer_takes import set_aside_warnings
from .overlay_keys import outdate_layers
from .timing import Timing, refresh_frame


@dataclass(frozen=True)
class KeyOptions:
    """How a solve is keyed."""

    start_frame: float | None = None  # of the take's first sample; by default the scene's first
    key_tolerance: float = 0.0
    head_target: Object | None = None
    head_bone: str = ""
    kept: tuple[str, ...] = ()  # controls whose present animation stays
    head_follows_body: bool = False  # add the head bone's turn to the body's


def check_applicable(scene: Scene, face: Object, options: KeyOptions) -> None:
    """Refuse now whatever would stop a result from being applied whole."""
    check_keyable(face)
    check_head_target(options.head_target, options.head_bone)
    head = options.head_target, options.head_bone
    if options.head_bone and any(each.address[:2] == head for each in face_channels(face)):
        raise FacewrightError(
            f"'{options.head_bone}' is one of the face's controls. Choose the head's own bone."
        )
    for owner in (scene, face):
        storage.stored_record(owner, create=False)


def apply_result(
    scene: Scene,
    face: Object,
    take: MarkerTake,
    result: SolveResult,
    options: KeyOptions | None = None,
) -> tuple[str, ...]:
    """Key the curves and the head's motion, and store the take, binding and solved markers.

    The scene's end frame moves later if the take needs it. Its rate is never changed.
    Return warnings about layers that were made on another take, or are now out of date.
    """
    timing = _key(
        scene, face, result.curves, result.head, _action_name(take), options, _face_places(result)
    )
    reused = storage.matching_binding(face, take.names) is not None
    storage.store_binding(face, result.binding, None if reused else take.name)
    if take not in storage.load_takes(scene):
        storage.store_take(scene, take)
    storage.store_solve(face, result, storage.take_infos(scene)[0].token, timing)
    return (*set_aside_warnings(face), *outdate_layers(face), *doubled_motion(face))


def apply_curves(
    scene: Scene,
    face: Object,
    curves: ControlCurves,
    head: HeadMotion | None,
    name: str,
    options: KeyOptions | None = None,
) -> tuple[str, ...]:
    """Key curves that came from no markers, and the head's motion if there is any.

    The scene's end frame moves later if they need it. The last marker solve is forgotten, since
    its markers and residuals no longer describe the face. Return warnings as `apply_result` does.
    """
    _key(scene, face, curves, head, name, options)
    storage.forget_solve(face)
    return (*set_aside_warnings(face), *outdate_layers(face), *doubled_motion(face))


def apply_revision(
    scene: Scene,
    face: Object,
    take: MarkerTake,
    previous: ControlCurves,
    result: SolveResult,
    timing: Timing,
    options: KeyOptions,
) -> tuple[str, ...]:
    """Key the part of the take that was solved again, and return warnings. Head motion stays."""
    body = body_controls(face, result.curves, _face_places(result))
    revise_curves(
        face,
        previous,
        _without(result.curves, (*options.kept, *body)),
        timing,
        name=_action_name(take),
        key_tolerance=options.key_tolerance,
    )
    refresh_frame(scene)
    storage.store_solve(face, result, storage.take_infos(scene)[0].token, timing)
    return outdate_layers(face)


def _key(
    scene: Scene,
    face: Object,
    curves: ControlCurves,
    head: HeadMotion | None,
    name: str,
    options: KeyOptions | None,
    places: Floats | None = None,
) -> Timing:
    options = options or KeyOptions()
    curves = _without(curves, options.kept)
    if not len(curves.times):
        raise FacewrightError(f"'{name}' has no samples to key. Choose another take.")
    check_applicable(scene, face, options)
    check_keyable(face, curves.names)
    curves = _without(curves, body_controls(face, curves, places))
    timing = Timing.of(scene, options.start_frame)
    before = set(bpy.data.actions)
    if head is not None:
        write_head_motion(
            face,
            head,
            name=f"{name} head",
            target=options.head_target,
            bone=options.head_bone,
            start_frame=timing.start_frame,
            follows_body=options.head_follows_body,
        )
    write_curves(
        face, curves, name=name, start_frame=timing.start_frame, key_tolerance=options.key_tolerance
    )
    for action in set(bpy.data.actions) - before:  # steps on the way, when a skeleton gets both
        if action.users == action.use_fake_user:
            bpy.data.actions.remove(action)
    scene.frame_end = max(scene.frame_end, math.ceil(timing.frames(curves.times)[-1]))
    refresh_frame(scene)
    return timing


def _face_places(result: SolveResult) -> Floats:
    places: Floats = result.binding.anchors[result.binding.on_face]
    return places


def _action_name(take: MarkerTake) -> str:
    return PurePath(take.name).stem or take.name


def _without(curves: ControlCurves, names: tuple[str, ...]) -> ControlCurves:
    columns = [column for column, name in enumerate(curves.names) if name not in names]
    kept = tuple(curves.names[column] for column in columns)
    return ControlCurves(kept, curves.times, curves.values[:, columns], curves.start_timecode)
