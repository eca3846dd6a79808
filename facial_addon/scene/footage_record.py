"""Which footage the scene's take was tracked from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bpy.types import Scene

from .record import stored_record
from .storage import take_infos

_KEY = "footage"


class TrackedFootage(NamedTuple):
    sources: tuple[str, ...]  # one for each camera, as `open_footage` takes them
    cameras: str  # the camera file; empty for an ordinary clip


def remember_footage(
    scene: Scene, sources: Sequence[Path | str], cameras_path: Path | str = ""
) -> None:
    """Note the footage of the take that has just been stored."""
    stored_record(scene)[_KEY] = {
        "take_token": take_infos(scene)[0].token,
        "sources": [str(source) for source in sources],
        "cameras": str(cameras_path),
    }


def tracked_footage(scene: Scene) -> TrackedFootage | None:
    """Return the footage of the scene's present take, if it was tracked here."""
    entry, takes = stored_record(scene, create=False).get(_KEY), take_infos(scene)
    if entry is None or not takes or entry["take_token"] != takes[0].token:
        return None
    return TrackedFootage(tuple(entry["sources"]), entry["cameras"])
