import numpy as np
import pytest
from scipy.spatial import ConvexHull

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import triangle_mesh
from facewright.core.geometry.rigid import Similarity, rotation_matrices
from facewright.core.geometry.sampling import sphere_directions, welded_vertices
from facewright.core.geometry.vectors import length
from facewright.core.progress import finish
from facewright.core.transfer.matching.openings import find_openings
from facewright.core.transfer.matching.relief_search import relief_steps
from facewright.core.transfer.matching.seams import welded_triangles, with_lips_parted
from facewright.core.transfer.matching.shell import Shell
from facewright.core.transfer.matching.source_face import study_source
from facewright.core.transfer.matching.workflow import (
    find_correspondence,
    matched_landmarks,
    source_landmarks,
)
from facewright.sample_scenes.head import piece_polygons, sample_rig

RIG = sample_rig()
REST = RIG.neutral.positions
JAW = RIG.deltas[RIG.shape_names.index("jawOpen")]
POSE = Similarity(rotation_matrices(np.array([1.0, -2.0, 0.5])), np.array([3.0, 1.0, -2.0]), 0.04)


@pytest.fixture(scope="module")
def face():
    return study_source(RIG)


@pytest.fixture(scope="module")
def marks():
    return source_landmarks(RIG)


@pytest.fixture(scope="module")
def other(face):
    """A simulated wider face with a shorter chin, as loose triangles wound at random."""
    x, y, z = face.shell.positions.T
    positions = POSE.apply(np.column_stack([1.12 * x, np.where(y < 30, 0.88 * y + 3.6, y), z]))
    triangles = RIG.neutral.triangles.copy()
    flipped = np.random.default_rng(0).random(len(triangles)) < 0.5
    triangles[flipped] = triangles[flipped, ::-1]
    origins = triangles.ravel()
    mesh = triangle_mesh(positions[origins], np.arange(len(origins)).reshape(-1, 3))
    return mesh, origins, positions, find_correspondence(RIG, mesh)


def test_features_land_on_features(other, marks):
    mesh, _, positions, match = other
    assert (match.method, match.warnings) == ("shape", ())
    for name, place in matched_landmarks(RIG, mesh, match).items():
        assert length(place - positions[marks[name]]) / POSE.scale < 3, name


def test_lips_and_teeth_stay_with_their_jaw(other):
    _, origins, _, match = other
    misses = length(match.points.sample(JAW) - JAW[origins])
    assert misses[match.trust > 0].max() < 0.4 * length(JAW).max()


@pytest.mark.parametrize(
    "kind", [["left eye"], ["lower teeth", "lower gum"], ["upper teeth", "upper gum"], ["tongue"]]
)
def test_loose_parts_match_their_kind(other, kind):
    _, origins, _, match = other
    vertices = RIG.neutral.corner_vertices.reshape(-1, 4)[piece_polygons(*kind)]
    own = np.isin(origins, vertices)
    assert match.trust[own].min() == 1
    assert np.isin(match.points.triangles[own], vertices).all()


def test_landmarks_guide_a_creature_and_doubt_remains(face, marks):
    directions = sphere_directions(3000)
    radii, center = np.array([80, 110, 95]), np.array([0, 40, -85])
    egg = triangle_mesh(directions * radii + center, ConvexHull(directions).simplices)
    places = {}
    for name in ("Chin", "Lip Corner L", "Lip Corner R", "Inner Brow L", "Inner Brow R"):
        way = (face.shell.positions[marks[name]] - center) / radii
        places[name] = center + radii * way / length(way)
    match = find_correspondence(
        RIG, egg, "shape", {n: (REST[marks[n]], p) for n, p in places.items()}
    )
    found = matched_landmarks(RIG, egg, match)
    assert max(length(found[name] - place) for name, place in places.items()) < 4
    assert "doubtful" in match.warnings[0]
    assert "No slit" in match.warnings[1]


def test_relief_finds_a_cartoon_face(face, marks):
    x, y, z = face.shell.positions.T
    cartoon = POSE.apply(np.column_stack([1.25 * x, np.where(y < 50, 0.7 * y + 15, y), z]))
    [guess] = finish(relief_steps(face.shell, cartoon, face.shell.triangles, 1))
    chosen = list(marks.values())
    assert length(guess.apply(cartoon[chosen]) - face.shell.positions[chosen]).mean() < 15


def test_lips_cut_but_not_moved_apart_are_a_slit():
    x, y = np.mgrid[-50:51:5, -30:31:5].reshape(2, -1).astype(float)
    grid = np.arange(len(x)).reshape(21, 13)
    a, b, c, d = (
        each.ravel() for each in (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:])
    )
    triangles = np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    on_cut = (y == 0) & (np.abs(x) < 25)
    below = on_cut[triangles] & (y[triangles].mean(axis=1, keepdims=True) < 0)
    mesh = triangle_mesh(
        np.tile(np.column_stack([x, y, 0 * x]), (2, 1)), triangles + len(x) * below
    )
    sealed = Shell(mesh.positions, welded_triangles(mesh, welded_vertices(mesh)))
    mouth = {"mouth": np.zeros(3)}
    assert not find_openings(sealed, mouth)
    parted, _ = with_lips_parted(mesh, sealed, np.zeros(3))
    outline = find_openings(parted, mouth)["mouth"].outline(mesh.positions)
    assert np.abs(outline[..., 1]).max() < 1e-6
    assert np.ptp(outline[..., 0]) == pytest.approx(50, abs=2)


def test_bad_input_is_refused():
    corners = np.indices((2, 2, 2)).reshape(3, -1).T.astype(float)
    cube = triangle_mesh(corners, ConvexHull(corners).simplices)
    for target, arguments, message in (
        (cube, (), "too few for a face"),
        (cube, ("nearest",), "Choose from"),
        (cube, ("shape", {"Chin": (np.zeros(3), np.zeros(2))}), "'Chin'"),
        (triangle_mesh(corners * np.nan, cube.triangles), (), "not numbers"),
        (triangle_mesh(corners, cube.triangles[:0]), (), "no faces"),
    ):
        with pytest.raises(FacewrightError, match=message):
            find_correspondence(RIG, target, *arguments)
