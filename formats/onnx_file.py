"""A body's transition model as an ONNX graph that computes `BodyModel.next_pose`."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import FacewrightError
from ..core.motion.body import features
from ..core.motion.body.model import BodyModel
from ..core.motion.body.poses import ROOT
from .output import whole_file

_VERSION = 1
_GRAPH = """
<ir_version: 8, opset_import: ["" : 15], producer_name: "Facewright">
body_transition (
    float[N, {joints}, 4] pose, float[N, {joints}, 4] velocity,
    float[N, {joints}, 4] target, float[N, {joints}, 4] target_velocity,
    float[N, {path_rows}, 4] root_path, float[N] exact_path, float[N] time_left, float[1] step
) => (float[N, {joints}, 4] next_pose, float[N, {feet}] contacts, float[N, 4] root_offset)
{{
    # Quaternions take the signs that the network was trained on.
    {start_sign}
    start = Mul(pose, start_sign)
    leaving = Mul(velocity, start_sign)
    {goal_sign}
    goal = Mul(target, goal_sign)
    landing = Mul(target_velocity, goal_sign)

    seconds = Max(time_left, step)
    duration = Unsqueeze(seconds, axis_1)
    exact = Unsqueeze(exact_path, axis_1)
    {codes}
    flat_path = Flatten(root_path)
    root_leaving = Gather<axis = 1>(root_path, first_row)
    root_landing = Gather<axis = 1>(root_path, last_row)
    travel = Gather<axis = 1>(root_path, target_row)
    pace = Div(travel, duration)
    bends = MatMul(flat_path, path_bends)
    log_duration = Log(duration)
    layer_0 = Concat<axis = 1>(start_code, goal_code, root_leaving, leaving_code, root_landing,
        landing_code, travel, pace, bends, duration, log_duration, exact)
    {layers}

    # The waves, at this share of the way.
    time = Unsqueeze(duration, axis_1)
    share = Div(step, time)
    angle = Mul(share, pi)
    window = Sin(angle)
    wave_angles = Mul(angle, wave_numbers)
    sines = Sin(wave_angles)
    windowed = Mul(window, sines)
    waves = MatMul(windowed, wave_mixing)
    brevity = Div(time, reach_seconds)
    brevity_squared = Mul(brevity, brevity)
    reach = Tanh(brevity_squared)
    sized_waves = Mul(waves, reach)
    heights = Gather<axis = 1>(answers, wave_columns)
    detours = MatMul(sized_waves, heights)
    detour = Flatten(detours)
    flat_change = MatMul(detour, decoder)
    change = Reshape(flat_change, pose_shape)
    sway = MatMul(detour, root_decoder)
    guided = Sub(one, exact)
    root_offset = Mul(sway, guided)
    contact_angles = Mul(angle, contact_numbers)
    cosines = Cos(contact_angles)
    touches = Gather<axis = 1>(answers, contact_columns)
    levels = MatMul(cosines, touches)
    level = Squeeze(levels, axis_1)
    scaled_level = Div(level, contact_scale)
    chance = Add(scaled_level, half)
    contacts = Clip(chance, zero, one)

    # The plain blend that they are added to.
    twice = Add(share, share)
    slope = Sub(three, twice)
    square = Mul(share, share)
    late = Mul(square, slope)
    early = Sub(one, late)
    remaining = Sub(time, step)
    {coasting}
    left = Add(start, leaving_coast)
    arriving = Sub(goal, landing_coast)
    from_start = Mul(left, early)
    from_goal = Mul(arriving, late)
    moved = Sum(from_start, from_goal, change)
    length = ReduceL2<axes = [2]>(moved)
    unit = Div(moved, length)
    next_pose = Mul(unit, start_sign)
}}
"""
_SIGN = """
    {0}_products = Mul({1}, {2})
    {0}_dot = ReduceSum({0}_products, axis_2)
    {0}_away = Less({0}_dot, zero)
    {0}_sign = Where({0}_away, minus_one, one)
"""
_CODE = "{0}_flat = Flatten({0})\n{0}_code = MatMul({0}_flat, encoder)\n"
_COAST = """
    {0}_lapse = Div({1}, momentum)
    {0}_exponent = Neg({0}_lapse)
    {0}_decay = Exp({0}_exponent)
    {0}_spent = Sub(one, {0}_decay)
    {0}_seconds = Mul({0}_spent, momentum)
    {0}_coast = Mul({0}, {0}_seconds)
"""


def write_onnx(path: Path | str, model: BodyModel) -> None:
    """Write the model with its skeleton in the metadata. It needs nothing else to run."""
    try:
        import onnx
    except ImportError as error:
        raise FacewrightError(
            "Writing ONNX needs the package 'onnx'. Save the model as .npz, install "
            "'facewright[onnx]' with pip, and run 'facewright stage body export'."
        ) from error
    graph = onnx.parser.parse_model(_text(model))
    for name, value in _constants(model).items():
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        graph.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    skeleton = model.body.skeleton
    facts = {
        "facewright_version": _VERSION,
        "joints": skeleton.names,
        "parents": skeleton.parents.tolist(),
        "offsets": skeleton.offsets.tolist(),
        "across": model.body.across.tolist(),
        "contact_joints": skeleton.point_joints[model.body.feet].tolist(),
        "longest": model.longest,
    }
    onnx.helper.set_model_props(graph, {name: json.dumps(fact) for name, fact in facts.items()})
    onnx.checker.check_model(graph, full_check=True)
    with whole_file(path) as temporary:
        temporary.write_bytes(graph.SerializeToString())


def _text(model: BodyModel) -> str:
    last = len(model.network.weights) - 1
    layers = [
        f"sum_{k} = Gemm(layer_{k}, weights_{k}, biases_{k})\nlayer_{k + 1} = Relu(sum_{k})\n"
        for k in range(last)
    ]
    return _GRAPH.format(
        joints=len(model.mean),
        feet=len(model.body.feet),
        path_rows=len(features.KNOTS) + 2,
        start_sign=_SIGN.format("start", "pose", "mean"),
        goal_sign=_SIGN.format("goal", "target", "start"),
        codes="".join(map(_CODE.format, ("start", "leaving", "goal", "landing"))),
        layers="".join(layers) + f"answers = Gemm(layer_{last}, weights_{last}, biases_{last})",
        coasting=_COAST.format("leaving", "step") + _COAST.format("landing", "remaining"),
    )


def _constants(model: BodyModel) -> dict[str, Any]:
    knots, values = len(features.KNOTS), ROOT + len(model.decoder)
    rows = np.eye(knots + 2)
    bends = rows[2:-2] - features.KNOTS[1:-1, None] * rows[-2]
    waves, contacts = np.split(np.arange(model.network.outputs), [features.WAVES * values])
    return {
        "zero": 0.0,
        "half": 0.5,
        "one": 1.0,
        "three": 3.0,
        "minus_one": -1.0,
        "pi": np.pi,
        "axis_1": [1],
        "axis_2": [2],
        "pose_shape": [0, len(model.mean), 4],
        "first_row": 0,
        "target_row": knots,
        "last_row": knots + 1,
        **model.network.to_arrays(),
        "mean": model.mean,
        "encoder": model.encoder,
        "decoder": np.pad(model.decoder, ((ROOT, 0), (0, 0))),
        "root_decoder": np.eye(values, ROOT) / features.ROOT_SCALES,
        "path_bends": np.kron(bends.T, np.eye(ROOT)),
        "wave_numbers": np.arange(1.0, features.WAVES + 1),
        "wave_mixing": features.WAVE_MIXING,
        "wave_columns": waves.reshape(features.WAVES, values),
        "contact_numbers": np.arange(float(features.CONTACT_WAVES)),
        "contact_columns": contacts.reshape(features.CONTACT_WAVES, len(model.body.feet)),
        "contact_scale": features.CONTACT_SCALE,
        "reach_seconds": features.REACH_SECONDS,
        "momentum": features.COAST,
    }
