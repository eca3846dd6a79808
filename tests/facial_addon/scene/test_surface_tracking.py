import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.surface_points import SurfacePoints
from facewright.core.rig.face_rig import FaceRig
from facewright.core.solve.drag.solver import Drag
from facewright.facial_addon.scene.live_pose import Preview, set_pose
from facewright.facial_addon.scene.rig_builder import build_face
from facewright.facial_addon.scene.rig_cache import cached_rig
from facewright.facial_addon.scene.surface_picking import part_vertex, pick_surface, rig_vertex
from facewright.facial_addon.scene.surface_tracking import Tracker, visible_locations
from facewright.sample_scenes.head import sample_rig
from facewright.tests.character_fixtures import add_skeleton, hang, link, skin, toy_character

SIDE = 6


@pytest.fixture
def sheet(empty_scene):
    """A bumpy sheet of 10 cm from x = 0, with quads, triangles and a hexagon."""
    random = np.random.default_rng(0)
    grid = np.indices((SIDE, SIDE)).reshape(2, -1).T * 0.02
    positions = np.column_stack([grid, random.normal(0, 0.002, len(grid))])
    firsts = [x * SIDE + y for x in range(SIDE - 1) for y in range(SIDE - 1)]
    polygons = [[n, n + SIDE, n + SIDE + 1, n + 1] for n in firsts if n not in (8, 20, 21)]
    polygons[5:5] = [[8, 14, 15], [8, 15, 9], [20, 26, 27, 28, 22, 21]]
    mesh = Mesh(positions, np.array([*map(len, polygons)]), np.concatenate(polygons))
    deltas = random.normal(0, 0.003, (4, len(grid), 3))
    deltas[:, :SIDE, 0] = 0
    return build_face(FaceRig.linear(mesh, "abcd", deltas), "Sheet")


def add(face, kind, **settings):
    modifier = face.modifiers.new(kind.title(), kind)
    for name, value in settings.items():
        setattr(modifier, name, value)


def picked(face, places):
    graph = bpy.context.evaluated_depsgraph_get()
    hits = [pick_surface(face, graph, (x, y, 1), (0, 0, -1)) for x, y in places]
    arrays = zip(*((hit.point.triangles[0], hit.point.weights[0]) for hit in hits), strict=True)
    return SurfacePoints(*map(np.array, arrays)), np.array([hit.location for hit in hits])


def misses(face, points, values):
    """How far (N, 3) Blender moves the points from where the tracker says that they go."""
    rig = cached_rig(face)
    tracker = Tracker(face, rig, points)
    before = tracker.locations()
    set_pose(face, rig.control_names, values)
    moves = rig.pose_points(tracker.stencils, np.array([values, np.zeros(len(values))]))
    expected = np.einsum("nij,nj->ni", tracker.to_world, moves[0] - moves[1])
    assert np.abs(expected).max() > 1e-3
    after = tracker.locations()
    graph = bpy.context.evaluated_depsgraph_get()
    assert np.allclose(visible_locations(face, graph, points), after)
    set_pose(face, rig.control_names, np.zeros(len(values)))
    return np.abs(after - before - expected)


def crease(face):
    random = np.random.default_rng(1)
    for name, domain in (("crease_edge", "EDGE"), ("crease_vert", "POINT")):
        values = face.data.attributes.new(name, "FLOAT", domain).data
        values.foreach_set("value", random.choice([0, 0, 0, 0, 0.2, 0.4, 1], len(values)))


def mask(face):
    face.vertex_groups.new(name="hidden").add([0, 1], 1.0, "REPLACE")
    add(face, "MASK", vertex_group="hidden", invert_vertex_group=True)


def subdivide(levels=2, quality=6, **settings):
    return lambda face: add(face, "SUBSURF", levels=levels, quality=quality, **settings)


STACKS = {
    "none": [],
    "level 1": [subdivide(1)],
    "default quality": [subdivide(quality=3)],
    "level 3": [subdivide(3)],
    "simple": [subdivide(subdivision_type="SIMPLE")],
    "no limit": [subdivide(use_limit_surface=False)],
    "corners": [subdivide(boundary_smooth="PRESERVE_CORNERS")],
    "creases": [crease, subdivide()],
    "mask": [mask],
    "mask and subdivision": [mask, subdivide()],
    "mirror": [lambda face: add(face, "MIRROR"), subdivide()],
    "solidify": [subdivide(), lambda face: add(face, "SOLIDIFY", thickness=0.001)],
    "nodes": [subdivide(), lambda face: add(face, "NODES")],
}


@pytest.mark.parametrize("stack", STACKS)
def test_picked_points_move_as_their_stencils_say(sheet, stack):
    for step in STACKS[stack]:
        step(sheet)
    points, locations = picked(sheet, np.random.default_rng(2).uniform(0.023, 0.09, (20, 2)))
    graph = bpy.context.evaluated_depsgraph_get()
    assert np.abs(visible_locations(sheet, graph, points) - locations).max() < 1e-6
    # Blender itself only approximates the surface at the sheet's corners and inside the hexagon.
    allowed = 1e-4 if stack in ("default quality", "simple") else 1e-5
    assert misses(sheet, points, [1, 0.5, 0.2, 0.8]).max() < allowed
    corners = SurfacePoints.at_vertices(np.arange(2, SIDE**2))
    errors = misses(sheet, corners, [1, 0.5, 0.2, 0.8])
    if stack == "mirror":  # the seam cannot leave its plane
        errors[: SIDE - 2, 0] = 0
    assert errors.max() < allowed


@pytest.mark.parametrize("levels", [0, 1])
def test_a_triangulated_surface_is_still_followed(sheet, levels):
    subdivide(levels)(sheet)
    add(sheet, "TRIANGULATE")
    points, locations = picked(sheet, np.random.default_rng(2).uniform(0.02, 0.08, (10, 2)))
    graph = bpy.context.evaluated_depsgraph_get()
    assert np.abs(visible_locations(sheet, graph, points) - locations).max() < 2e-3
    assert misses(sheet, points, [1, 0.5, 0.2, 0.8]).max() < 1e-5


def test_a_cage_vertex_is_the_evaluated_vertex_of_its_number(sheet, world_vertices):
    subdivide()(sheet)
    tracker = Tracker(sheet, cached_rig(sheet), SurfacePoints.at_vertices(np.arange(SIDE**2)))
    assert np.allclose(tracker.locations(), world_vertices(sheet)[: SIDE**2])


def turn_head(skeleton):
    skeleton.location, skeleton.rotation_euler, skeleton.scale = (1, 2, 3), (0.2, 0, 1), (1, 2, 1.5)
    head = skeleton.pose.bones["head"]
    head.rotation_quaternion, head.scale = (0.9, 0.2, 0.3, 0.1), (1.2, 0.9, 1)


@pytest.mark.parametrize("carrier", ["parent", "bone", "skin", "volume"])
def test_a_moving_head(sheet, carrier, empty_scene):
    empty_scene.unit_settings.scale_length = 0.5
    sheet.rotation_euler, sheet.scale = (0.3, 0.5, 0), (-1, 1.3, 0.8)
    if carrier == "parent":
        sheet.parent = link("Parent")
        sheet.parent.rotation_euler, sheet.parent.scale = (1, 0, 0.4), (2, 1, 0.5)
    else:
        skeleton = add_skeleton()
        if carrier == "bone":
            hang(sheet, skeleton, "head")
        else:
            skin(sheet, skeleton, head=0.6, neck=0.2)
            sheet.modifiers[0].use_deform_preserve_volume = carrier == "volume"
        turn_head(skeleton)
        if carrier == "volume":  # between scaled bones it is only followed to about 1%
            skeleton.pose.bones["head"].scale = (1, 1, 1)
    subdivide()(sheet)
    points = SurfacePoints.at_vertices(np.arange(SIDE**2))
    assert misses(sheet, points, [1, 0.5, 0.2, 0.8]).max() < 1e-5


def test_a_jaw_bone_and_its_teeth_on_a_turned_head(toy_face):
    skeleton, face, teeth = toy_character(toy_face)
    subdivide()(face)
    turn_head(skeleton)
    assert part_vertex(face, rig_vertex(face, teeth, 3)) == (teeth, 3)
    points = SurfacePoints.at_vertices(np.arange(16))
    assert misses(face, points, [0.5, 0.3, 0.6, 0.2]).max() < 1e-4


def test_a_drag_takes_the_visible_point_to_its_target(empty_scene, world_vertices):
    face, skeleton = build_face(sample_rig(), "Face"), add_skeleton()
    skin(face, skeleton, head=1)
    subdivide(1, quality=3)(face)
    turn_head(skeleton)
    rig = cached_rig(face)
    smile, brow = (
        rig.deltas[rig.shape_names.index(name)] for name in ("mouthSmileLeft", "browInnerUp")
    )
    vertices = np.linalg.norm([smile, brow], axis=2).argmax(axis=1)
    tracker = Tracker(face, rig, SurfacePoints.at_vertices(vertices))
    before, stencils = world_vertices(face)[vertices], tracker.stencils
    drag = Drag(rig, np.zeros(len(rig.controls)), stencils[:1], stencils[1:])
    wanted = tracker.to_world[0] @ smile[vertices[0]] / 2
    with Preview(face, rig.control_names) as preview:
        step = drag.step(np.linalg.solve(tracker.to_world[0], wanted))
        preview.show(step.controls)
    assert np.linalg.norm(wanted) > 3e-3
    moved = world_vertices(face)[vertices] - before
    assert np.linalg.norm(moved - [wanted, (0, 0, 0)], axis=1).max() < 1e-4
    solved = rig.pose_points(stencils, step.controls) - stencils.sample(rig.neutral.positions)
    assert np.abs(moved - np.einsum("nij,nj->ni", tracker.to_world, solved)).max() < 1e-5


def test_the_nearest_visible_part_is_picked(toy_face):
    _, face, teeth = toy_character(toy_face)
    ray = (0, -1, -0.03), (0, 1, 0)
    assert pick_surface(face, bpy.context.evaluated_depsgraph_get(), (1, -1, 0), ray[1]) is None
    hit = pick_surface(face, bpy.context.evaluated_depsgraph_get(), *ray)
    assert part_vertex(face, hit.point.triangles[0, 0])[0] == face
    assert np.allclose([hit.location, hit.normal], [(0, -0.1, -0.03), (0, -1, 0)], atol=1e-6)
    face.hide_set(True)
    hit = pick_surface(face, bpy.context.evaluated_depsgraph_get(), *ray)
    assert part_vertex(face, hit.point.triangles[0, 0])[0] == teeth


def test_what_cannot_be_followed_is_refused_by_name(sheet):
    rig = cached_rig(sheet)
    with pytest.raises(FacewrightError, match="no vertex 36"):
        rig_vertex(sheet, sheet, 36)
    with pytest.raises(FacewrightError, match="not on 'Sheet'"):
        Tracker(sheet, rig, SurfacePoints.at_vertices([36]))
    sheet.show_only_shape_key = True
    with pytest.raises(FacewrightError, match="Unpin"):
        Tracker(sheet, rig, SurfacePoints.at_vertices([0]))
    sheet.show_only_shape_key = False
    mask(sheet)
    with pytest.raises(FacewrightError, match="hides a point"):
        Tracker(sheet, rig, SurfacePoints.at_vertices([0]))
    add(sheet, "DECIMATE", ratio=0.3)
    with pytest.raises(FacewrightError, match="'Decimate' rebuilds 'Sheet'"):
        Tracker(sheet, rig, SurfacePoints.at_vertices([9]))
