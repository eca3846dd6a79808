"""When an Alembic file's samples were taken, which Blender's importer does not tell."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.solve.mesh_sequence import MOST_FRAMES
from .reading import checked_file

_MAX_BYTES = 1_000_000_000_000  # frames are read one at a time
_MAX_TABLE_BYTES = 50_000_000
_FINISHED = b"Ogawa\xff"
_IS_DATA = 1 << 63
_TIME_TABLE = 4  # among the children of the root group


def read_alembic_times(path: Path | str) -> Floats:
    """Return the seconds (F,) of the samples of whatever in the file has the most."""
    with checked_file(path, _MAX_BYTES) as path, path.open("rb") as file:
        if file.read(6) != _FINISHED:
            raise FacewrightError(
                f"'{path.name}' is not a finished Alembic file in the Ogawa layout. "
                "Export it again."
            )
        try:
            count, cycle, first_cycle = max(_samplings(file), key=lambda sampling: sampling[0])
            if count > MOST_FRAMES:
                raise FacewrightError(
                    f"'{path.name}' has {count:,} frames, past the limit of {MOST_FRAMES:,}. "
                    "Export it in parts."
                )
            cycles, within = np.divmod(np.arange(max(count, 1)), len(first_cycle))
            with np.errstate(all="ignore"):
                times: Floats = first_cycle[within] + cycles * cycle
                if (np.abs(times) < 1e9).all() and (np.diff(times) > 1e-6).all():
                    return times
        except (struct.error, ValueError, OverflowError, OSError):
            pass
    raise FacewrightError(f"'{path.name}' is cut off or damaged. Copy or export it again.")


def _samplings(file: BinaryIO) -> list[tuple[int, float, Floats]]:
    """Return each time sampling's sample count, cycle length and the times in its first cycle."""

    def number_at(offset: int) -> Any:
        file.seek(offset)
        return struct.unpack("<Q", file.read(8))[0]

    size = number_at(number_at(number_at(8) + 8 * (1 + _TIME_TABLE)) ^ _IS_DATA)
    table, offset, found = file.read(min(size, _MAX_TABLE_BYTES)), 0, []
    while offset < size:
        count, cycle, stored = struct.unpack_from("<IdI", table, offset)
        if not stored:
            raise ValueError("a sampling without times")
        found.append((count, cycle, np.frombuffer(table, "<f8", stored, offset + 16)))
        offset += 16 + 8 * stored
    return found
