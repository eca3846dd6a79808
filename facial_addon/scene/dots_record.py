"""The scene's dot model and its last tracks, kept as array blocks. Panels may read the notes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Scene

from ...core.vision.dots.tracks import DotFix, DotTracks
from .array_blocks import block_arrays, decoded, new_block, release_block, replace_block
from .record import check_version, stored_record
from .storage import take_infos

_VERSION = 1
_MODEL, _TRACKS = "dot_model", "dot_tracks"


def store_model_arrays(scene: Scene, arrays: Mapping[str, Any], source: str) -> None:
    """Keep a model. The last one's tracks can no longer be fixed, so they go; their take stays."""
    block = new_block(arrays)
    block["info"] = {"source": source, "dots": len(arrays["names"])}
    replace_block(scene, _MODEL, block)  # type: ignore[arg-type]
    if tracks := stored_record(scene).pop(_TRACKS, None):
        release_block(tracks)


def model_info(scene: Scene) -> Any:
    block = stored_record(scene, create=False).get(_MODEL)
    return block["info"] if block else None


def model_arrays(scene: Scene) -> dict[str, Any]:
    return block_arrays(stored_record(scene)[_MODEL])


def store_tracks(scene: Scene, tracks: DotTracks, sources: Sequence[str]) -> None:
    """Keep the tracks of the take that has just been stored."""
    arrays = {name: getattr(tracks, name) for name in ("pixels", "positions", "states", "rate")}
    fixes = np.array(tracks.fixes, float).reshape(-1, len(DotFix._fields))
    block = new_block({**arrays, "names": np.array(tracks.names), "fixes": fixes})
    block["info"] = {
        "version": _VERSION,
        "take_token": take_infos(scene)[0].token,
        "sources": list(sources),
        "names": list(tracks.names),
        "summary": tracks.summary(),
        "flagged": int(tracks.flagged.sum()),
    }
    replace_block(scene, _TRACKS, block)  # type: ignore[arg-type]


def tracks_info(scene: Scene) -> Any:
    """Return the notes on the tracks, if the scene's take is still theirs."""
    block, takes = stored_record(scene, create=False).get(_TRACKS), take_infos(scene)
    if not block or not takes or block["info"]["take_token"] != takes[0].token:
        return None
    check_version(block["info"], _VERSION, scene)
    return block["info"]


def load_tracks(scene: Scene) -> DotTracks:
    def decode(arrays: dict[str, Any]) -> DotTracks:
        fixes = [DotFix(int(f), int(m), int(c), x, y) for f, m, c, x, y in arrays["fixes"].tolist()]
        samples = {name: arrays[name] for name in ("pixels", "positions", "states")}
        names, rate = tuple(arrays["names"].tolist()), float(arrays["rate"])
        return DotTracks(names, **samples, rate=rate, fixes=tuple(fixes))

    return decoded(stored_record(scene)[_TRACKS], decode)
