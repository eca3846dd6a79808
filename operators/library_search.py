"""Tagging takes automatically, and searching the library."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context

from ..core.errors import FacewrightError
from ..core.motion.clips import Clip, Library, parse_tags
from ..core.motion.regions import controls_in
from ..core.motion.search import MotionIndex
from ..core.motion.search_tags import find_tagged, tag_counts
from ..core.progress import Steps
from ..core.rig.curves import ControlCurves
from ..facial_addon.library_properties import add_rows, library_of
from ..facial_addon.library_session import (
    folder_index,
    folder_library,
    forget_folder,
    own_library,
    remembered,
)
from ..facial_addon.scene.controls import control_names
from ..facial_addon.scene.face_parts import scene_in
from ..facial_addon.scene.library_takes import playing_take
from .base import LongOperator, need_face
from .library import clip_between, need_clip, need_playing

if TYPE_CHECKING:
    from ..core.motion.tags_roles import Roles

_MOST_RESULTS = 1000
_SAME_POSE = 1e-3


def _roles(context: Context) -> "Roles":
    from ..core.motion.tags_roles import roles_by_name, roles_of_rig
    from ..facial_addon.scene.rig_cache import cached_rig, derived

    face = need_face(context)
    try:
        rig = cached_rig(face)
    except FacewrightError:  # names are enough to tag by, on a rig that cannot be solved
        return roles_by_name(tuple(control_names(face)))
    return derived(face, "tag roles", lambda: roles_of_rig(rig))


def _show(context: Context, clips: list[Clip]) -> Any:
    options = library_of(context)
    options.results.clear()
    options.active_result = 0
    add_rows(context, options.results, clips)
    return options.results


class FACEWRIGHT_OT_tag_take(LongOperator):
    """Add the blinks, smiles, speech and stillness of the present take to the list"""

    bl_idname = "facewright.tag_take"
    bl_label = "Tag Automatically"
    needs = (library_of, need_face)

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.tags import tagging_steps

        source, roles, options = need_playing(context).name, _roles(context), library_of(context)
        takes = own_library(context).takes
        found = (yield from tagging_steps(Library(takes), [source], roles)).clips
        for index, row in reversed(list(enumerate(options.clips))):
            if row.automatic and row.source == source:
                options.clips.remove(index)
        # One that a person has annotated since is not offered again.
        kept = {(row.first, row.last) for row in options.clips if row.source == source}
        add_rows(context, options.clips, [c for c in found if (c.first, c.last) not in kept])
        options.active_clip = min(options.active_clip, len(options.clips) - 1)
        self.warn(roles.warnings())
        return f"Found in '{source}': {tag_counts(found)}"


class FACEWRIGHT_OT_search_tags(LongOperator):
    """Find clips by tag or note. Blink, smile, speech and still are found in every take"""

    bl_idname = "facewright.search_tags"
    bl_label = "Search by Tag"
    needs = (library_of, need_face)

    query: StringProperty(name="Tags", description="By default, the panel's", options={"SKIP_SAVE"})

    def steps(self, context: Context) -> Steps[str]:
        from ..core.motion.tags import TAGS, tagging_steps

        query = self.query or library_of(context).query
        own, folder = own_library(context), folder_library(context)
        others = folder.clips
        if {term.lstrip("- ") for term in parse_tags(query)} & set(TAGS):
            roles = _roles(context)
            key = folder.takes.stamps, folder.clips, roles.names, roles.table.tobytes()
            tagged = yield from remembered("tags", key, lambda: tagging_steps(folder, None, roles))
            others = tagged.clips
            own = yield from tagging_steps(own, None, roles)
        others = tuple(c for c in others if not (c.automatic and c.source in own.takes))
        found = find_tagged(own.clips + others, query)
        _show(context, found[:_MOST_RESULTS])
        if not found:
            return f"Nothing matches. The library has: {tag_counts(own.clips + others)}"
        more = f"; the first {_MOST_RESULTS:,} are listed" if len(found) > _MOST_RESULTS else ""
        return f"Found {len(found):,} clips{more}"


class FACEWRIGHT_OT_search_like(LongOperator):
    """Find the moments, in all takes, that are most like the face's present pose"""

    bl_idname = "facewright.search_like"
    bl_label = "Search for Similar"
    needs = (library_of, need_face)

    motion: BoolProperty(
        name="Motion", description="Search for the chosen clip's motion", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        moving = "Find the moments, in all takes, that move most like the clip chosen in the list"
        return moving if properties.motion else str(cls.__doc__)

    @classmethod
    def unregister(cls) -> None:
        forget_folder()

    def steps(self, context: Context) -> Steps[str]:
        from ..facial_addon.scene.control_places import control_places

        face, options = need_face(context), library_of(context)
        own, folder, names = own_library(context), folder_library(context), control_names(face)
        itself: Clip | None
        if self.motion:
            itself = need_clip(context)
            like = (own if itself.source in own.takes else folder).curves(itself)
        else:
            like, itself = _present_pose(context, own, names)
        region = options.region.lower()
        controls = None if region == "all" else controls_in(region, control_places(face, names))
        indexes = MotionIndex.of(own.takes, names), (yield from folder_index(folder, names))
        if not any(index.sources for index in indexes):
            raise FacewrightError(
                f"No take has the controls of '{face.name}'. Solve one, or choose a folder."
            )
        asked = {"controls": controls, "any_speed": options.any_speed, "exclude": itself}
        matches = indexes[0].nearest(like, options.count, **asked)
        matches += indexes[1].nearest(like, options.count, without=own.takes, **asked)
        matches = sorted(matches, key=lambda match: match.distance)[: options.count]
        tags = itself.tags if itself else ()
        rows = _show(context, [replace(match.clip, tags=tags) for match in matches])
        for row, match in zip(rows, matches, strict=True):
            row.distance = match.distance
        return f"Found {len(matches)} in {len({*indexes[0].sources, *indexes[1].sources})} takes"


def _present_pose(
    context: Context, own: Library, names: list[str]
) -> tuple[ControlCurves, Clip | None]:
    """Return the pose, and the frame of the take that it is, unless it was posed by hand."""
    from ..facial_addon.scene.live_pose import read_pose

    face, scene = need_face(context), scene_in(context)
    pose = ControlCurves(tuple(names), np.zeros(1), read_pose(face, names)[None])
    take, frame = playing_take(scene, face), scene.frame_current
    if take is None or not take.start <= frame <= take.end:
        return pose, None
    here = clip_between(context, frame, frame)
    is_take = np.allclose(own.curves(here).values, pose.values, atol=_SAME_POSE)
    return pose, here if is_take else None


CLASSES = (FACEWRIGHT_OT_tag_take, FACEWRIGHT_OT_search_tags, FACEWRIGHT_OT_search_like)
