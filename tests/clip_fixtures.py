"""Simulated ordinary video: a few renders of the sample head, to be strung into clips."""

import pytest

POSES = {
    "rest": {},
    "open": {"jawOpen": 0.4},
    "ajar": {"jawOpen": 0.2},
    "blink": {"eyeBlinkLeft": 1, "eyeBlinkRight": 1},
    "wink": {"eyeBlinkLeft": 1},
    "look": {"eyeLookOutLeft": 1, "eyeLookInRight": 1},
    "smile": {"mouthSmileLeft": 0.7, "mouthSmileRight": 0.7},
    "turn": {"yaw": 20},
}


@pytest.fixture(scope="session")
def portraits():
    from facewright.benchmarks.clip_footage import render_poses

    return dict(zip(POSES, render_poses(list(POSES.values())), strict=True))
