"""Biovision Hierarchy files: a skeleton and its motion."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import FacewrightError
from ..core.motion.body.rotations import to_eulers
from ..core.motion.body.skeleton import BodyMotion, Skeleton, about_axis
from .number_table import format_rows
from .output import whole_file
from .reading import check_last_number, checked_file, cut_off, open_text

MAX_JOINTS, MAX_POSES = 1_000, 10_000_000  # the second is frames times joints
_MAX_BYTES = 1_000_000_000
_BLOCK_CELLS = 100_000
_TO_Z_UP = {"Y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), "Z": np.eye(3)}
_PLACE = ("Xposition", "Yposition", "Zposition")
_TURN = ("Zrotation", "Xrotation", "Yrotation")
_CLOCK = re.compile(r"\s*Frames\s*:\s*(\d{1,12})\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class BvhStyle:
    """How a file spells its motion, so that a result can be written the same way."""

    unit: float = 0.01  # meters
    up: str = "Y"
    channels: tuple[tuple[str, ...], ...] = ()  # of each joint


class Bvh(NamedTuple):
    motion: BodyMotion  # meters, Z up
    style: BvhStyle


def read_bvh(path: Path | str, unit: float | None = None, up: str | None = None) -> Bvh:
    """Read a file. Unless given, its unit and up axis are those that make it a standing person."""
    with checked_file(path, _MAX_BYTES) as path, open_text(path) as file:
        parts = re.split(r"(?im)^[ \t]*MOTION[ \t]*$", file.read(), maxsplit=1)
    if parts[0].lstrip()[:9].upper() != "HIERARCHY":
        raise FacewrightError(f"'{path.name}' is not a BVH file. Export the motion as one.")
    if len(parts) < 2:
        raise cut_off(path.name, "it has no MOTION section")
    try:
        skeleton, channels = _hierarchy(parts[0])
        table, rate = _table(path.name, parts[1], channels)
    except (ValueError, IndexError) as error:
        raise FacewrightError(f"'{path.name}' is damaged: {error}. Export it again.") from error
    motion = _motion(skeleton, channels, table, rate)
    spans = np.median(np.ptp(motion.cut(slice(0, None, len(table) // 50 + 1)).points(), 1), 0)
    up = up or ("Z" if spans[2] > 2 * spans[1] else "Y")
    unit = unit or skeleton.human_unit()
    return Bvh(_converted(motion, _TO_Z_UP[up], unit), BvhStyle(unit, up, channels))


def write_bvh(path: Path | str, motion: BodyMotion, style: BvhStyle | None = None) -> None:
    """Write the motion in the style of the file that it came from, or in centimeters with Y up."""
    style = style or BvhStyle()
    motion = _converted(motion, _TO_Z_UP[style.up].T, 1 / style.unit)
    skeleton = motion.skeleton
    places = np.zeros(motion.rotations.shape[:3]) if motion.shifts is None else motion.shifts
    places = places + skeleton.offsets
    places[:, 0] = motion.root
    lines, columns = ["HIERARCHY"], list[Floats]()
    waiting = [(0, 0)]
    while waiting:
        joint, depth = waiting.pop()
        indent = "\t" * depth
        if joint < 0:
            lines.append(f"{indent}}}")
            continue
        values = _channels(motion, joint, places[:, joint], style)
        columns += values.values()
        lines += [
            f"{indent}{'JOINT' if joint else 'ROOT'} {'_'.join(skeleton.names[joint].split())}",
            f"{indent}{{",
            f"{indent}\t{_offset(skeleton.offsets[joint])}",
            f"{indent}\tCHANNELS {len(values)} {' '.join(values)}",
        ]
        children = np.flatnonzero(skeleton.parents == joint)
        if not len(children):
            tip = ("End Site", "{", f"\t{_offset(skeleton.tips[joint])}", "}")
            lines += [f"{indent}\t{line}" for line in tip]
        waiting += [(-1, depth), *((child, depth + 1) for child in children[::-1])]
    lines += ["MOTION", f"Frames: {len(motion)}", f"Frame Time: {1 / motion.rate:.9f}"]
    with whole_file(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
        step = _BLOCK_CELLS // len(columns)
        for start in range(0, len(motion), step):
            block = np.column_stack([column[start : start + step] for column in columns])
            file.write(format_rows([(block, 6)], " "))


def _channels(motion: BodyMotion, joint: int, place: Floats, style: BvhStyle) -> dict[str, Floats]:
    """Return a joint's columns: those that it had, and any more that its motion needs."""
    names = list(style.channels[joint] if style.channels else _TURN)
    away = np.abs(place - motion.skeleton.offsets[joint]).max(axis=0) > 1e-7
    needed = away | (not joint and not style.channels)
    names[:0] = [name for name, on in zip(_PLACE, needed, strict=True) if on and name not in names]
    turns = [name for name in names if name in _TURN]
    turns += [name for name in _TURN if name not in turns]
    rotations = np.ascontiguousarray(motion.rotations[:, joint])
    angles = np.degrees(to_eulers(rotations, "".join(name[0] for name in turns)))
    values = dict(zip([*_PLACE, *turns], [*place.T, *angles.T], strict=True))
    names += [name for name in turns if name not in names and np.abs(values[name]).max() > 1e-6]
    return {name: values[name] for name in names}


def _offset(vector: Floats) -> str:
    return "OFFSET " + " ".join(f"{value:.6f}" for value in vector)


def _statements(text: str) -> Iterator[tuple[str, list[str]]]:
    for found in re.finditer(r"[{}]|[^{}\n]+", text):
        if words := found[0].split():
            yield words[0].upper(), words[1:]


def _hierarchy(text: str) -> tuple[Skeleton, tuple[tuple[str, ...], ...]]:
    names: list[str] = []
    parents: list[int] = []
    channels: list[tuple[str, ...]] = []
    vectors = np.zeros((2, MAX_JOINTS, 3))  # offsets, and tips
    inside: list[tuple[int, int]] = []
    for keyword, words in _statements(text):
        if keyword in ("ROOT", "JOINT"):
            if names and not inside:
                raise ValueError("it has several skeletons, and a file can hold one performer")
            if len(names) == MAX_JOINTS:
                raise ValueError(f"it has more than the limit of {MAX_JOINTS:,} joints")
            parents.append(inside[-1][1] if inside else -1)
            inside.append((0, len(names)))
            names.append(" ".join(words))
            channels.append(())
        elif keyword == "END":
            inside.append((1, inside[-1][1]))
        elif keyword == "}":
            inside.pop()
        elif keyword == "OFFSET":
            vectors[inside[-1]] = [float(words[axis]) for axis in range(3)]
        elif keyword == "CHANNELS":
            own = channels[-1] = tuple(word.capitalize() for word in words[1:])
            if int(words[0]) != len(set(own)) or any(name[0] not in "XYZ" for name in own):
                raise ValueError(f"the channels of '{names[-1]}' cannot be read")
    if inside or not any(channels) or not np.isfinite(vectors).all():
        raise ValueError("its hierarchy is not whole")
    offsets, tips = vectors[:, : len(names)]
    return Skeleton(tuple(names), np.array(parents), offsets, tips), tuple(channels)


def _table(source: str, text: str, channels: tuple[tuple[str, ...], ...]) -> tuple[Floats, float]:
    clock = _CLOCK.match(text)
    if not clock or not 1e-5 < float(clock[2]) < 100:
        raise ValueError("it gives no number of frames and frame time")
    frames, width = int(clock[1]), sum(map(len, channels))
    if frames * len(channels) > MAX_POSES:
        raise FacewrightError(
            f"'{source}' has {frames:,} frames of {len(channels)} joints, past the limit of "
            f"{MAX_POSES:,} for their product. Export it in parts."
        )
    rows = [row for row in text[clock.end() :].splitlines(keepends=True) if row.strip()]
    if len(rows) < max(frames, 1) or len(rows[-1].split()) < width <= len(rows[0].split()):
        raise cut_off(source, f"it does not have all of its {frames:,} frames")
    check_last_number(source, rows[-1], " ")
    table = np.loadtxt(rows, ndmin=2)
    if table.shape[1] != width:
        raise ValueError(f"it has {width} channels, but {table.shape[1]} numbers in a frame")
    if len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise ValueError(f"frame {bad[0]} has a value that is not a number")
    rate = 1 / float(clock[2])  # 0.0083333 stands for 120
    return table, float(round(rate)) if abs(rate - round(rate)) < 2e-4 * rate else rate


def _motion(
    skeleton: Skeleton, channels: tuple[tuple[str, ...], ...], table: Floats, rate: float
) -> BodyMotion:
    places = np.tile(skeleton.offsets, (len(table), 1, 1))
    rotations, columns = np.empty((*places.shape, 3)), iter(table.T)
    for joint, own in enumerate(channels):
        turns = []
        for name, column in zip(own, columns, strict=False):
            if name in _PLACE:  # in place of the offset, as Blender reads it
                places[:, joint, _PLACE.index(name)] = column
            elif name in _TURN:
                turns.append(about_axis("XYZ".index(name[0]), np.radians(column)))
        rotations[:, joint] = reduce(np.matmul, turns or [np.eye(3)])
    shifts = places - skeleton.offsets
    shifts[:, 0] = 0
    return BodyMotion(skeleton, places[:, 0], rotations, rate, shifts if shifts.any() else None)


def _converted(motion: BodyMotion, axes: Floats, scale: float) -> BodyMotion:
    skeleton, carry = motion.skeleton, scale * axes.T
    turned = motion.rotations.reshape(-1, 9) @ np.kron(axes, axes).T  # axes @ each @ axes.T
    return BodyMotion(
        replace(skeleton, offsets=skeleton.offsets @ carry, tips=skeleton.tips @ carry),
        motion.root @ carry,
        turned.reshape(motion.rotations.shape),
        motion.rate,
        None if motion.shifts is None else motion.shifts @ carry,
    )
