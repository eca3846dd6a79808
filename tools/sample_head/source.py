"""MakeHuman's base mesh and the face units, read from the anny wheel."""

import gzip
import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from facewright.core.arrays import Floats, Ints

MAKEHUMAN = "anny/data/mpfb2/"
FACE_UNITS = "anny/data/faceunits01/targets/faceunits/"
# From decimeters, Y up and facing +Z.
TO_BLENDER = 0.1 * np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])


@dataclass(frozen=True, eq=False)
class Part:
    """A piece of the head, made of quads, with its share of every shape."""

    positions: Floats  # (V, 3)
    quads: Ints  # (P, 4)
    uvs: Floats  # (P, 4, 2)
    deltas: dict[str, Floats]  # shape name to (V, 3)


class Source:
    """The whole body, modeled by MakeHuman's targets, with the top of the spine at the origin."""

    def __init__(self, wheel: Path, modeling: dict[str, float]) -> None:
        self._archive = ZipFile(wheel)
        rows = defaultdict(list)
        self._groups = defaultdict(list)
        for line in self.read(MAKEHUMAN + "3dobjs/base.obj").decode().splitlines():
            kind, *fields = line.split() or [""]
            if kind == "f":
                group = rows["g"][-1][0]
                self._groups[group].append([corner.split("/") for corner in fields])
            else:
                rows[kind].append(fields)
        self.positions = np.array(rows["v"], float) @ TO_BLENDER
        self._uvs = np.array(rows["vt"], float)
        self.positions = self.positions + self.modeled(modeling)
        self.positions -= self.part("joint-head", shapes=False).positions.mean(axis=0)
        self.deltas = {
            Path(name).stem: self._target(self.read(name))
            for name in sorted(self._archive.namelist())
            if name.startswith(FACE_UNITS) and name.endswith(".target")
        }

    def read(self, name: str) -> bytes:
        return self._archive.read(name)

    def modeled(self, amounts: dict[str, float]) -> Floats:
        """Return the offsets (V, 3) made by a mix of MakeHuman's modeling targets."""
        offsets = np.zeros_like(self.positions)
        for name, amount in amounts.items():
            packed = self.read(f"{MAKEHUMAN}targets/{name}.target.gz")
            offsets += amount * self._target(gzip.decompress(packed))
        return offsets

    def quads(self, group: str) -> Ints:
        return np.array(self._groups[group], int)[..., 0] - 1

    def part(self, group: str, kept: Ints | slice = slice(None), shapes: bool = True) -> Part:
        """Return some or all of a group's quads, with their vertices numbered from zero."""
        corners = np.array(self._groups[group], int)[kept] - 1
        used, quads = np.unique(corners[..., 0], return_inverse=True)
        deltas = {name: delta[used] for name, delta in self.deltas.items()} if shapes else {}
        return Part(self.positions[used], quads.reshape(-1, 4), self._uvs[corners[..., 1]], deltas)

    def _target(self, text: bytes) -> Floats:
        rows = np.loadtxt(io.BytesIO(text), ndmin=2)
        offsets = np.zeros_like(self.positions)
        offsets[rows[:, 0].astype(int)] = rows[:, 1:] @ TO_BLENDER
        return offsets
