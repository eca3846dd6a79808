"""Recorded and simulated flights as plain curves, and an object's location keys as a track."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Collection, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.motion.position_track import PositionTrack
from . import fcurves
from .face_parts import scene_unit, transformed
from .record import check_version
from .timing import Timing

_MARK, _VERSION = "facewright_flight_path", 1
_COLORS = {"Recorded": (0.1, 0.45, 1.0, 1.0), "Simulated": (1.0, 0.35, 0.02, 1.0)}


def show_flights(
    scene: Scene, tracks: Sequence[PositionTrack], paths: Sequence[Floats], radius: float
) -> None:
    """Replace the flights on show. The recorded curves keep their times, to be fitted again."""
    old = _paths(scene)
    homes = [each for path in old[:1] for each in path.users_collection]
    home: Collection = homes[0] if homes else bpy.data.collections.new("Ball Flights")
    if not homes:
        scene.collection.children.link(home)
    bpy.data.batch_remove([*old, *(path.data for path in old if path.data.users == 1)])
    unit = scene_unit(scene)
    for track, simulated in zip(tracks, paths, strict=True):
        track = track.measured()
        for kind, points in zip(_COLORS, (track.positions, simulated), strict=True):
            path = _curve(f"{track.name[:50]} {kind}", points / unit, radius / unit / 4, kind)
            path[_MARK] = {"version": _VERSION, "name": track.name}
            if kind == "Recorded":
                path[_MARK]["times"] = track.times.tolist()
            home.objects.link(path)


def shown_flights(scene: Scene) -> list[PositionTrack]:
    """Return the recorded flights on show, in meters."""
    tracks = []
    for path in _paths(scene):
        check_version(path[_MARK], _VERSION, path)
        if "times" not in path[_MARK]:
            continue
        times = np.array(path[_MARK]["times"])
        points = np.array([each.co[:3] for spline in path.data.splines for each in spline.points])
        if len(points) != len(times):
            raise FacewrightError(f"Points of '{path.name}' were added or removed. Delete it.")
        meters = points * scene_unit(scene)
        tracks.append(PositionTrack(path[_MARK]["name"], times, meters, 1.0))
    return tracks


def keyed_track(scene: Scene, prop: Object) -> PositionTrack:
    """Return the object's place in the world at its location keys, by seconds from frame 0."""
    curves = {c.array_index: c for c in fcurves.action_curves(prop) if c.data_path == "location"}
    if not any(len(curve.keyframe_points) for curve in curves.values()):
        raise FacewrightError(f"'{prop.name}' has no location keys. Choose a tracked object.")
    frames = np.unique(np.concatenate([*map(fcurves.key_frames, curves.values())])).astype(float)
    places = np.tile(np.array(prop.location), (len(frames), 1))
    for axis, curve in curves.items():
        places[:, axis] = fcurves.sample_curve(curve, frames)
    space = _space(prop)
    world = transformed(space, places)
    return PositionTrack(prop.name, frames / Timing.of(scene).fps, world)


def key_track(scene: Scene, prop: Object, track: PositionTrack) -> None:
    """Key the track's measured samples in a copy of the object's action."""
    fcurves.check_animatable(prop, prop.name)
    track, space = track.measured(), np.linalg.pinv(_space(prop))
    places = transformed(space, track.positions)
    fcurves.start_action(prop, f"{prop.animation_data.action.name} Bridged", ["location"])
    fcurves.key_columns(prop, "location", Timing.of(scene, 0).frames(track.times), places)


def _space(prop: Object) -> Floats:
    parent = prop.parent
    return np.array(parent.matrix_world @ prop.matrix_parent_inverse) if parent else np.eye(4)


def _paths(scene: Scene) -> list[Object]:
    return [each for each in scene.objects if each.type == "CURVE" and each.get(_MARK)]


def _curve(name: str, points: Floats, thickness: float, kind: str) -> Object:
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.bevel_depth, curve.bevel_resolution = "3D", thickness, 1
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.column_stack([points, np.ones(len(points))]).ravel())
    label = f"{kind} Flight"
    if not (material := bpy.data.materials.get(label)):
        material = bpy.data.materials.new(label)
        material.diffuse_color = _COLORS[kind]
    curve.materials.append(material)
    path = bpy.data.objects.new(name, curve)
    path.color, path.hide_render = _COLORS[kind], True
    return path
