"""The head's skin: cut along an edge loop of the neck, with its UV islands named."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from facewright.core.arrays import Floats, Ints

from .source import Part, Source

THROAT_VERTEX = 809  # of the base mesh, on the loop where the neck ends
# Where each piece lies in MakeHuman's UV layout: left, bottom, right, top.
_ISLANDS = {
    "head": (0.62, 0.14, 1.0, 0.83),
    "lining": (0.75, 0.0, 0.94, 0.14),
    "sockets": (0.0, 0.53, 0.16, 0.65),
}


def cut_head(source: Source) -> Part:
    """Return the body above the neck loop, with the rim flattened onto one plane."""
    quads = source.quads("body")
    rim = _edge_loop(quads, source.positions)
    # Quads are joined through their vertices, except through those of the rim.
    rows, corners = np.nonzero(~np.isin(quads, rim))
    shape = (len(quads), len(source.positions))
    holds = coo_matrix((np.ones(len(rows)), (rows, quads[rows, corners])), shape).tocsr()
    pieces = connected_components(holds @ holds.T)[1]
    crown = source.positions[quads, 2].max(axis=1).argmax()
    kept = np.flatnonzero(pieces == pieces[crown])

    head = source.part("body", kept)
    on_rim = np.isin(np.unique(quads[kept]), rim)
    spread = head.positions[on_rim] - head.positions[on_rim].mean(axis=0)
    normal = np.linalg.svd(spread)[2][2]
    positions = head.positions + 0.025 * head.deltas["mouthClose"]  # the lips touch at rest
    positions[on_rim] -= np.outer(spread @ normal, normal)
    deltas = {name: delta * ~on_rim[:, None] for name, delta in head.deltas.items()}
    return replace(head, positions=positions, deltas=deltas)


def islands(skin: Part) -> dict[str, Ints]:
    """Return the quads of the head, the mouth's lining, the eye sockets and the neck."""
    centers = skin.uvs.mean(axis=1)
    inside = {
        name: ((centers > box[:2]) & (centers < box[2:])).all(axis=1)
        for name, box in _ISLANDS.items()
    }
    inside["neck"] = ~np.any(list(inside.values()), axis=0)
    return {name: np.flatnonzero(chosen) for name, chosen in inside.items() if chosen.any()}


def _edge_loop(quads: Ints, positions: Floats) -> list[int]:
    """Walk sideways from the throat, straight across each vertex, until the loop closes."""
    neighbors, around = defaultdict(set), defaultdict(list)
    for quad in quads.tolist():
        for corner, vertex in enumerate(quad):
            neighbors[vertex] |= {quad[corner - 1], quad[corner - 3]}
            around[vertex].append(quad)
    loop = [THROAT_VERTEX, max(neighbors[THROAT_VERTEX], key=lambda other: positions[other, 0])]
    while loop[-1] != loop[0]:
        behind = {vertex for quad in around[loop[-1]] if loop[-2] in quad for vertex in quad}
        (ahead,) = neighbors[loop[-1]] - behind
        loop.append(ahead)
    return loop[:-1]
