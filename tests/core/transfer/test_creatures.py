import json

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.curves import ControlCurves
from facewright.core.transfer.creatures import CreatureMap, map_take
from facewright.core.transfer.creatures_pairs import CreaturePairs, Pair
from facewright.formats.captured import read_capture
from facewright.formats.creature_pairs import read_pairs, write_pairs

NAMES = ("jaw", "blink", "smile", "look", "brow")
PAIRS = CreaturePairs(
    (
        Pair("half", {"jaw": 0.5}, {"beak": 0.1}),
        Pair("jaw", {"jaw": 1}, {"beak": 0.8}),
        Pair("blink", {"blink": 1}, {"lid": 0.0}),
        Pair("smile", {"smile": 1}, {"ear": 1}),
        Pair("laugh", {"smile": 1, "jaw": 1}, {"ear": 0.5, "beak": 0.8, "crest": 1}),
        Pair("left", {"look": 1}, {"stalk": 1}),
        Pair("right", {"look": -1}, {"stalk": -0.3}),
    ),
    Pair("Rest", {}, {"lid": 1.0}),
    {"beak": (0, 0.9)},
)


def play(pairs, *poses, names=NAMES):
    values = np.array([[pose.get(name, 0.0) for name in names] for pose in poses])
    return map_take(pairs, ControlCurves(names, np.arange(len(poses)) / 30, values))


def posed(**actor):
    curves = play(PAIRS, actor)
    return dict(zip(curves.names, curves.values[0], strict=True))


REST = {"beak": 0, "lid": 1, "ear": 0, "crest": 0, "stalk": 0}


def test_exact_at_rest_and_at_each_pair():
    for pair in (PAIRS.rest, *PAIRS.pairs):
        assert posed(**pair.actor) == pytest.approx(REST | pair.creature, abs=1e-6)


def test_independent_pairs_add_and_unpaired_motion_does_nothing():
    assert posed(jaw=0.5, blink=1, brow=1) == pytest.approx(
        REST | {"beak": 0.1, "lid": 0}, abs=1e-6
    )
    assert posed(smile=0.6) == pytest.approx(REST | {"ear": 0.6}, abs=1e-6)


def test_a_ramp_is_steady_and_stops_at_the_limit():
    beak = play(PAIRS, *({"jaw": x} for x in np.linspace(0, 3, 301))).column("beak")
    assert np.diff(beak).min() >= -1e-9
    assert np.diff(beak).max() < 0.02
    assert beak[-1] == 0.9


@pytest.mark.parametrize("seed", range(8))
def test_more_pairs_than_channels_are_still_exact(seed):
    random = np.random.default_rng(seed)
    actor, creature = random.random((14, 5)) ** 3, random.normal(size=14)
    poses = [dict(zip(NAMES, row, strict=True)) for row in actor]
    pairs = tuple(Pair(str(i), pose, {"x": creature[i]}) for i, pose in enumerate(poses))
    assert play(CreaturePairs(pairs), *poses).column("x") == pytest.approx(creature, abs=1e-3)


def test_contradictions_and_foreign_takes_are_refused():
    with pytest.raises(FacewrightError, match="same pose in 'jaw' and 'again'"):
        CreatureMap(CreaturePairs((*PAIRS.pairs, Pair("again", {"jaw": 1}, {"ear": 1}))))
    with pytest.raises(FacewrightError, match="at rest in 'still'"):
        CreatureMap(CreaturePairs((Pair("still", {}, {"ear": 1}),)))
    with pytest.raises(FacewrightError, match="none of the actor's channels"):
        play(PAIRS, {}, names=("elbow",))


def test_the_file_round_trips_and_a_newer_one_is_refused(tmp_path):
    path = tmp_path / "pairs.json"
    write_pairs(path, PAIRS)
    assert read_pairs(path) == PAIRS
    stored = json.loads(path.read_text())
    for change, message in (({"version": 2}, "version 2"), ({"pairs": [3]}, "each pair")):
        path.write_text(json.dumps(stored | change))
        with pytest.raises(FacewrightError, match=message):
            read_pairs(path)


def test_a_real_take_drives_each_part_by_its_own_motion(data):
    take = read_capture(data / "curves" / "livelink_range_of_motion.csv").curves
    names = {name.lower(): name for name in take.names}
    leaders = [names[n] for n in ("jawopen", "eyeblinkleft", "mouthsmileleft", "browinnerup")]

    def pose(frame):
        return dict(zip(take.names, take.values[frame].tolist(), strict=True))

    # The frames that a user would choose: much of one thing and little else.
    frames = [(take.column(n) - 0.1 * take.values.sum(axis=1)).argmax() for n in leaders]
    pairs = tuple(Pair(n, pose(f), {n: 1.0}) for n, f in zip(leaders, frames, strict=True))
    rest = Pair("Rest", pose(take.values.sum(axis=1).argmin()), {})
    curves = map_take(CreaturePairs(pairs, rest), take)
    assert curves.values[frames] == pytest.approx(np.eye(4), abs=1e-5)
    for name in leaders:
        mapped, own = curves.column(name), take.column(name)
        assert np.corrcoef(mapped, own)[0, 1] > 0.85
        assert mapped[own < 0.1].mean() < 0.05
    steps = np.abs(np.diff(curves.values, axis=0)).max(axis=1)
    assert (steps <= 3 * np.abs(np.diff(take.values, axis=0)).max(axis=1) + 1e-6).all()
