"""A run's report: `report.html` for people, and the same figures in `report.json`."""

import hashlib
import json
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.errors import FacewrightError
from ...formats.output import whole_file
from ...formats.reading import check_version, checked_file
from .report_rules import fault_sentences
from .run_record import RunRecord
from .tasks import STATE_FOLDER

PAGE, FIGURES, PREVIOUS = "report.html", "report.json", "report.previous.json"
FORMAT, VERSION = "facewright-report", 1
_STAMP = "report_stamp.json"
_MAX_BYTES = 2_000_000_000
_WORST = 10


def write_report(record: RunRecord, pictures: int = 10) -> list[str]:
    """Write both files, with films of the worst `pictures` takes, unless they are up to date.

    Return a line on each of the takes to look at first.
    """
    out, digest = record.plan.out, _digest(record)
    stamp = out / STATE_FOLDER / _STAMP
    differs = True
    with suppress(OSError, ValueError, LookupError, TypeError):
        last = json.loads(stamp.read_bytes())
        differs = last["digest"] != digest
        if not differs and last["state"] == [pictures, *_file_states(out)]:
            return list(last["lines"])

    # A run in which nothing changed does not pay for these imports.
    from ..reports.page import write_page
    from .report_page import run_page
    from .report_ranking import ranked_takes

    takes = ranked_takes(record.takes)
    notes: list[str] = []
    warnings = {None: notes} | {take["name"]: take["warnings"] for take in takes}
    for problem in record.problems:
        if not (problem.fatal and problem.take):  # those are failures
            warnings.get(problem.take, notes).append(str(problem))
    films: dict[str, Any] = {}
    if pictures > 0:
        from .report_film import worst_films

        films, troubles = worst_films(record, takes, pictures)
        notes += troubles
    counts = Counter(take["status"] for take in takes)
    report = {
        "format": FORMAT,
        "version": VERSION,
        "facewright": __version__,
        "name": record.plan.name or out.name,
        "out": str(out),
        "totals": {
            "takes": len(takes),
            **{status: counts[status] for status in ("failed", "faulty", "ok")},
            "capture_seconds": round(sum(take["duration"] for take in takes), 3),
        },
        "notes": notes,
        "takes": takes,
    }
    if differs and (out / FIGURES).is_file():  # so that a folder can be compared with its past
        with whole_file(out / PREVIOUS) as temporary:
            shutil.copyfile(out / FIGURES, temporary)
    _write_json(out / FIGURES, report)
    write_page(out / PAGE, run_page(report, films))
    lines = [_line(take) for take in takes[:_WORST] if take["failures"] or take["faults"]]
    stamp.parent.mkdir(exist_ok=True)
    _write_json(stamp, {"digest": digest, "state": [pictures, *_file_states(out)], "lines": lines})
    return lines


def read_report(path: Path) -> dict[str, Any]:
    """Read a `report.json`, given it, its page or the output folder of its run."""
    if path.is_dir() or path.name == PAGE:
        folder = path if path.is_dir() else path.parent
        if not (path := folder / FIGURES).exists():
            raise FacewrightError(
                f"'{folder}' has no {FIGURES}. Give the output folder of a finished batch run."
            )
    with checked_file(path, _MAX_BYTES):
        try:
            report = json.loads(path.read_bytes())
        except (ValueError, RecursionError):
            report = None
    if not isinstance(report, dict) or report.get("format") != FORMAT:
        raise FacewrightError(
            f"'{path}' is not a batch run's report, or is cut off. Run the batch again to write it."
        )
    check_version(str(path), report.get("version"), VERSION)
    return report | {
        "folder": path.parent,
        "title": str(path.parent if path.name == FIGURES else path),
    }


def _line(take: dict[str, Any]) -> str:
    reasons = list(dict.fromkeys(failure["message"] for failure in take["failures"]))
    reasons += fault_sentences(take["faults"])
    return f"{take['rank']:2}. {take['name']} ({take['status']}): {' '.join(reasons[:2])}"


def _digest(record: RunRecord) -> str:
    """Hash all that the report shows; a node's key stands for its result."""
    digest = hashlib.sha256()
    digest.update(
        ascii((VERSION, __version__, record.plan.out, record.plan.name, record.problems)).encode()
    )
    for take in record.takes:
        nodes = [(n.node, n.key, n.seconds, n.deliveries) for n in take.nodes.values()]
        digest.update(ascii((take.take, nodes, take.failures)).encode())
    return digest.hexdigest()


def _file_states(out: Path) -> list[int]:
    states = [(out / name).stat() for name in (PAGE, FIGURES)]
    return [number for state in states for number in (state.st_size, state.st_mtime_ns)]


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with whole_file(path) as temporary:
        temporary.write_text(json.dumps(content, allow_nan=False, separators=(",", ":")) + "\n")
