"""What a scene notes about video: its take's footage, its calibrated cameras and its preview."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bpy.types import Object, Scene

from .record import stored_record
from .storage import take_infos

_KEY, MOUNT, PREVIEW = "footage", "camera_mount", "footage_preview"  # in the scene's record
LENS = "camera"  # in a camera's


class TrackedFootage(NamedTuple):
    sources: tuple[str, ...]  # one for each camera, as `open_footage` takes them
    cameras: str  # the camera file; empty for an ordinary clip
    face: int  # of several in an ordinary clip, from 1 at the left; 0 for the largest


def remember_footage(
    scene: Scene, sources: Sequence[Path | str], cameras_path: Path | str = "", face: int = 0
) -> None:
    """Note the footage of the take that has just been stored."""
    stored_record(scene)[_KEY] = {
        "take_token": take_infos(scene)[0].token,
        "sources": [str(source) for source in sources],
        "cameras": str(cameras_path),
        "face": face,
    }


def tracked_footage(scene: Scene) -> TrackedFootage | None:
    """Return the footage of the scene's present take, if it was tracked here."""
    entry, takes = stored_record(scene, create=False).get(_KEY), take_infos(scene)
    if entry is None or not takes or entry["take_token"] != takes[0].token:
        return None
    return TrackedFootage(tuple(entry["sources"]), entry["cameras"], entry["face"])


def camera_mount(scene: Scene) -> Object | None:
    """Return the empty that carries the calibrated cameras."""
    return _present(scene, MOUNT)


def scene_cameras(scene: Scene) -> list[Object]:
    """Return the calibrated cameras, in their file's order."""
    mount = camera_mount(scene)
    children = mount.children if mount else ()
    found = [each for each in children if LENS in stored_record(each, create=False)]
    return sorted(found, key=lambda each: stored_record(each)[LENS]["order"])


def preview_object(scene: Scene) -> Object | None:
    return _present(scene, PREVIEW)


def video_objects(scene: Scene) -> set[Object]:
    """Return the cameras and the preview, which hang from the head but are no part of it."""
    mount = camera_mount(scene)
    carried = [mount, *mount.children_recursive] if mount else []
    return set(filter(None, [*carried, preview_object(scene)]))


def _present(scene: Scene, key: str) -> Object | None:
    found: Object | None = stored_record(scene, create=False).get(key)
    return found if found and scene.objects.get(found.name) == found else None
