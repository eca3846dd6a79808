"""Training a body's transition model on stretches of its takes, mirrored and retimed."""

import numpy as np

from ...arrays import Floats
from ...errors import FacewrightError
from ...geometry.vectors import unit
from ...progress import Progress, Steps
from ..network_training import fit_network_steps
from ..transitions.blends import Ends
from ..transitions.settings import RATE
from . import features
from .feet import planted
from .mirroring import mirrored, opposite_joints
from .model import BodyModel, guide_path
from .poses import ROOT, quaternions_of, rows_at, seen_from, with_quaternions
from .recordings import BodyRecordings, from_strides
from .rotations import nearest_sign
from .settings import BodyTransitionSettings

LEAST_SECONDS, _FEWEST_FRAMES = 2, 12
_HIDDEN, _DECAY, _LEARNING_RATE = (256, 256), 0.5, 1.5e-3
_EXAMPLES, _PER_FRAME = 8192, 2  # in a round; a short library would be learned by heart from more
_SHORTEST = 3  # frames
_SHARES = np.linspace(0, 1, 17)  # every second one is a knot of the root path
_SURVEYED = 20_000
_NOISE = 0.05  # in components: performers differ


def train_body_steps(
    library: BodyRecordings, settings: BodyTransitionSettings | None = None
) -> Steps[BodyModel]:
    """Learn how the library's body gets from one pose to another."""
    settings = settings or BodyTransitionSettings()
    usable = [index for index, each in enumerate(library.poses) if len(each) >= _FEWEST_FRAMES]
    if (seconds := sum(len(library.poses[index]) for index in usable) / RATE) < LEAST_SECONDS:
        raise FacewrightError(
            f"Training needs {LEAST_SECONDS} s of takes that each last {_FEWEST_FRAMES / RATE:.1f} "
            f"s or more, and there are {seconds:.1f} s. Add takes; a few minutes are good."
        )
    body = library.bodies[usable[0]]
    opposite = opposite_joints(body) if settings.mirror else None
    takes, contacts = [], []
    for index in usable:
        yield Progress(0, "Finding the steps")
        own, poses = library.bodies[index], from_strides(library.poses[index])
        for each in [poses] if opposite is None else [poses, mirrored(body, opposite, poses)]:
            takes.append(each.astype(np.float32))
            contacts.append(planted(own.points(each)[:, own.feet], RATE, 1.0))
    frames = np.concatenate(takes)
    joints = quaternions_of(frames)
    mean = unit(nearest_sign(joints, joints[0]).mean(axis=0))
    frames = with_quaternions(frames, nearest_sign(joints, mean))
    encoder, decoder = features.pose_components(body, frames[:: len(frames) // _SURVEYED + 1], mean)
    coded = [frames[:, :ROOT], frames[:, ROOT:] @ encoder, np.concatenate(contacts)]
    lengths = [len(take) for take in takes]
    longest = min(settings.longest, (max(lengths) - 3) / RATE)
    examples = _Examples(np.hstack(coded), lengths, len(body.feet), longest, settings.retime)
    network = yield from fit_network_steps(
        examples,
        _HIDDEN,
        int(settings.rounds),
        int(settings.seed),
        decay=_DECAY,
        learning_rate=_LEARNING_RATE,
    )
    return BodyModel(body, mean, encoder, decoder, network, longest, seconds)


class _Examples:
    """Draws features and answers from rows of root, components and contacts."""

    def __init__(
        self, rows: Floats, lengths: list[int], feet: int, longest: float, retime: float
    ) -> None:
        self._rows, self._lengths = rows.astype(np.float32), np.array(lengths)
        self._feet, self._longest, self._retime = feet, longest, retime

    def __call__(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        count = min(_EXAMPLES, _PER_FRAME * len(self._rows))
        rows, duration = self._stretches(random, count)
        poses, contacts = np.split(rows, [rows.shape[2] - self._feet], axis=2)
        contacts = contacts[:, 1:-1]
        poses[..., :ROOT] = seen_from(poses[..., :ROOT], poses[:, 1:2, :ROOT])
        poses[..., ROOT:] += _NOISE * random.standard_normal((count, 1, poses.shape[2] - ROOT))
        leaving, landing = (poses[:, 1] - poses[:, 0]) * RATE, (poses[:, -1] - poses[:, -2]) * RATE
        ends = Ends(poses[:, 1], leaving, leaving, poses[:, -2], landing, landing, duration)
        exact, recorded = random.random(count) < 0.5, poses[:, 1:-1]
        blend = features.plain_blend(ends, _SHARES.astype(np.float32))
        path = np.where(exact[:, None, None], recorded[..., :ROOT], guide_path(ends, _SHARES))
        blend[..., :ROOT] = path
        detours = (recorded - blend) / features.reach(duration)[:, None, None]
        detours[..., :ROOT] *= features.ROOT_SCALES
        answers = [
            (_fitting(basis(_SHARES)) @ values).reshape(count, -1)
            for basis, values in (
                (features.waves, detours),
                (features.contact_waves, contacts - 0.5),
            )
        ]
        return features.describe(ends, path[:, ::2], exact.astype(float)), np.hstack(
            answers, dtype=np.float32
        )

    def _stretches(self, random: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Return rows at `_SHARES` and one frame to either side, and the durations."""
        take = random.choice(len(self._lengths), count, p=self._lengths / self._lengths.sum())
        speed = (1 + self._retime) ** random.uniform(-1, 1, count)
        room = self._lengths[take] - 1 - 2 * speed
        span = np.minimum(random.uniform(_SHORTEST, self._longest * RATE + 1, count) * speed, room)
        first = (np.cumsum(self._lengths) - self._lengths)[take] + speed
        first = first + random.random(count) * (room - span)
        offsets = np.column_stack([-speed, span[:, None] * _SHARES, span + speed])
        return rows_at(self._rows, first[:, None] + offsets), (span / speed / RATE).astype("f4")


def _fitting(basis: Floats) -> Floats:
    return np.linalg.pinv(basis).astype(np.float32)
