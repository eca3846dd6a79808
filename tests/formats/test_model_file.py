import json

import numpy as np
import pytest

from facewright.core.deform.model import Model
from facewright.core.errors import FacewrightError
from facewright.formats.model_file import model_to_arrays, read_model, write_model
from facewright.tests.deformer_fixtures import markers, performance, trained


def test_a_model_reads_back_and_deforms_alike(tmp_path):
    write_model(tmp_path / "model.npz", Model(trained(), unit=0.01, up="Z"))
    model, frames = read_model(tmp_path / "model.npz"), markers().sample(performance(3, seed=9))
    assert (model.unit, model.up, model.binding) == (0.01, "Z", None)
    assert model.deformer.signal_names == trained().signal_names != ()
    for signals in (None, trained().example_signals[:3]):
        read, original = (each.deform(frames, signals) for each in (model.deformer, trained()))
        assert np.abs(read - original).max() < 1e-7


def test_other_newer_and_damaged_files_are_refused(tmp_path):
    path, arrays = tmp_path / "model.npz", model_to_arrays(Model(trained()))
    newer = np.frombuffer(json.dumps({"version": 2}).encode(), np.uint8)
    for changed, message in (
        ({"positions": arrays["positions"]}, "not a Facewright model"),
        (arrays | {"facewright_model": newer}, "Update Facewright"),
        (arrays | {"graph.edges": arrays["graph.edges"] + 5}, "out of range"),
        (arrays | {"scans": arrays["scans"][1:]}, "wrong type or size"),
    ):
        np.savez(path, **changed)
        with pytest.raises(FacewrightError, match=message):
            read_model(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(FacewrightError, match="cut off"):
        read_model(path)
