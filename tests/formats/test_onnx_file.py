import json

import numpy as np
import onnxruntime

from facewright.core.geometry.vectors import unit
from facewright.core.motion.body.features import KNOTS
from facewright.core.motion.body.model import NextPose
from facewright.formats.onnx_file import write_onnx
from facewright.tests.body_fixtures import walker_model


def test_onnxruntime_computes_the_next_pose(tmp_path):
    model, random = walker_model(), np.random.default_rng(0)
    write_onnx(tmp_path / "a.onnx", model)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    facts = session.get_modelmeta().custom_metadata_map
    assert tuple(json.loads(facts["joints"])) == model.body.skeleton.names

    shape = (6, *model.mean.shape)
    pose, target = unit(model.mean + random.normal(0, 0.1, (2, *shape)))
    path = np.r_[1, KNOTS / 2, 1][:, None] * random.normal(0, 0.5, (6, 1, 4))
    path[:, 2:] += random.normal(0, 0.02, (6, 9, 4))
    inputs = {
        "pose": pose * random.choice([-1, 1], (*shape[:2], 1)),
        "velocity": random.normal(0, 0.5, shape),
        "target": target * random.choice([-1, 1], (*shape[:2], 1)),
        "target_velocity": random.normal(0, 0.5, shape),
        "root_path": path,
        "exact_path": np.array([0, 1, 0, 1, 0, 1]),
        "time_left": np.array([0.7, 0.5, 0.3, 0.2, 0.1, 0]),
        "step": np.array([0.1]),
    }
    inputs = {name: each.astype(np.float32) for name, each in inputs.items()}
    exported = NextPose(*session.run(None, inputs))
    for theirs, ours in zip(exported, model.next_pose(**inputs), strict=True):
        assert np.allclose(theirs, ours, atol=2e-5)
    assert np.allclose(np.abs((exported.pose * target).sum(axis=-1))[-2:], 1, atol=1e-5)
    assert (exported.root_offset[0].any(), exported.root_offset[1].any()) == (True, False)
