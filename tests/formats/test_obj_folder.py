import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.formats.obj_folder import read_obj_folder

# Metres, Y up, facing +Z: two ears, the crown, the nose and the chin.
HEAD = np.array([[-8, 160, 0], [8, 160, 0], [0, 174, -9], [0, 160, 11], [0, 149, 8]]) / 100
OPEN = HEAD + np.outer([0, 0, 0, 0, 1], [0.001, -0.02, 0.003])


def save(folder, **meshes):
    for name, positions in meshes.items():
        vertices = "".join(f"v {x} {y} {z}\n" for x, y, z in positions)
        (folder / f"{name}.obj").write_text(vertices + "f 1 2 3\nf 1 4 5\n")
    return folder


@pytest.mark.parametrize("per_metre", [1, 10, 1 / 0.0254, 100, 1000])
def test_any_unit_becomes_metres_with_z_up(tmp_path, per_metre):
    rig = read_obj_folder(save(tmp_path, neutral=HEAD * per_metre, jawOpen=OPEN * per_metre))
    assert rig.control_names == ("jawOpen",)
    np.testing.assert_allclose(rig.neutral.positions[3], [0, -0.11, 1.6])
    np.testing.assert_allclose(rig.deltas[0, 4], [0.001, -0.003, -0.02], rtol=1e-5)


def test_a_whole_body_is_sized_by_its_head(tmp_path):
    body = {"neutral": np.vstack([HEAD, [0, 0, 0]]), "jaw": np.vstack([OPEN, [0, 0, 0]])}
    rig = read_obj_folder(save(tmp_path, **{name: 100 * mesh for name, mesh in body.items()}))
    assert np.ptp(rig.neutral.positions[:, 2]) == pytest.approx(1.74)


def test_a_target_exported_beside_the_neutral_is_brought_back(tmp_path):
    rig = read_obj_folder(save(tmp_path, neutral=HEAD, here=OPEN, there=np.add(OPEN, [0.3, 0, 0])))
    np.testing.assert_allclose(rig.deltas[1], rig.deltas[0], atol=1e-7)


@pytest.mark.parametrize(
    "name",
    [
        "Neutral",
        "BASIS",
        "base",
        "generic_neutral_mesh",
        "headBase",
        "00_neutral",
        "AnnNeutral",
        "ann_base",
    ],
)
def test_the_neutral_is_found_by_name(tmp_path, name):
    save(tmp_path, **{name: HEAD, "nose_base_up": OPEN, "jaw.L": OPEN, "._jaw": HEAD[:1]})
    (tmp_path / "neutral.mtl").write_text("newmtl skin")
    assert read_obj_folder(tmp_path).control_names == ("jaw.L", "nose_base_up")


@pytest.mark.parametrize(
    ("meshes", "cause"),
    [
        ({}, "no OBJ files"),
        ({"jaw": OPEN, "nose_base_up": OPEN}, "no neutral"),
        ({"neutral": HEAD}, "no shapes"),
        ({"neutral": HEAD, "basis": HEAD, "jaw": OPEN}, "more than one neutral: basis.obj, neu"),
        ({"neutral": HEAD, "jaw": OPEN[:4]}, "'jaw.obj' has 4 vertices, but .* has 5"),
        ({"neutral": HEAD * 0, "jaw": OPEN}, "at one point"),
    ],
)
def test_refusals_name_the_cause(tmp_path, meshes, cause):
    with pytest.raises(FacewrightError, match=cause):
        read_obj_folder(save(tmp_path, **meshes))
