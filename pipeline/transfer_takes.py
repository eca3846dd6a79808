"""The take that `facewright transfer` moves along: markers, or a sequence of the rig's mesh."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.rig.face_rig import FaceRig
from ..core.solve.mesh_sequence import Frames, MeshSequence
from ..core.solve.workflow import solve_take_steps
from ..core.transfer.takes import moved_take, sequence_motion
from ..core.transfer.workflow import TransferResult
from ..formats.obj_sequence import read_obj_sequence
from ..formats.pc2 import read_pc2, write_pc2
from ..formats.takes import TAKE_EXTENSIONS, write_take
from .blender_access import require_bpy
from .paths import check_output, extension
from .progress_line import finish_with_progress
from .take_reader import TakeReader
from .transfer_heads import BareHead

_ANY_RATE = 24.0  # a point cache has samples, and no seconds


class Moved(NamedTuple):
    frames: int
    warnings: tuple[str, ...] = ()


Mover = Callable[[TransferResult, BareHead], Moved]


def prepare_take(
    arguments: Namespace, source: FaceRig, head_count: int | None, inputs: Sequence[Path]
) -> Mover:
    """Read and check the take, and return what moves and writes it."""
    path, output, others = arguments.take, arguments.take_out, [*inputs, arguments.out]
    if extension(path) not in (".pc2", ".abc", ".obj", ""):
        check_output(output, "moved markers", TAKE_EXTENSIONS, others)
        return _marker_mover(arguments, source)
    check_output(output, "a moved mesh sequence", [".pc2"], others)
    sequence, start, step = _read_sequence(path, source)
    motion = sequence_motion(source, sequence, head_count)

    def move(done: TransferResult, head: BareHead) -> Moved:
        blocks = map(head.in_own_space, map(head.fixer(), done.transfer.stream(motion)))
        counts = sequence.frame_count, len(head.mesh.positions)
        write_pc2(output, blocks, *counts, start_frame=start, frame_step=step)
        return Moved(sequence.frame_count)

    return move


def _marker_mover(arguments: Namespace, source: FaceRig) -> Mover:
    reader = TakeReader(arguments)
    take = reader.read_markers(arguments.take)

    def move(done: TransferResult, head: BareHead) -> Moved:
        solved = finish_with_progress(solve_take_steps(source, take))
        write_take(arguments.take_out, moved_take(done.transfer, solved))
        return Moved(take.frame_count, (*reader.warnings, *solved.warnings))

    return move


def _read_sequence(path: Path, source: FaceRig) -> tuple[MeshSequence, float, float]:
    """Return the sequence, its first sample's frame, and the frames between samples."""
    if extension(path) == ".abc":
        require_bpy(f"Reading '{path.name}'")
        from ..facial_addon.scene.mesh_sequence import read_alembic

        return read_alembic(path), 0.0, 1.0
    if extension(path) != ".pc2":
        return read_obj_sequence(path, _ANY_RATE), 0.0, 1.0
    cache = read_pc2(path)

    def read(frames: Sequence[int]) -> Frames:
        return (np.array(cache.positions[frame]) for frame in frames)

    first = replace(source.neutral, positions=np.array(cache.positions[0]))
    sequence = MeshSequence(first, len(cache.positions), _ANY_RATE, read, path.name)
    return sequence, cache.start_frame, cache.frame_step
