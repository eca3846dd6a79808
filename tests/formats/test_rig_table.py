import json
from contextlib import suppress

import numpy as np
import pytest

from facewright.core.errors import FacewrightError
from facewright.core.rig.face_rig import Control
from facewright.core.rig.table import Combination, InBetween, Input, RigTable, table_rules
from facewright.formats.rig_table import read_rig_table, write_rig_table

HEADER = {"format": "facewright rig table", "version": 1}
LETTERS = list('é笑 ,=_x"\\')


def random_table(random):
    a, b, c, d = (str(i) + "".join(random.choice(LETTERS, 5)) for i in range(4))
    combine = str(random.choice(["product", "minimum"]))
    return RigTable(
        (Control(a), Control(b, -random.random(), 2)),
        (InBetween(c, a, random.uniform(0.1, 1)),),
        (Combination(d, (Input(c), Input(b, random.uniform(0.1, 2))), combine),),
    )


@pytest.mark.parametrize("seed", range(5))
def test_tables_round_trip_and_damage_gives_our_own_error(tmp_path, seed):
    random, path = np.random.default_rng(seed), tmp_path / "table.json"
    table = random_table(random)
    write_rig_table(path, table)
    assert read_rig_table(path) == table
    whole = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))
    assert read_rig_table(path) == table
    for place in random.integers(len(whole) - 2, size=40):
        path.write_bytes(whole[:place])
        with pytest.raises(FacewrightError):
            read_rig_table(path)
        path.write_bytes(whole[:place] + bytes([random.integers(32, 127)]) + whole[place + 1 :])
        with suppress(FacewrightError):
            table_rules(read_rig_table(path))


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ([], "not a rig table"),
        (HEADER | {"version": 2}, "Update Facewright"),
        (HEADER | {"slider": []}, 'unknown field "slider"'),
        (HEADER | {"sliders": ["a"]}, "slider 1 must be an object"),
        (HEADER | {"sliders": [{"name": "a", "maximum": float("nan")}]}, 'number for "maximum"'),
        (HEADER | {"in_betweens": [{"shape": "a", "slider": "b"}]}, 'number for "at"'),
        (HEADER | {"combinations": [{"shape": "a", "inputs": [], "combine": "max"}]}, "minimum"),
        (HEADER | {"sliders": [0] * 20_001}, "past the limit"),
    ],
)
def test_faults_are_named(tmp_path, stored, message):
    path = tmp_path / "table.json"
    path.write_text(json.dumps(stored))
    with pytest.raises(FacewrightError, match=message):
        read_rig_table(path)
