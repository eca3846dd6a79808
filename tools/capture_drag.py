"""Record docs/images/drag.gif from a real Blender window: `python tools/capture_drag.py`.

It needs Pillow, and FACEWRIGHT_BLENDER set to a Blender on an X screen that has scrot.
tests/window/capture_scenario.py does the dragging, one screenshot for each mouse move.
"""

import sys
import tempfile
from pathlib import Path

from capture_jobs import record
from PIL import Image, ImageDraw

_ROOT = Path(__file__).resolve().parents[1]
_GIF = _ROOT / "docs" / "images" / "drag.gif"
_WIDTH, _COLORS, _MOST_BYTES = 680, 255, 1_000_000
_CURSOR = ((0, 0), (0, 34), (8, 26), (14, 39), (20, 36), (14, 24), (25, 24))


def assemble(folder: Path, seen: dict) -> None:
    frames = []
    for number, (x, y) in enumerate(seen["mouse"]):
        frame = Image.open(folder / f"{number}.png").convert("RGB")
        # Simulated events do not move the screen's own cursor.
        ImageDraw.Draw(frame).polygon([(x + a, y + b) for a, b in _CURSOR], "white", "black", 2)
        frame = frame.crop(seen["box"])
        size = (_WIDTH, round(_WIDTH * frame.height / frame.width))
        frames.append(frame.resize(size, Image.Resampling.LANCZOS))
    # With one palette and no dithering, what does not move is stored once.
    palette = frames[-2].quantize(_COLORS, Image.Quantize.MAXCOVERAGE, kmeans=20)
    first, *others = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    first.save(_GIF, save_all=True, append_images=others, duration=seen["milliseconds"], loop=0)
    if _GIF.stat().st_size > _MOST_BYTES:
        sys.exit(f"{_GIF} is over 1 MB. Record fewer frames.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        assemble(folder, record("tests/window/capture_scenario.py", folder))
