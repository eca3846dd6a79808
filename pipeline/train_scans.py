"""The scans that `facewright train` is asked to learn from."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.deform.examples import pick_examples
from ..core.deform.scan_checks import (
    Topology,
    check_positions,
    describe_duplicates,
    find_duplicates,
    listed,
)
from ..core.deform.scan_set import ScanSet
from ..core.deform.stabilize import stabilize_scans_steps
from ..core.errors import FacewrightError
from ..core.geometry.rigid import fit_rigid_frames, move_frames, squared_lengths
from ..core.progress import Progress, Steps, portion
from ..formats.mesh_file import meters_per_unit, read_mesh_file
from ..formats.obj import read_obj_positions
from ..formats.pc2 import read_pc2
from ..formats.scan_folder import ScanFiles, read_files_steps, read_scans_steps, scan_files
from .paths import extension

_PROBES, _BLOCK_FRAMES = 4000, 64


def prepare_scans_steps(arguments: Namespace) -> Steps[ScanFiles]:
    """Return the scans in the neutral's topology, stabilized and without duplicates."""
    if arguments.pick:
        reading = _picked_steps(arguments.scans, arguments.neutral, arguments.pick)
    elif extension(arguments.scans) == ".pc2":
        raise FacewrightError(f"'{arguments.scans.name}' is a sequence. Add --pick N, such as 60.")
    else:
        reading = read_scans_steps(arguments.scans, arguments.neutral)
    files = yield from portion(reading, 0, 0.5)
    scans, warnings = files.scans, list(files.warnings)
    if files.others:
        topology = Topology(scans.neutral)
        reasons = [w for w in warnings if any(f"'{name}" in w for name in files.others)]
        if not arguments.register:
            reasons = reasons or [topology.mismatch(*other) for other in files.others.items()]
            more = f" The same goes for {listed(list(files.others)[5:])}." * (len(reasons) > 5)
            raise FacewrightError(f"{' '.join(reasons[:5])}{more} --register does that here.")
        warnings = [warning for warning in warnings if warning not in reasons]

    if duplicates := find_duplicates(scans):
        warnings.append(f"{describe_duplicates(duplicates)} The duplicates were left out.")
        kept = [index for index, name in enumerate(scans.names) if name not in duplicates]
        scans = ScanSet(scans.neutral, tuple(scans.names[i] for i in kept), scans.positions[kept])
    if not scans.names and not files.others:
        raise FacewrightError(
            f"No scan in '{arguments.scans}' differs from the neutral. Add the expressions."
        )
    if scans.names and not arguments.stabilized:
        scans = yield from portion(stabilize_scans_steps(scans), 0.5, 0.7)
    if files.others:
        scans = yield from portion(_with_registered_steps(scans, files, warnings), 0.7, 1)
    return ScanFiles(scans, files.unit, {}, tuple(warnings))


def _with_registered_steps(scans: ScanSet, files: ScanFiles, warnings: list[str]) -> Steps[ScanSet]:
    from ..core.deform.registration.template import prepare_template_steps
    from ..core.deform.registration.workflow import register_steps

    examples = scans.deltas if scans.names else None
    template = yield from portion(prepare_template_steps(scans.neutral, None, examples), 0, 0)
    fitted, count = [], len(files.others)
    for done, (name, mesh) in enumerate(files.others.items()):
        try:
            steps = register_steps(template, mesh)
            registration = yield from portion(steps, done / count, (done + 1) / count)
        except FacewrightError as error:
            raise FacewrightError(f"Cannot register '{name}': {error}") from None
        warnings += (f"'{name}': {warning}" for warning in registration.warnings)
        fitted.append(registration.positions)
    added = ScanSet(scans.neutral, tuple(files.others), np.array(fitted, np.float32))
    added = yield from portion(stabilize_scans_steps(added), 1, 1)
    positions = np.concatenate([scans.positions, added.positions])
    return ScanSet(scans.neutral, scans.names + added.names, positions)


def _picked_steps(source: Path, neutral_file: Path, count: int) -> Steps[ScanFiles]:
    """Read a sequence a few frames at a time, and keep only its most useful frames."""
    neutral = read_mesh_file(neutral_file)
    unit = meters_per_unit(neutral)
    neutral = replace(neutral, positions=neutral.positions * unit)
    yield Progress(0.0, "Picking examples")
    if extension(source) == ".pc2":
        cache = read_pc2(source).positions
        names = [f"frame {frame}" for frame in range(len(cache))]
        picks = _pick(names, cache.__getitem__, neutral.positions, unit, count)
        positions = (cache[picks] * unit).astype(np.float32)
        return ScanFiles(ScanSet(neutral, tuple(names[i] for i in picks), positions), unit, {}, ())
    files = [file for file in scan_files(source) if not file.samefile(neutral_file)]

    def read(index: int) -> Floats:
        file = files[index]
        is_obj = extension(file) == ".obj"
        return read_obj_positions(file) if is_obj else read_mesh_file(file).positions

    picks = _pick([file.name for file in files], read, neutral.positions, unit, count)
    return (
        yield from read_files_steps([files[i] for i in picks], neutral, unit, neutral_file.stem)
    )


def _pick(
    names: list[str], read: Callable[[int], Floats], neutral: Floats, unit: float, count: int
) -> list[int]:
    step = len(neutral) // _PROBES + 1
    rest = neutral[::step]

    def blocks() -> Iterator[Floats]:
        for first in range(0, len(names), _BLOCK_FRAMES):
            rows = []
            for index in range(first, min(first + _BLOCK_FRAMES, len(names))):
                positions = read(index)
                check_positions(names[index], positions, len(neutral))
                rows.append(positions[::step] * unit)
            yield _roughly_stabilized(np.array(rows, np.float64), rest)

    return sorted(pick_examples(blocks(), rest, count).tolist())


def _roughly_stabilized(frames: Floats, rest: Floats) -> Floats:
    """Good enough to tell expressions apart; the picks are stabilized properly afterward."""
    weights = np.ones(frames.shape[:2])
    for _ in range(6):
        moved = move_frames(frames, *fit_rigid_frames(frames, rest, weights))
        errors = squared_lengths(moved - rest)
        weights = 1 / (errors + np.quantile(errors, 0.3, axis=1, keepdims=True) + 1e-10)
    return moved
