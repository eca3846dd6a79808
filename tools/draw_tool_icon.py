"""Write the drag tool's toolbar icon: `python tools/draw_tool_icon.py`.

Blender's format is a header, each triangle's corners as bytes, and then each corner's RGBA.
"""

import math
from itertools import pairwise
from pathlib import Path

Triangle = tuple[complex, complex, complex]

_ICON = Path(__file__).resolve().parents[1] / "facial_addon" / "drag_tool.dat"
_HEADER = b"VCO\0" + bytes([255, 255, 0, 0])
_GRAY, _PURPLE = (229, 229, 229, 255), (214, 178, 240, 255)  # purple is for tools that deform


def _arc(center: complex, inner: float, outer: float, first: int, last: int) -> list[Triangle]:
    angles = [math.radians(first + (last - first) * step / 24) for step in range(25)]
    spokes = [complex(math.cos(angle), math.sin(angle)) for angle in angles]
    return [
        triangle
        for a, b in pairwise(spokes)
        for triangle in (
            (center + inner * a, center + outer * a, center + outer * b),
            (center + inner * a, center + outer * b, center + inner * b),
        )
    ]


def _arrow(tail: complex, tip: complex) -> list[Triangle]:
    along = (tip - tail) / abs(tip - tail)
    neck, side = tip - 38 * along, along * 1j
    shaft = (tail - 6 * side, neck - 6 * side, neck + 6 * side, tail + 6 * side)
    return [shaft[:3], (shaft[0], *shaft[2:]), (neck - 22 * side, tip, neck + 22 * side)]


def main() -> None:
    face = _arc(116 + 126j, 80, 90, 34, 348) + _arc(112 + 132j, 43, 53, 222, 310)
    face += _arc(86 + 150j, 0, 12, 0, 360) + _arc(142 + 150j, 0, 12, 0, 360)
    pull = _arc(158 + 104j, 0, 18, 0, 360) + _arrow(158 + 104j, 238 + 156j)
    corners = [round(x) for each in face + pull for at in each for x in (at.real, at.imag)]
    colors = _GRAY * 3 * len(face) + _PURPLE * 3 * len(pull)
    _ICON.write_bytes(_HEADER + bytes(corners) + bytes(colors))


if __name__ == "__main__":
    main()
