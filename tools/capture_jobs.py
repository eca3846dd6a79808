"""Take the manual's screenshots in a real Blender window: `python tools/capture_jobs.py [JOB ...]`.

It needs OpenCV, and FACEWRIGHT_BLENDER set to a Blender on an X screen that has scrot. Each
tests/jobs/JOB_scenario.py runs in an empty folder, where it uses the project's own sample data,
and each `picture(STEP)` that it takes becomes docs/images/JOB_STEP.jpg.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2

_ROOT = Path(__file__).resolve().parents[1]
_WIDTH, _MOST_BYTES = 1100, 120_000


def record(scenario: str, folder: Path) -> dict:
    """Run a scenario on a new build of the zip, and return what it saw."""
    build = ["tools/dev.py", "build", "--platform", "linux-x64", "--out", str(folder)]
    subprocess.run([sys.executable, *build], cwd=_ROOT, check=True)
    (archive,) = folder.glob("*.zip")
    (folder / "user").mkdir()
    blender = os.environ["FACEWRIGHT_BLENDER"]
    subprocess.run(
        [blender, "--enable-event-simulate", "-P", scenario, "--", archive, folder],
        cwd=_ROOT,
        env=os.environ | {"BLENDER_USER_RESOURCES": str(folder / "user")},
        check=True,
    )
    return json.loads((folder / "seen.json").read_text())


def write_picture(screenshot: Path, box: list[int], path: Path) -> None:
    left, top, right, bottom = box
    image = cv2.imread(str(screenshot))[top:bottom, left:right]
    scale = min(_WIDTH / image.shape[1], 1.0)
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for quality in range(85, 40, -5):
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
        if encoded.size <= _MOST_BYTES:
            break
    path.write_bytes(encoded.tobytes())
    print(f"{path.relative_to(_ROOT)}: {encoded.size // 1000} kB")


def capture(job: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for step, box in record(f"tests/jobs/{job}_scenario.py", folder)["pictures"].items():
            write_picture(folder / f"{step}.png", box, _ROOT / f"docs/images/{job}_{step}.jpg")


if __name__ == "__main__":
    scenarios = sorted(_ROOT.glob("tests/jobs/*_scenario.py"))
    for name in sys.argv[1:] or [each.stem.removesuffix("_scenario") for each in scenarios]:
        capture(name)
