"""How an engine would shade a compressed rig, from the normals parsed out of its files."""

import importlib
import json
import os
import struct
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats
from ..core.transfer.realtime.compression import compress_rig
from ..sample_scenes.performance import sample_performance
from .compression import TAKES, production_rig, real_take
from .reference_data import ict_rig
from .timing import at_most

# Positions and normals (2, V, 3), each target's deltas of both, and any animated weights.
_Parsed: TypeAlias = tuple[Floats, dict[str, Floats], list[Floats]]


def read_gltf(path: Path) -> _Parsed:
    content = path.read_bytes()
    if path.suffix == ".glb":
        end = 20 + struct.unpack_from("<I", content, 12)[0]
        document, buffer = json.loads(content[20:end]), content[end + 8 :]
    else:
        document, buffer = json.loads(content), path.with_suffix(".bin").read_bytes()

    def array(index: int) -> Any:
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        kind = {5123: "<u2", 5126: "<f4"}[accessor["componentType"]]
        values = np.frombuffer(buffer[view["byteOffset"] :][: view["byteLength"]], kind)
        return values.reshape(accessor["count"], -1)

    (mesh,) = document["meshes"]
    (piece,) = mesh["primitives"]
    z_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    base, *targets = (
        np.array([array(each[name]) for name in ("POSITION", "NORMAL")]) @ z_up
        for each in (piece["attributes"], *piece["targets"])
    )
    played = [
        array(animation["samplers"][channel["sampler"]]["output"]).reshape(-1, len(targets))
        for animation in document.get("animations", ())
        for channel in animation["channels"]
        if channel["target"]["path"] == "weights"
    ]
    return base, dict(zip(mesh["extras"]["targetNames"], targets, strict=True)), played


def read_fbx(path: Path) -> _Parsed:
    root, _ = importlib.import_module("io_scene_fbx.parse_fbx").parse(str(path))

    def child(element: Any, name: bytes) -> Any:
        return next(each for each in element.elems if each.id == name)

    def array(element: Any, name: bytes) -> Any:
        return np.array(child(element, name).props[0])

    mesh, *shapes = (each for each in child(root, b"Objects").elems if each.id == b"Geometry")
    positions = array(mesh, b"Vertices").reshape(-1, 3)
    corners = array(mesh, b"PolygonVertexIndex")
    layer, normals = child(mesh, b"LayerElementNormal"), np.zeros_like(positions)
    listed = array(layer, b"Normals").reshape(-1, 3)
    if child(layer, b"ReferenceInformationType").props[0] == b"IndexToDirect":
        listed = listed[array(layer, b"NormalsIndex")]
    by_vertex = child(layer, b"MappingInformationType").props[0] == b"ByVertice"
    normals[slice(None) if by_vertex else np.maximum(corners, ~corners)] = listed
    targets = {}
    for shape in shapes:
        target = targets[shape.props[1].split(b"\0")[0].decode()] = np.zeros((2, *positions.shape))
        for values, name in zip(target, (b"Vertices", b"Normals"), strict=True):
            values[array(shape, b"Indexes")] = array(shape, name).reshape(-1, 3)
    return np.array([positions, normals]), targets, []


def degrees(first: Floats, second: Floats) -> Any:
    crossed = np.linalg.norm(np.cross(first, second), axis=1)
    return np.degrees(np.arctan2(crossed, (first * second).sum(axis=1)))


def main() -> bool:
    from ..facial_addon.scene.files import new_scene
    from ..facial_addon.scene.key_shapes import set_positions
    from ..facial_addon.scene.realtime_export import export_compressed
    from ..facial_addon.scene.rig_builder import build_mesh

    new_scene()
    rig = production_rig(ict_rig())
    result = compress_rig(rig, typical=sample_performance())
    mesh, rest = build_mesh(rig.neutral, "Truth"), rig.neutral.positions

    def blender_normals(positions: Floats) -> Floats:
        set_positions(mesh.vertices, positions)
        mesh.update()
        normals = np.empty(positions.shape, np.float32)
        mesh.vertex_normals.foreach_get("vector", normals.ravel())
        return normals

    controls = real_take(rig, TAKES[0]).values[::100]
    weights, neutral = result.map.weights(rig, controls), blender_normals(rest)
    true = np.array([blender_normals(pose) for pose in rig.pose(controls)])
    moving = rig.deltas.any(axis=0).any(axis=1)

    def report(label: str, normals: Floats, order: Any) -> float:
        pairs = zip(normals, true[:, order], strict=True)
        angles = np.array([degrees(*pair) for pair in pairs])[:, moving[order]]
        print(f"  {label:<36}{angles.mean():.2f} mean, {np.quantile(angles, 0.99):.1f} at 99%")
        return float(angles.mean())

    print("Degrees from the original rig's normals, on an unseen real take")
    report("No morph normals", neutral + 0 * true, slice(None))
    alone = np.array([blender_normals(rest + delta) - neutral for delta in result.deltas])
    usual = report("Each shape at weight 1", neutral + np.tensordot(weights, alone, 1), slice(None))
    met = []
    with TemporaryDirectory() as folder:
        for name, read in (("rig.glb", read_gltf), ("rig.fbx", read_fbx)):
            export_compressed(path := Path(folder, name), result)
            base, targets, _ = read(path)
            deltas = np.array([targets[target][1] for target in result.map.names])
            # Some vertices coincide at rest, so their motion and normals tell them apart.
            own = np.hstack([rest, result.deltas.sum(axis=0), 1e-3 * neutral])
            motion = sum(target[0] for target in targets.values())
            order = KDTree(own).query(np.hstack([base[0], motion, 1e-3 * base[1]]))[1]
            mean = report(name, base[1] + np.tensordot(weights, deltas, 1), order)
            met.append(at_most(f"{name}: share of that at weight 1", mean / usual, 1.0))
    return all(met)


if __name__ == "__main__":
    status = 0 if main() else 1
    sys.stdout.flush()
    os._exit(status)  # bpy 4.5 can hang in its shutdown
