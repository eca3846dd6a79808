"""Record docs/images/drag.gif from a real Blender window: `python tools/capture_drag.py`.

It needs Pillow, and FACEWRIGHT_BLENDER set to a Blender on an X screen that has scrot.
tests/window/capture_scenario.py does the dragging, one screenshot for each mouse move.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw

_ROOT = Path(__file__).resolve().parents[1]
_GIF = _ROOT / "docs" / "images" / "drag.gif"
_WIDTH, _COLORS, _MOST_BYTES = 680, 255, 1_000_000
_CURSOR = ((0, 0), (0, 34), (8, 26), (14, 39), (20, 36), (14, 24), (25, 24))


def record(folder: Path) -> None:
    build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", str(folder)]
    subprocess.run([sys.executable, *build], cwd=_ROOT, check=True)
    (archive,) = folder.glob("*.zip")
    (folder / "user").mkdir()
    subprocess.run(
        [
            *(os.environ["FACEWRIGHT_BLENDER"], "--factory-startup", "--enable-event-simulate"),
            *("-P", "tests/window/capture_scenario.py", "--", archive, folder),
        ],
        cwd=_ROOT,
        env=os.environ | {"BLENDER_USER_RESOURCES": str(folder / "user")},
        check=True,
    )


def assemble(folder: Path) -> None:
    seen = json.loads((folder / "seen.json").read_text())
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
        record(Path(temporary))
        assemble(Path(temporary))
