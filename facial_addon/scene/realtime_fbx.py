"""Fill in an FBX file's morph normals, which Blender writes as zeros, with Blender's own parser."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from ...core.geometry.mesh import Mesh
from ...formats.gltf_normals import NormalFit

_ADDERS = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64",
    "F": "float32", "D": "float64", "R": "bytes", "S": "string", "b": "bool_array",
    "c": "byte_array", "i": "int32_array", "l": "int64_array",
    "f": "float32_array", "d": "float64_array",
}  # fmt: skip


def replace_morph_normals(path: Path, fit: NormalFit) -> None:
    parser, encoder = (
        importlib.import_module(f"io_scene_fbx.{name}") for name in ("parse_fbx", "encode_bin")
    )
    root, version = parser.parse(str(path))
    parents = {link.props[1]: link.props[2] for link in _child(root, b"Connections").elems}
    objects = {each.props[0]: each for each in _child(root, b"Objects").elems}
    shapes: dict[int, list[Any]] = {}
    for number, each in objects.items():
        if each.id == b"Geometry" and each.props[2] == b"Shape":
            deformer = parents[parents[number]]  # by way of the shape's channel
            shapes.setdefault(parents[deformer], []).append(each)
    for mesh, own in shapes.items():
        _replace(objects[mesh], own, fit)

    def encoded(element: Any) -> Any:
        result = encoder.FBXElem(element.id)
        for kind, value in zip(element.props_type, element.props, strict=True):
            getattr(result, f"add_{_ADDERS[chr(kind)]}")(value)
        result.elems.extend(map(encoded, element.elems))
        return result

    with encoder.FBXElem.enable_multithreading_cm():
        whole = encoded(root)
    encoder.write(str(path), whole, version)


def _replace(mesh: Any, shapes: list[Any], fit: NormalFit) -> None:
    positions, corners = (
        _values(mesh, b"Vertices").reshape(-1, 3),
        _values(mesh, b"PolygonVertexIndex"),
    )
    sizes = np.diff(np.flatnonzero(corners < 0), prepend=-1)  # a polygon's last index is inverted
    triangles = Mesh(positions, sizes, np.where(corners < 0, ~corners, corners)).triangles
    deltas = np.zeros((len(shapes), *positions.shape), np.float32)
    for delta, shape in zip(deltas, shapes, strict=True):
        delta[_values(shape, b"Indexes")] = _values(shape, b"Vertices").reshape(-1, 3)
    names = [shape.props[1].split(b"\x00\x01")[0].decode() for shape in shapes]
    if (fitted := fit(names, positions, triangles, deltas)) is None:
        return
    for shape, delta, normals in zip(shapes, deltas, fitted, strict=True):
        listed = delta.any(axis=1) | normals.any(axis=1)
        listed[0] |= not listed.any()  # some engines crash on an empty shape
        _child(shape, b"Indexes").props[0] = np.flatnonzero(listed).astype(np.int32)
        _child(shape, b"Vertices").props[0] = delta[listed].astype(np.float64).ravel()
        _child(shape, b"Normals").props[0] = normals[listed].astype(np.float64).ravel()


def _child(element: Any, name: bytes) -> Any:
    return next(each for each in element.elems if each.id == name)


def _values(element: Any, name: bytes) -> Any:
    return np.array(_child(element, name).props[0])
