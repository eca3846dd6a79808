"""Reading marker takes as the command line's options ask."""

import math
from argparse import Namespace
from collections import Counter
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.markers.take import MarkerTake
from ..formats.takes import TAKE_EXTENSIONS, read_take, subjects_of
from .inputs import kind_of, kind_text
from .paths import either

_FACE_SIZED_SET = 8  # markers


class TakeReader:
    """Reads takes with `--subject` and `--rate`, and collects what had to be assumed."""

    def __init__(self, arguments: Namespace) -> None:
        self._subject, self._rate = arguments.subject, arguments.rate
        self.warnings: list[str] = []

    def read(self, path: Path) -> MarkerTake:
        take = read_take(path, self._subject, rate=self._rate, warn=self.warnings.append)
        if self._rate and not math.isclose(take.rate, self._rate, rel_tol=1e-4):
            self.warnings.append(
                f"'{path.name}' has its own rate, {take.rate:g} Hz, so --rate was not used."
            )
        return take

    def read_markers(self, path: Path) -> MarkerTake:
        """Read one subject, from a file that must be a marker take."""
        if (kind := kind_of(path)) != "markers":
            raise FacewrightError(
                f"'{path.name}' holds {kind_text(kind)}, not markers. "
                f"Give a {either(TAKE_EXTENSIONS)} file or a marker table."
            )
        return self.read_one_subject(path)

    def read_one_subject(self, path: Path) -> MarkerTake:
        """Refuse to choose between subjects that might each be a face."""
        take = self.read(path)
        sizes = Counter(name.rpartition(":")[0] for name in take.names)
        rivals = [name for name in subjects_of(take) if sizes[name] >= _FACE_SIZED_SET]
        if len(rivals) > 1:
            raise FacewrightError(
                f"'{take.name}' has several subjects. Choose {either(rivals)} with --subject."
            )
        return take
