"""`facewright train` and `upres` on files of the simulated actor, against the truth.

60 unaligned scans and 150 unnamed markers train the model. The unseen take has them in another
order and orientation. The output is compared as it is, with no alignment to the truth. The
stages then replace the truth one by one, to show which of them loses accuracy.
"""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.deform.scan_set import ScanSet
from ..core.deform.training import train_deformer
from ..formats.c3d import write_c3d
from ..formats.mesh_file import write_mesh_file
from ..formats.model_file import read_model
from ..formats.pc2 import read_pc2
from .reference_data import ICT_FRONT_VERTICES, SCAN_SESSION, live_link_controls
from .simulated_actor import (
    ICT_FACE_VERTICES,
    ict_actor,
    marker_places,
    simulate_scans,
    simulate_take,
)

MEAN_TARGET, TAIL_TARGET = 0.25, 1.2  # millimeters
UNIT = 0.01  # the files are in centimeters
_COMPARED = slice(None, None, 4)  # frames


def facewright(*arguments: object) -> dict[str, Any]:
    """Run a command in a process of its own, and return its summary."""
    command = [sys.executable, "-m", "facewright", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    summary: dict[str, Any] = json.loads(done.stdout)
    return summary


def write_scans(folder: Path, scans: ScanSet) -> None:
    """Write `neutral.obj`, and beside it the folder `scans`."""
    (folder / "scans").mkdir()
    files = ["neutral.obj", *(f"scans/{name}.ply" for name in scans.names)]
    for file, positions in zip(files, [scans.neutral.positions, *scans.positions], strict=True):
        write_mesh_file(folder / file, replace(scans.neutral, positions=positions / UNIT))


def train(folder: Path) -> dict[str, Any]:
    """Train `model.npz` from the scans and `layout.c3d`."""
    inputs = "--neutral", folder / "neutral.obj", "--markers", folder / "layout.c3d"
    return facewright("train", folder / "scans", *inputs, "-o", folder / "model.npz")


def _errors(meshes: Floats, truth: Floats) -> Floats:
    errors: Floats = 1000 * np.linalg.norm(meshes[:, :ICT_FACE_VERTICES] - truth, axis=2)
    return errors


def measure(seed: int, folder: Path) -> dict[str, Floats]:
    """Return each stage's errors (F, V) over the face, in millimeters."""
    actor = ict_actor(seed)
    session, places = simulate_scans(actor, 60, seed), marker_places(actor, 150, seed)
    layout = live_link_controls(actor.rig, SCAN_SESSION)[600 + 700 * seed % 2400 :][:900]
    controls = live_link_controls(actor.rig)
    write_scans(folder, session.scans)
    write_c3d(folder / "layout.c3d", simulate_take(actor, places, layout, 2 * seed, headband=4))
    unseen = simulate_take(actor, places, controls, 2 * seed + 1, headband=4, shuffled=True)
    write_c3d(folder / "take.c3d", unseen)
    train(folder)

    controls = controls[_COMPARED]
    truth = actor.pose(controls, slice(ICT_FACE_VERTICES))
    deformer = read_model(folder / "model.npz").deformer
    errors = {}
    for stage, scans in (
        ("deformer alone", session.aligned),
        ("+ scan stabilizing", deformer.scans),
    ):
        meshes = train_deformer(scans, places).deform(actor.pose_points(controls, places))
        errors[stage] = _errors(meshes, truth)
    # The markers are where they truly are, but the model believes in the places that it found.
    found = np.array([int(name[1:]) for name in deformer.marker_names])
    errors["+ binding"] = _errors(
        deformer.deform(actor.pose_points(controls, places[found])), truth
    )
    for stage, options in (("whole", ()), ("Laplacian only", ("--laplacian-only",))):
        output = folder / "out.pc2"
        facewright(
            "upres", folder / "take.c3d", "--model", folder / "model.npz", "-o", output, *options
        )
        errors[stage] = _errors(UNIT * read_pc2(output).positions[_COMPARED], truth)
        output.unlink()
    misses = deformer.rest_markers - places[found].sample(actor.neutral.positions)
    print(
        f"Seed {seed}: {len(found)} markers bound, "
        f"{1000 * np.linalg.norm(misses, axis=1).mean():.3f} mm from their true places"
    )
    return errors


def main(seeds: list[int]) -> int:
    met = True
    for seed in seeds:
        with TemporaryDirectory() as folder:
            errors = measure(seed, Path(folder))
        for stage, face in errors.items():
            front = face[:, :ICT_FRONT_VERTICES]
            print(
                f"  {stage:20} mean {face.mean():.3f} mm, 99th percentile "
                f"{np.quantile(face, 0.99):.2f} mm (front alone: {front.mean():.3f}, "
                f"{np.quantile(front, 0.99):.2f})"
            )
        whole = errors["whole"]
        print(
            f"  {whole.mean() / errors['Laplacian only'].mean():.2f} of Laplacian only", flush=True
        )
        met &= bool(whole.mean() <= MEAN_TARGET and np.quantile(whole, 0.99) <= TAIL_TARGET)
    print(f"Target of {MEAN_TARGET} mm and {TAIL_TARGET} mm: {'met' if met else 'MISSED'}")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2]))
