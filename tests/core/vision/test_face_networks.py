import cv2
import numpy as np
import pytest

from facewright.core.vision.face_networks import Crop


@pytest.mark.parametrize("size", [40, 100, 500])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_spot_in_a_patch_maps_back_to_its_pixel(size, mirrored):
    image = np.zeros((600, 800), np.uint8)
    spot = (400 + size // 5, 300 - size // 10)
    cv2.circle(image, spot, size // 10, 255, -1)
    crop = Crop(403.3, 297.1, size, 0.6, mirrored)
    moments = cv2.moments(crop.patch(image, 64)[..., 0])
    center = np.array([[moments["m10"], moments["m01"]]]) / moments["m00"]
    assert crop.to_picture(center + 0.5, 64)[0] == pytest.approx(spot, abs=0.3)


def test_a_crop_outside_the_picture_is_still_a_patch():
    assert Crop(-900, 5000, 600).patch(np.zeros((50, 50, 3), np.uint8), 64).shape == (64, 64, 3)
