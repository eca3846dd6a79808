"""A JSON file of named places on a template and on its scans."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.deform.registration.landmarks import Landmarks
from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from .json_fields import Fields, read_json
from .reading import MAX_MARKERS, check_version

VERSION = 1


@dataclass(frozen=True, eq=False)
class LandmarkFile:
    """Each scan's landmarks, by its file's name. Positions are in each mesh file's own space."""

    scans: dict[str, Landmarks]

    def of(self, scan: Path) -> Landmarks | None:
        return self.scans.get(scan.name) or self.scans.get(scan.stem)


def read_landmarks(path: Path | str, template: Floats) -> LandmarkFile:
    """Read the file. A place on the template (V, 3) is a position or the number of a vertex."""
    path = Path(path)
    tables = read_json(path)
    tables = _table(tables, f"'{path.name}'")
    check_version(path.name, tables.get("version", VERSION), VERSION)
    owner = f"the template in '{path.name}'"
    given = _table(tables.get("template"), owner)
    if len(given) > MAX_MARKERS:
        raise FacewrightError(f"'{path.name}' has more than {MAX_MARKERS:,} landmarks. Use fewer.")
    places = {name: Fields(given, owner).place(name, template) for name in given}
    scans = {}
    for scan, table in _table(tables.get("scans"), f"the scans in '{path.name}'").items():
        owner = f"the scan '{scan}' in '{path.name}'"
        names = tuple(name for name, value in _table(table, owner).items() if value is not None)
        if (unknown := next((name for name in names if name not in places), None)) is not None:
            hint = did_you_mean(unknown, places) or " Add it to the template."
            raise FacewrightError(f"The template lacks the landmark '{unknown}' of {owner}.{hint}")
        on_scan = np.array([Fields(table, owner).triple(name) for name in names], float)
        on_template = np.array([places[name] for name in names], float)
        scans[scan] = Landmarks(on_template.reshape(-1, 3), on_scan.reshape(-1, 3), names)
    return LandmarkFile(scans)


def _table(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FacewrightError(
            f"Cannot read {what}. A landmarks file looks like "
            '{"template": {"chin": 512}, "scans": {"smile": {"chin": [0, -7.1, 9.4]}}}.'
        )
    return value
