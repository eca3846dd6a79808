"""The edited frames of a layer, which its action lists beside the keys that they made."""

from collections.abc import Sequence

import numpy as np

from .layer_baking import NOTHING
from .layer_fades import SAME_FRAME, Edit, add_fade, clear_span
from .layer_tracks import Track


def read_edits(track: Track) -> list[Edit]:
    rows = np.array(track.notes.get("edits", ()), float).reshape(-1, 3) + track.shift
    return [Edit(*row) for row in rows.tolist()]


def store_edits(track: Track, edits: Sequence[Edit]) -> None:
    track.notes["edits"] = [float(f) for edit in sorted(edits) for f in edit.moved(-track.shift)]
    track.fit()


def kept_between(edit: Edit, frames: Sequence[float]) -> Edit:
    """Return the edit, fading out no later than at these frames."""
    earlier = [each for each in frames if each < edit.frame - SAME_FRAME]
    later = [each for each in frames if each > edit.frame + SAME_FRAME]
    return Edit(edit.frame, max([edit.first, *earlier]), min([edit.last, *later]))


def refade(track: Track, edits: Sequence[Edit], old: Edit, new: Edit | None) -> None:
    """Replace or drop an edit, and key all that overlap it again from their frames' values."""
    kept = sorted([*(each for each in edits if each != old), *([new] if new else [])])
    first, last = min(old.first, (new or old).first), max(old.last, (new or old).last)
    for _ in kept:
        near = [each for each in kept if each.first <= last and each.last >= first]
        first, last = min([first, *(e.first for e in near)]), max([last, *(e.last for e in near)])
    frames = [each.frame for each in kept]
    redone = {each: kept_between(each, frames) for each in kept if first <= each.frame <= last}
    track.own_action()
    for curve in list(track.curves):
        local = [each.moved(-track.shift) for each in redone.values()]
        values = [curve.evaluate(each.frame) for each in local]
        clear_span(curve, first - track.shift, last - track.shift)
        for edit, value in zip(local, values, strict=True):
            if abs(change := value - curve.evaluate(edit.frame)) > NOTHING:
                add_fade(curve, edit, change)
        if not len(curve.keyframe_points):
            track.curves.remove(curve)
    store_edits(track, kept)
