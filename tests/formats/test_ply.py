import struct

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.formats.mesh_file import read_mesh_file, write_mesh_file

POINTS = np.array([[0, 0, 0], [1.5, 0, 0], [1.5, 2, 0], [0, 2, -1], [3, 1, 0.25], [4, 4, 4]])
MIXED = [[0, 1, 2, 3], [1, 4, 2], [0, 1, 4, 5, 3]]
ENCODINGS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
CODES = {"uchar": "B", "int": "i", "uint32": "I", "ushort": "H", "float": "f", "float64": "d"}


def ply(encoding, elements, newline="\n"):
    """Encode {element: (property declarations, rows)} one value at a time."""
    header, body = ["ply", f"format {encoding} 1.0", "comment Zoë, end_header", "obj_info 1"], b""
    for name, (properties, rows) in elements.items():
        header += [f"element {name} {len(rows)}", *(f"property {each}" for each in properties)]
        for row in rows:
            typed = []
            for declared, value in zip(map(str.split, properties), row, strict=True):
                is_list = declared[0] == "list"
                typed += [(declared[1], len(value))] if is_list else []
                typed += [(declared[-2], each) for each in (value if is_list else [value])]
            if encoding == "ascii":
                body += (" ".join(str(value) for _, value in typed) + " " + newline).encode()
            else:
                body += b"".join(struct.pack(ENCODINGS[encoding] + CODES[t], v) for t, v in typed)
    return newline.join([*header, "end_header", ""]).encode() + body


def plain(faces=MIXED, points=POINTS):
    return {
        "vertex": (["float x", "float y", "float z"], points.tolist()),
        "face": (["list uchar int vertex_indices"], [[face] for face in faces]),
    }


@pytest.fixture
def read(saved):
    return lambda data: read_mesh_file(saved(data, "Scan.PLY"))


def polygons(mesh):
    return [p.tolist() for p in np.split(mesh.corner_vertices, np.cumsum(mesh.polygon_sizes))][:-1]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("faces", [MIXED, MIXED[::-1], MIXED[1:], [[0, 1, 2], [2, 3, 0]], []])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_properties_in_any_order(read, encoding, faces, newline):
    vertex = ["uchar red", "float64 z", "float nx", "float x", "list uchar ushort seen", "float y"]
    face = ["uchar flag", "list ushort uint32 vertex_index", "list uchar float texcoord", "int id"]
    elements = {
        "camera": (["float view_px", "int viewportx"], [[0.5, 640]]),
        "vertex": (vertex, [[10, z, 1, x, [7] * (n % 3), y] for n, (x, y, z) in enumerate(POINTS)]),
        "face": (face, [[13, f, POINTS[f, :2].ravel().tolist(), -1] for f in faces]),
        "edge": (["int vertex1", "int vertex2"], [[0, 1]]),
    }
    mesh = read(ply(encoding, elements, newline))
    np.testing.assert_array_equal(mesh.positions, POINTS)
    assert polygons(mesh) == faces
    if faces:
        np.testing.assert_array_equal(mesh.corner_uvs, POINTS[mesh.corner_vertices, :2])


def test_names_may_have_spaces_and_data_may_start_with_a_line_feed(read):
    elements = {"vertex": (["uchar red", "float x", "float y", "float z"], [[10, 1, 2, 3]])}
    data = ply("binary_little_endian", elements).replace(b"red", b"x error")
    assert read(data).positions.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("names", [("s", "t"), ("texture_u", "texture_v")])
def test_uvs_at_the_vertices(read, names):
    elements = plain(points=np.hstack([POINTS, POINTS[:, 1:]]))
    elements["vertex"][0].extend(f"float {name}" for name in names)
    mesh = read(ply("ascii", elements))
    np.testing.assert_array_equal(mesh.corner_uvs, POINTS[mesh.corner_vertices, 1:])


def test_decimal_commas_and_windows_normals_that_are_no_numbers(read):
    elements = plain(points=np.column_stack([POINTS, np.full(6, 77.0)]))
    elements["vertex"][0].append("float nx")
    data = ply("ascii", elements).replace(b"77.0", b"-1.#IND00", 3).replace(b"77.0", b"-nan(ind)")
    np.testing.assert_array_equal(read(data.replace(b"1.5", b"1,5")).positions, POINTS)


def test_triangle_strips(read):
    strips = (["list int int vertex_indices"], [[[0, 1, 3, 2, -1, 1, 4, 2]]])
    mesh = read(ply("binary_big_endian", {"vertex": plain()["vertex"], "tristrips": strips}))
    assert polygons(mesh) == [[0, 1, 3], [3, 1, 2], [1, 4, 2]]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_cut_anywhere_is_refused(read, encoding):
    data = ply(encoding, plain()).rstrip(b" \n")
    for length in range(len(data)):
        with pytest.raises(FacewrightError, match=r"Scan\.PLY"):
            read(data[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"ply\n", b"solid\n", "not a PLY"),
        (b"vertex 6", b"vertex 6000000000000", "lacks some of its 6,000,000,000,000"),
        (b"face 3", b"face 2", "more data than its header"),
        (b"vertex 6", b"vertex six", "damaged header at 'element vertex six'"),
        (b"float z", b"float w", "no vertices with x, y and z"),
        (b"0.25", b"nan", "no finite position for 1 of its vertices, first for vertex 4"),
        (b"0.25", b"oops", "damaged at 'oops'"),
        (b"3 1 4 2", b"3 1 6 2", "not among its 6"),
        (b"vertex_indices", b"corners", "no list 'vertex_indices'"),
    ],
)
def test_damage_is_named(read, old, new, message):
    with pytest.raises(FacewrightError, match=message):
        read(ply("ascii", plain()).replace(old, new, 1))


@pytest.mark.parametrize("name", ["out.ply", "out.OBJ"])
@pytest.mark.parametrize("faces", [MIXED, [], [[0, 1, 2, 3, 4] * 30]])
@pytest.mark.parametrize("with_uvs", [False, True])
def test_what_is_written_reads_back(tmp_path, name, faces, with_uvs):
    corners = np.array([vertex for face in faces for vertex in face], int)
    uvs = np.random.default_rng(0).random((len(corners), 2)) if with_uvs and faces else None
    write_mesh_file(
        tmp_path / name, Mesh(POINTS / 7, np.array([*map(len, faces)], int), corners, uvs)
    )
    mesh = read_mesh_file(tmp_path / name)
    np.testing.assert_allclose(mesh.positions, POINTS / 7, rtol=1e-7)
    assert polygons(mesh) == faces
    assert mesh.corner_uvs is None if uvs is None else np.allclose(mesh.corner_uvs, uvs)


@pytest.mark.parametrize("as_text", [False, True])
def test_blender_reads_our_file_and_we_read_its(empty_scene, tmp_path, as_text):
    import bpy

    corners = np.concatenate(MIXED)
    uvs = POINTS[corners, :2] / 4
    write_mesh_file(tmp_path / "ours.ply", Mesh(POINTS, np.array([4, 3, 5]), corners, uvs))
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "ours.ply"))
    data = bpy.context.object.data
    assert [list(polygon.vertices) for polygon in data.polygons] == MIXED
    data.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
    path = tmp_path / "theirs.ply"
    bpy.ops.wm.ply_export(filepath=str(path), ascii_format=as_text, export_normals=True)
    mesh = read_mesh_file(path)
    np.testing.assert_allclose(mesh.positions[mesh.corner_vertices], POINTS[corners])
