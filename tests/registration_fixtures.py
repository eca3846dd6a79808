"""A small simulated face mask, for tests of registration."""

import numpy as np

from facewright.core.geometry.mesh import Mesh


def face(count, smile=0.0):
    """Return the face in meters as a grid of quads. Any two counts share hardly a vertex."""
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-1, 1, count)] * 2))

    def bump(u, v, width, height):
        return np.exp(-(((x - u) / width) ** 2) - ((y - v) / height) ** 2)

    z = 60 * np.cos(1.3 * x) + 25 * np.cos(1.4 * y) + 24 * bump(0, 0, 0.17, 0.22)
    z += 8 * bump(0, -0.45, 0.35, 0.1) + 10 * bump(0, -0.85, 0.3, 0.15)
    z -= 12 * (bump(-0.4, 0.35, 0.2, 0.13) + bump(0.4, 0.35, 0.2, 0.13))
    cheeks = smile * (bump(-0.45, -0.3, 0.3, 0.3) + bump(0.45, -0.3, 0.3, 0.3))
    positions = np.column_stack([75 * x + 6 * x * cheeks, 100 * y + 4 * cheeks, z + 5 * cheeks])
    first = np.arange(count * count).reshape(count, count)[:-1, :-1].ravel()
    quads = first[:, None] + [0, 1, count + 1, count]
    return Mesh(positions / 1000, np.full(len(quads), 4), quads.ravel())
