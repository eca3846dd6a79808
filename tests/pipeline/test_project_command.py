import bpy

from facewright.benchmarks.calibration_boards import arc_of_cameras
from facewright.facial_addon.scene.files import open_scene, save_blend
from facewright.facial_addon.scene.footage_record import preview_object
from facewright.formats.camera_file import write_cameras
from facewright.pipeline.cli import main
from facewright.tests.footage_files import SIZE, numbered_film


def test_footage_is_projected_into_a_new_file(toy_face, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    toy_face(size=0.2).location.y = 0.6
    save_blend(tmp_path / "head.blend")
    film = numbered_film(tmp_path / "a.mp4", 3)
    write_cameras("c.json", arc_of_cameras(1, SIZE))
    command = ["project", "head.blend", "a.mp4", "-o", "out.blend"]
    assert main(command) == 1
    assert "Solve it first" in capsys.readouterr().err
    assert not (tmp_path / "out.blend").exists()

    assert main([*command, "--cameras", "c.json"]) == 0
    assert "No solved take" in capsys.readouterr().err
    preview = preview_object(open_scene("out.blend"))
    skin = preview.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    (image,) = (n.image for n in skin.materials[-1].node_tree.nodes if n.type == "TEX_IMAGE")
    assert len(skin.polygons) > 0
    assert film.samefile(bpy.path.abspath(image.filepath))
