import json

import numpy as np
import pytest

from facewright.benchmarks.flight_simulation import FOOTBALL
from facewright.core.motion.flight import BallPhysics, simulate_flight
from facewright.pipeline.cli import main

TIMES = np.arange(100) / 50


def flight(velocity):
    return simulate_flight(FOOTBALL, np.ones(3), np.array(velocity), np.array([9, 30, 5]), TIMES)


def save(path, times, positions):
    table = np.column_stack([times, positions])
    np.savetxt(path, table, delimiter=",", header="time,x,y,z", comments="")
    return str(path)


def test_the_json_has_each_flight_in_order_and_its_physics_can_be_used_again(tmp_path, capfd):
    paths = [flight([8, 1, 4]), flight([-3, 9, 2])]
    files = [save(tmp_path / f"{n}.csv", TIMES + 12, p) for n, p in zip("ba", paths, strict=True)]
    ball = tmp_path / "ball.json"
    assert main(["stage", "fit-flight", *files, "--json", "-o", str(ball)]) == 0
    answer = json.loads(capfd.readouterr().out)
    physics = BallPhysics(**answer["parameters"])
    for path, each in zip(paths, answer["flights"], strict=True):
        launch = each["launch"]
        again = simulate_flight(
            physics, launch["position"], launch["velocity"], each["spin"], TIMES
        )
        np.testing.assert_allclose(each["positions"], again, atol=1e-5)
        np.testing.assert_allclose(again, path, atol=0.003)

    kept = np.r_[:45, 62:100]
    gappy, out = save(tmp_path / "gappy.csv", TIMES[kept], paths[0][kept]), tmp_path / "out.csv"
    assert main(["stage", "bridge", gappy, "--physics", str(ball), "-o", str(out)]) == 0
    np.testing.assert_allclose(
        np.loadtxt(out, delimiter=",", skiprows=1)[:, 1:], paths[0], atol=0.01
    )

    ball.write_text(ball.read_text().replace('"version": 1', '"version": 2'))
    assert main(["stage", "fit-flight", files[0], "--physics", str(ball)]) == 1
    assert "Update Facewright" in capfd.readouterr().err


def test_positions_come_back_in_the_tables_own_unit_and_axes(tmp_path, capfd):
    path = flight([8, 5, 4])[:, [0, 2, 1]] * [100, 100, -100]
    assert main(["stage", "fit-flight", save(tmp_path / "a.csv", TIMES, path), "--json"]) == 0
    answer = json.loads(capfd.readouterr().out)
    np.testing.assert_allclose(answer["flights"][0]["positions"], path, atol=0.5)
    assert answer["parameters"]["drag"] == pytest.approx(FOOTBALL.drag, rel=0.1)


def test_a_thing_that_does_not_fall_is_refused(tmp_path, capfd):
    assert main(["stage", "fit-flight", save(tmp_path / "a.csv", TIMES, np.ones((100, 3)))]) == 1
    assert "does not fall like a ball" in capfd.readouterr().err
