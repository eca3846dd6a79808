import cv2
import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.vision.props.color import color_mask, find_blobs, pick_color
from facewright.core.vision.props.settings import ColorRange


@pytest.mark.parametrize(
    ("hue", "reach", "taken"),
    [(0, 12, [0, 8, 352]), (355, 6, [0, 352]), (360, 5, [0]), (120, 12, [120]), (77, 180, None)],
)
def test_hues_wrap_around_red(hue, reach, taken):
    hues = np.array([0, 8, 20, 120, 257, 340, 352])
    hsv = np.stack([hues, np.ones(7), np.ones(7)], axis=-1)[None].astype(np.float32)
    image = (255 * cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)).astype(np.uint8)
    assert hues[color_mask(image, ColorRange(hue, reach))[0] > 0].tolist() == (taken or list(hues))


@pytest.mark.parametrize("color", [(20, 10, 230), (0, 140, 255), (245, 245, 245), (8, 8, 8)])
def test_the_eyedropper_finds_a_ball_with_a_highlight_and_not_one_cut_by_the_edge(color):
    image = np.full((60, 90, 3), (120, 110, 60), np.uint8)
    cv2.circle(image, (40, 30), 10, color, -1)
    cv2.circle(image, (43, 27), 3, (255, 255, 255), -1)
    cv2.circle(image, (88, 30), 10, color, -1)
    blobs = find_blobs(image, pick_color(image, (36, 33)))
    assert blobs == pytest.approx(np.array([[40, 30, 10]]), abs=0.1)


def test_a_pick_outside_the_picture_is_refused():
    with pytest.raises(FacewrightError, match="outside the picture"):
        pick_color(np.zeros((9, 9, 3), np.uint8), (9, 2))
