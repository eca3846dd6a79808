"""Take the pictures of docs/pipeline.md in headless Chromium: `python tools/capture_report.py`.

It needs the tests' environment, and `chromium` on PATH. The shoot is simulated.
"""

import base64
import contextlib
import tempfile
from pathlib import Path

from capture_jobs import write_picture

from facewright.benchmarks.planted_faults import plant
from facewright.formats.binding_file import read_binding
from facewright.formats.takes import read_take, write_take
from facewright.pipeline.cli import main
from facewright.tests.browser import Browser, chromium
from facewright.tests.jobs.pipeline_shoot import write_shoot

_IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
_WIDTH = 1100
_BATCH = "batch takes --rig hero.npz --rig giant.npz --binding actor.json --out solved"


def photograph(browser: Browser, step: str, height: int, row: int | None = None) -> None:
    """Take the top of the page, or that row of its list, opened."""
    size = {"width": _WIDTH, "height": 2000, "deviceScaleFactor": 1, "mobile": False}
    browser.send("Emulation.setScrollbarsHidden", hidden=True)
    browser.send("Emulation.setDeviceMetricsOverride", **size)
    top = 0
    if row:
        browser.expand(entry := f".entry:nth-child({row})")
        top = round(browser.evaluate(f"document.querySelector('{entry}').offsetTop"))
    screenshot = Path(f"{step}.png")
    screenshot.write_bytes(base64.b64decode(browser.send("Page.captureScreenshot")["data"]))
    write_picture(screenshot, [0, top, _WIDTH, top + height], _IMAGES / f"pipeline_{step}.jpg")


def capture(folder: Path, browser: Browser) -> None:
    write_shoot(folder, marker_takes=4, frames=300)
    main(["solve", "rom.c3d", "--rig", "hero.npz", "-o", "rom.csv", "--save-binding", "actor.json"])
    cut, lost = folder / "takes/scène 0.c3d", folder / "takes/scène 2.c3d"
    sound = {path: path.read_bytes() for path in (cut, lost)}
    cut.write_bytes(sound[cut][:50_000])
    spoiled, _ = plant("dropout", read_take(lost), read_binding("actor.json"))
    write_take(lost, spoiled)
    main(_BATCH.split())
    browser.open(folder / "solved/report.html")
    photograph(browser, "report", 531)
    photograph(browser, "take", 660, row=2)

    for path, content in sound.items():
        path.write_bytes(content)
    main(_BATCH.split())
    main(["compare", "solved", "-o", "changes.html"])
    browser.open(folder / "changes.html")
    photograph(browser, "changes", 440)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary,
        contextlib.chdir(temporary),
        chromium(Path(temporary, "profile")) as started,
    ):
        capture(Path(temporary), started)
