"""`facewright replay`: a failed take of a batch, in this process."""

import faulthandler
import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from .batch.cache_store import Store
from .batch.failures import RECORD, REPLAYED, read_failure
from .batch.run import run_alone
from .batch.run_record import TakeRecord
from .batch.tasks import FAILURES_FOLDER, STATE_FOLDER, Plan
from .paths import check_exists
from .report import Report


def run(arguments: Namespace) -> Report:
    check_exists(arguments.failure)
    given = arguments.failure.resolve()
    folder = given.parent if given.name == RECORD else given
    if not (folder / RECORD).is_file():
        raise FacewrightError(
            f"'{arguments.failure}' is not a take's failure. Give one of the folders in a batch's "
            f"'{FAILURES_FOLDER}' folder."
        )
    record = _replay_failure(folder, arguments.originals)
    if record.failures:
        if arguments.traceback:
            print(*(failure.traceback for failure in record.failures), sep="\n", file=sys.stderr)
        lines = [f"'{record.take.name}' failed in {f.node}: {f.message}" for f in record.failures]
        raise FacewrightError("\n".join(lines))
    nodes = record.nodes.values()
    lines = [node.summary for node in nodes if node.summary and not node.deliveries]
    lines += [f"Wrote {path}" for path in record.deliveries]
    warnings = tuple(dict.fromkeys(warning for node in nodes for warning in node.warnings))
    return Report(
        [*lines, "It no longer fails. Run the batch again to deliver it."], warnings=warnings
    )


def _replay_failure(folder: Path, originals: bool) -> TakeRecord:
    """Deliver only into the failure's folder, and reuse the batch's cache if it is still there."""
    take, faults = read_failure(folder, originals)
    out, state = folder / REPLAYED, folder.parent.parent / STATE_FOLDER
    store = Store(out, state) if state.is_dir() else Store.of(out)
    if any(fault.kind == "crash" for fault in faults) and sys.__stderr__:
        faulthandler.enable(sys.__stderr__)
    (record,) = run_alone(Plan(out, (take,)), store, keeps_failures=False).takes
    refusals = [fault.message for fault in faults if fault.kind == "refused"]
    if refusals and not record.failures and not (originals and take.tasks):
        raise FacewrightError(f"Preflight refused '{take.name}': {' '.join(refusals)}")
    return record
