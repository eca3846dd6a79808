"""Keep a transferred head's sculpted fixes, and put them into its shape keys or take them out.

Each part keeps its own share, in its own space, so parts may be renamed, moved and added.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...core.arrays import Floats
from ...core.errors import FacewrightError
from ...core.rig.face_rig import FaceRig
from ...core.settings import did_you_mean
from ...core.transfer.fixes import Fix, fixed_rig, make_fix
from .array_blocks import block_arrays, new_block, replace_block
from .correctives import open_copies
from .face_parts import key_of
from .names import clipped, numbered
from .overlay_hubs import changeable_parts, whole_pose_kept
from .pose_correctives import corrections
from .record import stored_record
from .transfer_keys import read_keys, remove_keys, users_keys, write_keys
from .transfer_marks import fix_poses, transfer_mark
from .transfer_target import Target, read_target, transferred_parts

_BLOCK = "transfer_fixes"
_MOST_FIXES = 200
_MAX_NAME_BYTES = 52  # leaves room for numbers
_AT_REST = 1e-3


def start_fix(face: Object) -> Object:
    """Hide the head behind copies of it as posed, and return the head's copy."""
    _present_pose(face, read_keys(read_target(transferred_parts(face))))
    return open_copies(face, changeable_parts(face), "the same sliders")


def _present_pose(face: Object, rig: FaceRig) -> Floats:
    """Return the transferred sliders' values (C,), refusing the neutral."""
    blocks = key_of(face).key_blocks
    pose = np.array([0.0 if blocks[n].mute else blocks[n].value for n in rig.control_names])
    if np.abs(pose).max() < _AT_REST:
        raise FacewrightError(f"'{face.name}' is at rest. Set its sliders to the pose to fix.")
    return pose


def add_fix(face: Object, sculpts: Mapping[Object, Floats], name: str = "") -> tuple[str, int]:
    """Make the parts have these vertices in the present pose.

    Return the fix's name, and how many shapes it changed or added.
    """
    target = read_target(list(dict.fromkeys([*transferred_parts(face), *sculpts])))
    shown, fixes = read_keys(target), load_fixes(target)
    pose = _present_pose(face, shown)
    if len(fixes) >= _MOST_FIXES:
        raise FacewrightError(f"'{face.name}' has {_MOST_FIXES} fixes, the limit. Remove some.")
    with whole_pose_kept(target.parts):
        deltas, sculpted = corrections(sculpts)[0], np.zeros_like(target.mesh.positions)
    if not deltas:
        raise FacewrightError("The sculpt is the same as the pose. Sculpt it first.")
    for part, span, to_rig in target.spans():
        if part in deltas:
            sculpted[span] = deltas[part] @ to_rig.T
    name = _free_name(name or f"Fix {shown.control_names[np.abs(pose).argmax()]}", fixes)
    fix = make_fix(name, unfixed_rig(target), shown, pose, sculpted)
    with whole_pose_kept(target.parts):
        lift_fixes(target)
        fixed = apply_fixes(target, [*fixes, fix])
    before = dict(zip(shown.shape_names, shown.deltas, strict=True))
    pairs = zip(fixed.shape_names, fixed.deltas, strict=True)
    least = 0.01 * np.abs(sculpted).max()
    return name, sum(np.abs(delta - before.get(n, 0)).max() > least for n, delta in pairs)


def remove_fixes(face: Object, name: str = "") -> None:
    """Remove one fix, or with no name all of them."""
    if name:
        check_fix(face, name)
    target = read_target(transferred_parts(face))
    kept = [fix for fix in load_fixes(target) if fix.name != name] if name else []
    with whole_pose_kept(target.parts):
        lift_fixes(target)
        apply_fixes(target, kept)


def check_fix(face: Object, name: str) -> None:
    if name not in (known := fix_poses(face)):
        raise FacewrightError(f"'{face.name}' has no fix '{name}'.{did_you_mean(name, known)}")


def load_fixes(target: Target) -> list[Fix]:
    """Return the head's fixes on the target's mesh."""
    poses = fix_poses(target.face)
    shares = [(_share(part), span, to_rig) for part, span, to_rig in target.spans()]
    for part, (share, _, _) in zip(target.parts, shares, strict=True):
        if poses and share is None and stored_record(part, create=False).get(_BLOCK):
            raise FacewrightError(
                f"'{part.name}' has other vertices than its fixes were sculpted on. "
                "Remove all fixes."
            )
    fixes = []
    for name, controls in poses.items():
        vertices, moves = [np.empty(0, int)], [np.empty((0, 2, 3))]
        for share, span, to_rig in shares:
            if share and name in (names := share["fixes"].tolist()):
                rows = share["owners"] == names.index(name)
                vertices.append(share["vertices"][rows] + span.start)
                moves.append(share["moves"][rows] @ to_rig.T)
        motion, offsets = np.concatenate(moves).swapaxes(0, 1)
        fixes.append(Fix(name, controls, np.concatenate(vertices), motion, offsets))
    return fixes


def unfixed_rig(target: Target) -> FaceRig:
    """Return the head's transferred rig as it would be without its fixes."""
    return _unfixed(target)[0]


def lift_fixes(target: Target) -> None:
    """Take the fixes out of the keys. `apply_fixes` must follow."""
    if fix_poses(target.face):
        rig, changed, correctives = _unfixed(target)
        remove_keys(target.parts, correctives)
        write_keys(target, rig, changed)


def apply_fixes(target: Target, fixes: Sequence[Fix]) -> FaceRig:
    """Put these fixes into keys that have none, keep them as the head's, and return its rig."""
    rig = read_keys(target)
    fixed, count = fixed_rig(rig, fixes, users_keys(target.parts)), len(rig.deltas)
    changes = fixed.deltas[:count] - rig.deltas
    rows = np.flatnonzero(changes.any(axis=(1, 2)))
    changed, correctives = [rig.shape_names[row] for row in rows], fixed.shape_names[count:]
    write_keys(target, fixed, [*changed, *correctives])

    mark = transfer_mark(target.face)
    mark["fixes"] = json.dumps({fix.name: dict(fix.controls) for fix in fixes})
    mark["correctives"] = json.dumps(correctives)
    owners = np.repeat(np.arange(len(fixes)), [len(fix.vertices) for fix in fixes])
    vertices = np.concatenate([np.empty(0, int), *(fix.vertices for fix in fixes)])
    moves = np.concatenate(
        [np.empty((0, 2, 3)), *(np.stack([fix.motion, fix.offsets], axis=1) for fix in fixes)]
    )
    for part, span, to_rig in target.spans():
        own, to_local = (vertices >= span.start) & (vertices < span.stop), np.linalg.inv(to_rig).T
        if own.any() or stored_record(part, create=False).get(_BLOCK):
            share = {
                "count": span.stop - span.start,
                "fixes": np.array([fix.name for fix in fixes], str),
                "owners": owners[own],
                "vertices": vertices[own] - span.start,
                "moves": moves[own] @ to_local,
                "shapes": np.array(changed, str),
                "changes": changes[rows][:, np.unique(vertices[own])] @ to_local,
            }
            replace_block(part, _BLOCK, new_block(share))
    return fixed


def _unfixed(target: Target) -> tuple[FaceRig, set[str], set[str]]:
    """Return the rig, the shapes that the fixes changed, and those that they added."""
    rig, theirs = read_keys(target), users_keys(target.parts)
    changed = set()
    for part, span, to_rig in target.spans():
        if share := _share(part):
            vertices = np.unique(share["vertices"]) + span.start
            for name, change in zip(share["shapes"].tolist(), share["changes"], strict=True):
                if name in rig.shape_names and name not in theirs:
                    rig.deltas[rig.shape_names.index(name), vertices] -= change @ to_rig.T
                    changed.add(name)
    added = set(json.loads(transfer_mark(target.face).get("correctives", "[]"))) - theirs
    rows = [row for row, name in enumerate(rig.shape_names) if name not in added]
    names, rules = tuple(rig.shape_names[n] for n in rows), tuple(rig.rules[n] for n in rows)
    return replace(rig, shape_names=names, rules=rules, deltas=rig.deltas[rows]), changed, added


def _share(part: Object) -> dict[str, Any] | None:
    block = stored_record(part, create=False).get(_BLOCK)
    share = block_arrays(block) if block else None
    if share and (share["count"] == len(part.data.vertices) or not len(share["vertices"])):
        return share
    return None


def _free_name(wanted: str, fixes: Sequence[Fix]) -> str:
    return numbered(clipped(wanted, _MAX_NAME_BYTES), {fix.name for fix in fixes})
