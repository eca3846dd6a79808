"""The cases of `scaling`. Each makes its input in the current folder, and returns the job."""

import importlib
import io
import json
from collections.abc import Callable
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from math import isqrt
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
import soundfile

from .. import register
from ..core.markers.take import MarkerTake
from ..core.rig.curves import ControlCurves
from ..core.rig.face_rig import FaceRig
from ..core.rig.handles import key_handles
from ..core.solve.diagnostics import diagnose
from ..core.solve.workflow import solve_take
from ..facial_addon.scene.files import new_scene
from ..facial_addon.scene.results import KeyOptions, apply_result
from ..facial_addon.scene.rig_builder import build_face
from ..facial_addon.scene.rig_reader import read_rig
from ..formats.bvh import write_bvh
from ..formats.film import write_film
from ..formats.footage import open_footage
from ..formats.live_link import read_live_link, write_live_link
from ..formats.mesh_file import write_mesh_file
from ..formats.number_table import format_rows
from ..formats.rig_file import write_rig
from ..formats.takes import read_take, write_take
from ..formats.timings import read_timings
from ..pipeline import cli
from ..pipeline.batch.report import write_report
from ..sample_scenes.head import sample_rig
from ..sample_scenes.other_head import stout_head
from ..sample_scenes.take import sample_take
from .batch_report import measured_take, run_of
from .body_data import cmu_take
from .drag_scenes import ict_with_shapes
from .drift_cases import drifted, noisy_track, there_and_on
from .long_take import lengthened
from .reference_data import DATA, SCAN_SESSION, ict_rig
from .simulated_actor import Actor, made_up_controls, marker_places, simulate_scans, simulate_take
from .simulated_stranger import simulate_stranger
from .upres_accuracy import write_scans

TIMES = 10
_VERTICES = len(sample_rig().neutral.positions)
_SAID = "He turned sharply, and faced Gregson across the table. "  # in arctic_a0009

Job = Callable[[], object]


class Case(NamedTuple):
    prepare: Callable[[int], Job]
    usual: int
    unit: str
    work: float = TIMES  # how many times as much there is to do at the larger size
    why: str = ""


def _command(line: str) -> Job:
    importlib.import_module(f"..pipeline.{line.split()[0]}_command", __package__)

    def job() -> None:
        with redirect_stderr(io.StringIO()) as said:
            if cli.main(line.split()):
                raise RuntimeError(said.getvalue())

    return job


def _operators() -> Any:
    new_scene()
    register()
    return bpy.ops.facewright  # type: ignore[attr-defined]


def _refined(rig: FaceRig, vertices: int) -> FaceRig:
    """Return a rig of quads with the same surface and shapes, and about this many vertices."""
    import bmesh  # which exists only once bpy is loaded

    times = vertices // len(rig.neutral.positions)
    new_scene()
    face: Any = build_face(FaceRig.linear(rig.neutral, rig.shape_names, rig.deltas), "Face")
    mesh: Any = bmesh.new()
    mesh.from_mesh(face.data)
    side = isqrt(times)
    bmesh.ops.subdivide_edges(mesh, edges=mesh.edges, cuts=side - 1, use_grid_fill=True)
    bmesh.ops.poke(mesh, faces=list(mesh.faces)[: (times - side**2) * len(face.data.vertices)])
    mesh.to_mesh(face.data)
    finer = read_rig(face)
    return replace(rig, neutral=finer.neutral, deltas=finer.deltas)


def _stranger(frames: int, markers: int) -> MarkerTake:
    return simulate_stranger(ict_rig(), markers, seed=0, frames=frames, rate=60).take


def _write_table(name: str, titles: list[str], times: Any, positions: Any) -> None:
    rows = format_rows([(times[:, None], 6), (positions.reshape(len(times), -1), 5)], ",")
    Path(name).write_text(",".join(["time", *titles]) + "\n" + rows, encoding="utf-8")


def _read_trc(frames: int) -> Job:
    write_take("take.trc", _stranger(frames, 100))
    return partial(read_take, "take.trc")


def _read_table(frames: int) -> Job:
    take = _stranger(frames, 100)
    titles = [f"{name}_{axis} (m)" for name in take.names for axis in "xyz"]
    _write_table("take.csv", titles, take.times, take.positions)
    return partial(read_take, "take.csv")


def _read_live_link(frames: int) -> Job:
    real = read_live_link(DATA / "curves" / SCAN_SESSION).curves
    values = np.resize(real.values, (frames, len(real.names)))
    write_live_link("take.csv", ControlCurves(real.names, np.arange(frames) / 60, values))
    return partial(read_live_link, "take.csv")


def _solve_curves(frames: int) -> Job:
    _read_live_link(frames)
    write_rig("rig.npz", ict_rig())
    return _command("solve take.csv --rig rig.npz -o out.csv")


def _solve(rig: FaceRig, take: MarkerTake) -> Job:
    write_rig("rig.npz", rig)
    write_take("take.c3d", take)
    return _command("solve take.c3d --rig rig.npz -o out.csv")


def _keying(frames: int) -> Job:
    take = lengthened(sample_take(), frames)
    result, face = solve_take(sample_rig(), take), build_face(sample_rig(), "Face")
    bpy.context.view_layer.objects.active = face  # type: ignore[union-attr]
    scene: Any = bpy.context.scene
    return partial(apply_result, scene, face, take, result, KeyOptions(head_target=face))


def _key_solve(frames: int) -> Job:
    _operators()
    return _keying(frames)


def _drag_on_layer(frames: int) -> Job:
    operators = _operators()
    _keying(frames)()
    corner = next(v for name, v in key_handles(sample_rig()).items() if "corner" in name.lower())

    def drag(frame: int) -> object:
        bpy.context.scene.frame_set(frame)  # type: ignore[union-attr]
        return operators.drag_point(vertex=corner, translation=(0, 0, 0.002))

    drag(10)  # reads the rig, once
    return lambda: [drag(frame) for frame in range(40, 240, 40)]


def _export_gltf(frames: int) -> Job:
    operators = _operators()
    _keying(frames)()
    return partial(operators.export_animation, filepath=str(Path("out.glb").absolute()))


def _lip_sync_timings(seconds: int) -> Job:
    phones = read_timings(DATA / "speech" / "arctic_a0009_phone.lab").phones
    starts = np.arange(0, seconds, phones[-1].end)
    lines = (f"{at + a:.4f} {at + b:.4f} {name}\n" for at in starts for name, a, b in phones)
    Path("line.lab").write_text("".join(lines), encoding="utf-8")
    write_rig("rig.npz", sample_rig())
    return _command("lipsync line.lab --rig rig.npz -o out.csv")


def _lip_sync_sound(seconds: int, text: bool = False) -> Job:
    samples, rate = soundfile.read(DATA / "speech" / "arctic_a0009.wav")
    soundfile.write("line.wav", np.tile(samples, seconds // 3), rate)
    if text:  # which is found beside its sound
        Path("line.txt").write_text(_SAID * (seconds // 3), encoding="utf-8")
    write_rig("rig.npz", sample_rig())
    return _command("lipsync line.wav --rig rig.npz -o out.csv")


def _train(scans: int, vertices: int) -> Job:
    actor = Actor(_refined(sample_rig(), vertices))
    controls = made_up_controls(actor.rig, 3000)
    write_scans(Path(), simulate_scans(actor, scans, controls=controls[::6]).scans)
    write_take("take.c3d", simulate_take(actor, marker_places(actor, 100), controls[:600]))
    return _command("train scans --neutral neutral.obj --up Z --markers take.c3d -o model.npz")


def _transfer(vertices: int) -> Job:
    bare = _refined(replace(sample_rig(), neutral=stout_head()), vertices).neutral
    order = np.random.default_rng(0).permutation(len(bare.positions))
    corners = np.argsort(order)[bare.corner_vertices]
    write_mesh_file(
        Path("head.ply"), type(bare)(bare.positions[order], bare.polygon_sizes, corners)
    )
    return _command("transfer --to head.ply -o out.npz")


def _compress(vertices: int) -> Job:
    write_rig("rig.npz", _refined(sample_rig(), vertices))
    return _command("compress rig.npz --shapes 32 -o out.npz")


def _bake_wrinkles(texels: int) -> Job:
    operators = _operators()
    operators.add_sample_scans()
    operators.add_wrinkle_masks()
    return partial(operators.bake_wrinkle_maps, size=isqrt(texels))


def _track_video(frames: int) -> Job:
    images = [frame.image for frame in open_footage(DATA / "video" / "bbaf2n.mpg").frames()]
    write_film("clip.mp4", islice(cycle(images + images[::-1]), frames), 25)
    return _command("track clip.mp4 -o out.c3d")


def _drift(frames: int) -> Job:
    walk = cmu_take("16_32")
    walk = there_and_on(walk, frames // len(walk)).cut(slice(frames))
    write_bvh("take.bvh", drifted(walk, "wandering"))
    track = noisy_track(walk)
    _write_table("track.csv", ["x", "y", "z"], track.times, track.positions)
    return _command("stage drift take.bvh --track track.csv --unit m --up z -o out.bvh")


def _report(takes: int) -> Job:
    rig, take = sample_rig(), sample_take()
    figures = json.dumps(diagnose(rig, take, solve_take(rig, take)).to_json())
    records = [measured_take(f"take{number}", json.loads(figures)) for number in range(takes)]
    return partial(write_report, run_of(Path("out"), records), pictures=0)


CASES = {
    "read-trc": Case(_read_trc, 6000, "frames"),
    "read-table": Case(_read_table, 6000, "frames"),
    "read-live-link": Case(_read_live_link, 18_000, "frames"),
    "solve-markers": Case(lambda n: _solve(ict_rig(), _stranger(2000, n)), 60, "markers"),
    "solve-vertices": Case(
        lambda n: _solve(_refined(sample_rig(), n), sample_take()), _VERTICES, "vertices"
    ),
    "solve-controls": Case(
        lambda n: _solve(ict_with_shapes(n), _stranger(1000, 100)),
        57,
        "controls",
        TIMES**2,
        "every frame's solve multiplies by a dense matrix of controls by controls.",
    ),
    "solve-curves": Case(_solve_curves, 18_000, "frames"),
    "key-solve": Case(_key_solve, 3600, "frames"),
    "drag-on-layer": Case(_drag_on_layer, 3600, "frames"),
    "export-gltf": Case(_export_gltf, 1800, "frames"),
    "lip-sync-timings": Case(_lip_sync_timings, 60, "seconds"),
    "lip-sync-sound": Case(_lip_sync_sound, 12, "seconds"),
    "lip-sync-text": Case(partial(_lip_sync_sound, text=True), 12, "seconds"),
    "train-scans": Case(partial(_train, vertices=_VERTICES), 30, "scans"),
    "train-vertices": Case(partial(_train, 30), _VERTICES, "vertices"),
    "transfer": Case(_transfer, _VERTICES, "vertices"),
    "compress": Case(_compress, _VERTICES, "vertices"),
    "bake-wrinkles": Case(_bake_wrinkles, 512**2, "texels"),
    "track-video": Case(_track_video, 75, "frames"),
    "drift": Case(_drift, 3600, "frames"),
    "report": Case(_report, 200, "takes"),
}
