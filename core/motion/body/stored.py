"""A body's model as named arrays, for a file or a .blend."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..network import Network
from .features import CONTACT_WAVES, WAVES, feature_count
from .model import BodyModel
from .poses import ROOT, Body
from .skeleton import Skeleton

MARK, VERSION = "facewright_body_transitions", 1


def model_arrays(model: BodyModel) -> dict[str, Any]:
    skeleton = model.body.skeleton
    return {
        MARK: np.array(VERSION),
        "names": np.array(skeleton.names),
        "parents": skeleton.parents,
        "offsets": skeleton.offsets,
        "tips": skeleton.tips,
        "feet": model.body.feet,
        "mean": model.mean,
        "encoder": model.encoder,
        "decoder": model.decoder,
        "figures": np.array([model.body.leg, model.longest, model.seconds]),
        **model.network.to_arrays(),
    }


def model_from(arrays: Mapping[str, Any]) -> BodyModel:
    """Undo `model_arrays`. Raise ValueError, TypeError or KeyError if they do not make a model."""
    names, network = tuple(map(str, arrays["names"])), Network.from_arrays(arrays)
    parents, feet = (arrays[name].astype(int).ravel() for name in ("parents", "feet"))
    joints, components = len(names), len(arrays["decoder"])
    shapes = {
        "offsets": (joints, 3),
        "tips": (joints, 3),
        "mean": (joints, 4),
        "encoder": (4 * joints, components),
        "decoder": (components, 4 * joints),
        "figures": (3,),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"its {name} cannot be read")
    if (parents >= np.arange(joints)).any() or (parents[1:] < 0).any() or len(parents) != joints:
        raise ValueError("its joints do not make a tree")
    skeleton = Skeleton(names, parents, arrays["offsets"], arrays["tips"])
    sizes = feature_count(components), WAVES * (ROOT + components) + CONTACT_WAVES * len(feet)
    if (network.inputs, network.outputs) != sizes:
        raise ValueError("its network does not fit its skeleton")
    on_skeleton = np.isin(feet, range(1, len(skeleton.point_joints))).all()
    if len(feet) % 2 or not on_skeleton or (feet[::2] >= joints).any():
        raise ValueError("its feet are not on its skeleton")
    leg, longest, seconds = arrays["figures"].tolist()
    mean, encoder, decoder = arrays["mean"], arrays["encoder"], arrays["decoder"]
    return BodyModel(Body(skeleton, feet, leg), mean, encoder, decoder, network, longest, seconds)
