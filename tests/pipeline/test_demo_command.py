from facewright.formats.curves_csv import read_curves


def test_without_bpy_it_writes_the_curves_and_says_what_to_install(
    facewright, tmp_path, without_bpy, rig
):
    outcome = facewright("demo", "--out", "new/folder")
    assert outcome.status == 0
    assert "pip install" in outcome.err
    names = sorted(path.name for path in (tmp_path / "new" / "folder").iterdir())
    assert names == ["demo.csv", "sample_head.npz", "sample_take.trc"]
    assert read_curves("new/folder/demo.csv").names == rig.control_names


def test_a_file_in_the_folders_place_is_refused(facewright, tmp_path):
    (tmp_path / "demo").write_text("mine")
    outcome = facewright("demo")
    assert outcome.status == 1
    assert "Choose another --out" in outcome.err
