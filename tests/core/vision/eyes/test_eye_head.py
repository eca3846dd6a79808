from dataclasses import replace

import numpy as np

from facewright.core.vision.eyes.head import HeadTracker, Sight, landmarks_in_space
from facewright.core.vision.eyes.likeness import best_likeness
from facewright.core.vision.face_landmarks import find_face
from facewright.formats.face_models import load_face_models
from facewright.tests.eye_fixtures import SHOOT


def test_skin_that_rises_past_a_strangers_shapes_does_not_lift_the_head():
    models, bare = load_face_models(), replace(SHOOT, dots=0)
    images = [bare.image(camera, 0) for camera in (0, 1)]
    sights = [Sight(image, image, find_face(models, image)) for image in images]
    world = landmarks_in_space(SHOOT.cameras, [sight.face for sight in sights])
    likeness = replace(best_likeness([SHOOT.rig], world, world), misfit=0.001)
    head = HeadTracker(SHOOT.cameras, sights, world, likeness)
    matches = head.match(sights)
    rest = head.pose(matches).translation
    for pixels in matches:
        pixels[:-4, 1] -= 2  # 0.6 mm, in all but the eyes' inner corners
    assert np.linalg.norm(head.pose(matches).translation - rest) < 0.0003
