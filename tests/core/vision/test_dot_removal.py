from dataclasses import replace

import numpy as np

from facewright.core.vision.dot_removal import painted_look, remove_dots, spare_openings
from facewright.core.vision.face_landmarks import find_face
from facewright.formats.face_models import load_face_models
from facewright.tests.eye_fixtures import SHOOT


def test_the_dots_go_and_the_pupils_stay():
    dotted, bare = SHOOT.image(0, 2), replace(SHOOT, dots=0).image(0, 2)
    assert painted_look(bare) is None
    cleaned = remove_dots(dotted, painted_look(dotted))
    cleaned = spare_openings(cleaned, dotted, find_face(load_face_models(), cleaned))

    def at(points):
        return tuple(SHOOT.cameras[0].project(points).round().astype(int).T[::-1])

    dots = at(SHOOT.dot_positions[2, SHOOT.dot_visible[0, 2]])
    before, after = (np.abs(image[dots] - bare[dots].astype(float)) for image in (dotted, cleaned))
    assert np.mean(after < 0.25 * before) > 0.85
    pupils = at(SHOOT.eye_centers[2] + SHOOT.actor.eye_radius * SHOOT.gaze_directions[2])
    assert np.array_equal(cleaned[pupils], dotted[pupils])
