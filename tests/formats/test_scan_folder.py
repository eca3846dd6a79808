import shutil
from dataclasses import replace

import numpy as np
import pytest

from facewright.benchmarks.stabilization import cropped, scattered
from facewright.core.deform.scan_checks import check_scans, find_duplicates
from facewright.core.errors import FacewrightError
from facewright.core.geometry.mesh import Mesh
from facewright.core.geometry.rigid import rotation_matrices
from facewright.formats.mesh_file import TO_Z_UP, meters_per_unit, read_mesh_file
from facewright.formats.scan_folder import read_scans
from facewright.tests.scan_fixtures import aligned_scans, save, save_folder

SCANS = aligned_scans()
REST = SCANS.neutral


@pytest.fixture
def folder(tmp_path):
    return save_folder(tmp_path / "actor", SCANS)


def assert_is_scan(files, name, positions):
    found = files.scans.positions[files.scans.names.index(name)]
    np.testing.assert_allclose(found @ TO_Z_UP["Y"].T, positions, atol=1e-6)


def test_a_folder_as_people_leave_it(folder):
    (folder / "scan1.ply").unlink()
    save(folder / "Scan10.OBJ", SCANS.positions[1])
    save(folder / "neutral.obj", REST.positions)
    for name in ("._scan0.ply", "scan0.mtl", "scan0.png", "Thumbs.db"):
        (folder / name).write_bytes(b"\0\5")
    (folder / "old.obj").mkdir()
    files = read_scans(folder)
    assert files.scans.names == ("scan0", "scan2", "scan3", "Scan10")
    assert (files.unit, files.warnings, files.others) == (0.001, (), {})
    assert_is_scan(files, "Scan10", SCANS.positions[1])


def test_the_neutral_may_be_anywhere_under_any_name(folder):
    outside = shutil.copy(folder / "neutral.ply", folder.parent / "actor.ply")
    assert read_scans(folder, outside).scans.names == SCANS.names
    inside = (folder / "neutral.ply").rename(folder / "take 0.ply")
    assert read_scans(folder, folder / ".." / "actor" / inside.name).scans.names == SCANS.names
    with pytest.raises(FacewrightError, match="has no neutral"):
        read_scans(folder)


def test_registered_point_clouds_are_scans(folder):
    save(folder / "scan2.ply", SCANS.positions[2], Mesh(REST.positions, *np.empty((2, 0), int)))
    assert_is_scan(read_scans(folder), "scan2", SCANS.positions[2])


@pytest.mark.parametrize("unit", [1, 0.01, 0.0254])
def test_a_scan_in_another_unit_is_converted_and_named(folder, unit):
    save(folder / "scan2.ply", SCANS.positions[2], unit=unit)
    files = read_scans(folder)
    assert_is_scan(files, "scan2", SCANS.positions[2])
    assert len(files.warnings) == 1 and "'scan2.ply' is in another unit" in files.warnings[0]


def test_another_vertex_count_is_set_aside(folder):
    half = cropped(SCANS, REST.positions[:, 0] > 0)
    save(folder / "raw.obj", half.positions[0], half.neutral)
    files = read_scans(folder)
    assert files.scans.names == SCANS.names
    np.testing.assert_allclose(
        files.others["raw"].positions @ TO_Z_UP["Y"].T, half.positions[0], atol=1e-6
    )
    assert f"'raw.obj' has {len(half.positions[0]):,} vertices" in files.warnings[0]


@pytest.mark.parametrize("change", ["shuffled", "shuffled under the same faces", "two swapped"])
@pytest.mark.parametrize("name", ["odd.obj", "odd.ply"])
def test_another_vertex_order_is_set_aside(folder, change, name):
    order = np.random.default_rng(0).permutation(len(REST.positions))
    if change == "two swapped":
        order, pair = np.sort(order), [REST.positions[:, 0].argmin(), REST.positions[:, 0].argmax()]
        order[pair] = pair[::-1]
    renumbered = replace(REST, corner_vertices=np.argsort(order)[REST.corner_vertices])
    save(folder / name, SCANS.positions[0][order], REST if "same" in change else renumbered)
    files = read_scans(folder)
    assert list(files.others) == ["odd"]
    assert name in files.warnings[0] and "in another order" in files.warnings[0]


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        (1.5, "times the size"),
        ([-1, 1, 1], "mirror image"),
        ([np.nan, 1, 1], "finite"),
        (0, "size"),
    ],
)
def test_scans_that_cannot_be_used_are_named(folder, factor, message):
    save(folder / "odd.ply", SCANS.positions[0] * factor)
    with pytest.raises(FacewrightError, match=rf"'odd\.ply'.*{message}"):
        read_scans(folder)


def test_duplicates_are_named_even_if_moved(folder):
    moved = scattered(
        replace(SCANS, names=("a", "b"), positions=np.array([SCANS.positions[1], REST.positions]))
    )
    save(folder / "twin.obj", moved.positions[0])
    save(folder / "unmoved.ply", moved.positions[1])
    twitch = SCANS.positions[2].copy()
    twitch[101] += 2e-4
    save(folder / "twitch.ply", twitch)
    scans = read_scans(folder).scans
    assert find_duplicates(scans) == {"twin": "scan1", "unmoved": None}
    with pytest.raises(FacewrightError, match=r"'twin' is a duplicate of 'scan1'.*of the neutral"):
        check_scans(scans)


def test_folders_without_scans(tmp_path):
    with pytest.raises(FacewrightError, match="no folder"):
        read_scans(tmp_path / "absent")
    with pytest.raises(FacewrightError, match="no OBJ or PLY"):
        read_scans(tmp_path)
    save(tmp_path / "neutral.ply", REST.positions)
    with pytest.raises(FacewrightError, match="only the neutral"):
        read_scans(tmp_path)


def units_found(mesh):
    turned = mesh.positions @ rotation_matrices(np.array([0.5, 0.9, 0.3])) + 1
    return [meters_per_unit(replace(mesh, positions=turned / u)) for u in (1, 0.01, 0.001, 0.0254)]


def test_the_unit_of_a_head_and_a_mask_in_any_pose():
    _, depth, height = (REST.positions - REST.positions.min(axis=0)).T
    mask = cropped(SCANS, (depth < 0.07) & (height > 0.04) & (height < 0.22)).neutral
    stray = replace(mask, positions=np.vstack([mask.positions, [[3, 0, 0]]]))
    for mesh in (REST, mask, stray):
        assert units_found(mesh) == [1, 0.01, 0.001, 0.0254]


def test_the_unit_of_a_real_bust_and_a_real_mask(data, ict_rig):
    mask = read_mesh_file(data / "scans" / "spacetime" / "neutral.ply")
    for mesh in (ict_rig.neutral, replace(mask, positions=mask.positions / 1000)):
        assert units_found(mesh) == [1, 0.01, 0.001, 0.0254]


def test_each_up_axis_is_turned_to_z():
    for name, turn in TO_Z_UP.items():
        up = np.eye(3)["XYZ".index(name[-1])] * (-1 if "-" in name else 1)
        assert (turn @ up).tolist() == [0, 0, 1] and np.linalg.det(turn) == 1
