import numpy as np
import pytest

from facewright.facial_addon.drag_pointer import Pointer, View

ORIGIN = np.array([0.1, 0.0, -0.05])
TURNED = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
# From (0, -1, 0) along +Y with Z up, clipped at 0.1 and 10.
FRONT = np.array([[2, 0, 0, 0], [0, 0, 2, 0], [0, 1.0202, 0, 0.8182], [0, 1, 0, 1]])
FLAT = np.array([[2, 0, 0, 0], [0, 0, 2, 0], [0, 0.1, 0, 0], [0, 0, 0, 1.0]])


def pulled(matrix, by, *keys):
    view = View(matrix, (800, 800))
    pointer = Pointer(view, ORIGIN, np.array([5.0, 7.0]), 3 * TURNED)
    pointer.move(np.add((5, 7), by), precise=False)
    for axis, plane in keys:
        pointer.constrain(axis, plane)
    move = pointer.translation()
    return move, (view.project(ORIGIN + move) - view.project(ORIGIN))[:2], pointer


@pytest.mark.parametrize("matrix", [FRONT, FLAT])
def test_the_point_moves_as_the_mouse_does_and_depth_does_not_show(matrix):
    move, pixels, pointer = pulled(matrix, (30, -12))
    np.testing.assert_allclose(pixels, (30, -12))
    ends = View(matrix, (800, 800)).project(ORIGIN + move + np.outer([0, 0.2], pointer.sight()))
    np.testing.assert_allclose(ends[0, :2], ends[1, :2])


def test_repeating_a_key_goes_from_the_world_to_the_head_to_free():
    world, head, free = (pulled(FLAT, (40, 16), *[(0, False)] * n)[0] for n in (1, 2, 3))
    np.testing.assert_allclose(world, (0.05, 0, 0), atol=1e-12)
    np.testing.assert_allclose(head, 0.05 / 0.8 * TURNED[:, 0], atol=1e-12)
    np.testing.assert_allclose(free, (0.05, 0, 0.02), atol=1e-12)


def test_a_plane_keeps_the_point_under_the_mouse():
    move, pixels, _ = pulled(FRONT, (30, -12), (1, True), (1, True))
    assert move @ TURNED[:, 1] == pytest.approx(0, abs=1e-12)
    np.testing.assert_allclose(pixels, (30, -12))


def test_constraints_seen_end_on_or_edge_on_stay_calm():
    np.testing.assert_allclose(pulled(FLAT, (40, 16), (1, False))[0], (0, 0.02, 0), atol=1e-12)
    np.testing.assert_allclose(pulled(FLAT, (40, 16), (2, True))[0], (0.05, 0, 0), atol=1e-12)
