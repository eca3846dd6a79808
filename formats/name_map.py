"""A user's map from captured channels to a rig's controls, as JSON."""

import json
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.rig.name_matching import NameMap
from .json_fields import are_values, read_json
from .output import whole_file
from .reading import check_version

_VERSION = 1
_LARGEST_WEIGHT = 1000


def read_name_map(path: Path | str) -> dict[str, dict[str, float]]:
    """Read a map. Each channel has a control, a list of them, or a table of their weights."""
    path = Path(path)
    stored = read_json(path)
    if isinstance(stored, dict):
        check_version(path.name, stored.get("version", _VERSION), _VERSION)
    if not isinstance(stored, dict) or not isinstance(stored.get("map"), dict):
        raise FacewrightError(
            f"'{path.name}' is not a name map. It should be like "
            '{"version": 1, "map": {"jawOpen": "Mouth_Open"}}.'
        )
    return {name: _entry(path.name, name, entry) for name, entry in stored["map"].items()}


def write_name_map(path: Path | str, name_map: NameMap) -> None:
    """Write a map with one channel on each line, to be edited."""
    lines = ",\n".join(
        f"    {json.dumps(name)}: {json.dumps(dict(entry))}" for name, entry in name_map.items()
    )
    with whole_file(path) as temporary:
        temporary.write_text(f'{{\n  "version": {_VERSION},\n  "map": {{\n{lines}\n  }}\n}}\n')


def _entry(source: str, channel: str, entry: object) -> dict[str, float]:
    entry = [entry] if isinstance(entry, str) else [] if entry is None else entry
    if isinstance(entry, list) and all(isinstance(name, str) for name in entry):
        return dict.fromkeys(entry, 1.0)
    if isinstance(entry, dict) and are_values(entry, _LARGEST_WEIGHT):
        return {name: float(weight) for name, weight in entry.items()}
    raise FacewrightError(
        f"In '{source}', '{channel}' must have a control's name, a list of names, or weights "
        f'up to {_LARGEST_WEIGHT} like {{"Mouth_Open": 0.8}}.'
    )
