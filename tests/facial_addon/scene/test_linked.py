import bpy
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.facial_addon.scene.controls import face_channels, pick_controls
from facewright.facial_addon.scene.face_parts import face_parts, rig_to_world, transformed
from facewright.facial_addon.scene.files import new_scene, open_rig, save_blend
from facewright.facial_addon.scene.results import apply_curves
from facewright.facial_addon.scene.rig_reader import find_face, read_rig
from facewright.tests.character_fixtures import drive, link, toy_character

POSE = ControlCurves(("a", "jawOpen"), np.array([0, 1.0]), np.array([[0, 0], [0.8, 0.6]]))


@pytest.fixture
def library(toy_face, tmp_path):
    """A file with a character in a collection, and the character's vertices in `POSE`."""
    skeleton, face, teeth = toy_character(toy_face)
    key = face.data.shape_keys
    drive(key.key_blocks["b"], "value", "a*a", a=(key, 'key_blocks["a"].value'))
    pick_controls(face, ["jaw:rx"])
    collection = bpy.data.collections.new("Character")
    bpy.context.scene.collection.children.link(collection)
    for each in (skeleton, face, teeth):
        collection.objects.link(each)
    expected = read_rig(face).pose(POSE.values[1])
    save_blend(tmp_path / "library.blend")
    new_scene()
    return str(tmp_path / "library.blend"), expected


def link_character(path, way):
    scene = bpy.context.scene
    with bpy.data.libraries.load(path, link=True) as (source, wanted):
        wanted.collections, wanted.objects = source.collections, source.objects
    (collection,) = wanted.collections
    if way == "objects":
        for each in wanted.objects:
            scene.collection.objects.link(each)
    elif way == "collection":
        scene.collection.children.link(collection)
    elif way == "override":
        collection.override_hierarchy_create(scene, scene.view_layers[0], do_fully_editable=True)
    else:
        instance = link("Character")
        instance.instance_type, instance.instance_collection = "COLLECTION", collection
        instance.location.x = 2
    bpy.context.view_layer.update()


@pytest.mark.parametrize("way", ["objects", "collection", "instance", "override"])
def test_a_linked_character_is_overridden_and_plays_after_reload(
    library, world_vertices, tmp_path, way
):
    path, expected = library
    link_character(path, way)
    save_blend(tmp_path / "shot.blend")
    face = open_rig(tmp_path / "shot.blend")
    pick_controls(face, ["jaw:rx=0..30", "jaw:rz"])
    apply_curves(bpy.context.scene, face, POSE, None, "take")
    save_blend(tmp_path / "solved.blend")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "solved.blend"), use_scripts=False)
    face = find_face(bpy.context.scene)
    assert len(bpy.context.scene.objects) == 3
    assert len(face_channels(face)) == 2
    shown = world_vertices(*face_parts(face), frame=25)
    assert face.matrix_world.translation.x == (2 if way == "instance" else 0)
    np.testing.assert_allclose(shown, transformed(rig_to_world(face), expected), atol=1e-4)


def test_a_linked_face_is_read_but_not_keyed_without_an_override(library):
    path, expected = library
    link_character(path, "objects")
    face = find_face(bpy.context.scene)
    np.testing.assert_allclose(read_rig(face).pose(POSE.values[1]), expected, atol=1e-6)
    with pytest.raises(FacewrightError, match="library override"):
        apply_curves(bpy.context.scene, face, POSE, None, "take")
