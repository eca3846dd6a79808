"""The parts joined into one mesh, with one UV layout."""

from dataclasses import dataclass

import numpy as np

from facewright.core.arrays import Floats, Ints

from . import anatomy
from .skin import cut_head, islands
from .source import Part, Source

# Each piece's material, and its place in the texture: left, bottom, right, top.
PIECES = {
    "head": ("Skin", (0.0, 0.44, 1.0, 1.0)),
    "neck": ("Skin", (0.0, 0.32, 0.5, 0.44)),
    "sockets": ("Skin", (0.5, 0.32, 0.75, 0.44)),
    "lining": ("Mouth", (0.8, 0.24, 1.0, 0.44)),
    "left eye": ("Eyes", (0.0, 0.1, 0.22, 0.32)),
    "right eye": ("Eyes", (0.22, 0.1, 0.44, 0.32)),
    "upper teeth": ("Teeth", (0.0, 0.0, 0.44, 0.1)),
    "lower teeth": ("Teeth", (0.44, 0.0, 0.88, 0.1)),
    "upper gum": ("Mouth", (0.44, 0.1, 0.6, 0.3)),
    "lower gum": ("Mouth", (0.6, 0.1, 0.76, 0.3)),
    "tongue": ("Mouth", (0.8, 0.1, 1.0, 0.24)),
}


@dataclass(frozen=True, eq=False)
class Head:
    """The whole head. The skin's vertices come first."""

    mesh: Part
    source_uvs: Floats  # (P, 4, 2): before packing, where MakeHuman's masks apply
    pieces: dict[str, Ints]  # the quads of each of PIECES
    eye_centers: Floats  # (2, 3): left, right

    def vertices(self, *pieces: str) -> Ints:
        return np.unique(np.concatenate([self.mesh.quads[self.pieces[name]] for name in pieces]))


def assemble(source: Source) -> Head:
    skin = cut_head(source)
    parts = {"left eye": anatomy.eyeball(source, "l"), "right eye": anatomy.eyeball(source, "r")}
    for jaw in ("upper", "lower"):
        parts[f"{jaw} teeth"], parts[f"{jaw} gum"] = anatomy.dental_arch(source, jaw)
    parts["tongue"] = anatomy.tongue(source)

    pieces, quads, vertex_count = islands(skin), skin.quads, len(skin.positions)
    for name, part in parts.items():
        pieces[name] = len(quads) + np.arange(len(part.quads))
        quads = np.concatenate([quads, part.quads + vertex_count])
        vertex_count += len(part.positions)
    every = [skin, *parts.values()]
    source_uvs = np.concatenate([part.uvs for part in every])
    uvs = source_uvs.copy()
    uvs[pieces["head"]] = uvs[pieces["head"]] @ [[0, -1], [1, 0]]  # MakeHuman lays it on its side
    for name, chosen in pieces.items():
        uvs[chosen] = _fitted(uvs[chosen], np.reshape(PIECES[name][1], (2, 2)))
    mesh = Part(
        np.concatenate([part.positions for part in every]),
        quads,
        uvs,
        {name: np.concatenate([part.deltas[name] for part in every]) for name in skin.deltas},
    )
    centers = np.array([anatomy.eye_center(source, side) for side in "lr"])
    return Head(mesh, source_uvs, pieces, centers)


def _fitted(uvs: Floats, box: Floats) -> Floats:
    """Return the UVs scaled evenly into the middle of the box, with a margin."""
    low, high = uvs.min(axis=(0, 1)), uvs.max(axis=(0, 1))
    scale = np.min((box[1] - box[0] - 0.012) / (high - low))
    return box.mean(axis=0) + scale * (uvs - (low + high) / 2)
