"""`facewright replay`: one take of a batch, in this process."""

import faulthandler
import json
import sys
from argparse import Namespace
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.settings import did_you_mean
from .batch.cache_store import Store
from .batch.failures import RECORD, REPLAYED, read_failure
from .batch.run import run_alone
from .batch.run_record import TakeRecord
from .batch.tasks import FAILURES_FOLDER, STATE_FOLDER, Plan
from .paths import check_exists
from .report import Report


def run(arguments: Namespace) -> Report:
    check_exists(arguments.source)
    source = arguments.source.resolve()
    folder = source.parent if source.name == RECORD else source
    if (folder / RECORD).is_file() and arguments.take is None:
        record = _replay_failure(folder, arguments.originals)
        ending = "It ran without failing. Run the batch again to deliver it."
    elif source.is_file() and arguments.take is not None:
        plan = _plan_of_take(source, arguments.take)
        (record,) = run_alone(plan, Store.of(plan.out), keeps_failures=True).takes
        ending = f"'{arguments.take}' is {'up to date' if record.status == 'reused' else 'done'}."
    else:
        raise FacewrightError(
            f"'{arguments.source}' is not a take's failure. Give a folder in a batch's "
            f"'{FAILURES_FOLDER}' folder, or a saved plan and --take NAME."
        )
    if record.failures:
        if arguments.traceback:
            print(*(failure.traceback for failure in record.failures), sep="\n", file=sys.stderr)
        lines = [f"'{record.take.name}' failed in {f.node}: {f.message}" for f in record.failures]
        raise FacewrightError("\n".join(lines))
    nodes = record.nodes.values()
    lines = [node.summary for node in nodes if node.summary and not node.deliveries]
    lines += [f"Wrote {path}" for path in record.deliveries]
    warnings = tuple(dict.fromkeys(warning for node in nodes for warning in node.warnings))
    return Report([*lines, ending], warnings=warnings)


def _replay_failure(folder: Path, originals: bool) -> TakeRecord:
    """Deliver only into the failure's folder, and reuse the batch's cache if it is still there."""
    take, faults = read_failure(folder, originals)
    out, state = folder / REPLAYED, folder.parent.parent / STATE_FOLDER
    store = Store(out, state) if state.is_dir() else Store.of(out)
    if any(fault.kind == "crash" for fault in faults) and sys.__stderr__:
        faulthandler.enable(sys.__stderr__)
    return run_alone(Plan(out, (take,)), store, keeps_failures=False).takes[0]


def _plan_of_take(path: Path, name: str) -> Plan:
    try:
        stored = json.loads(path.read_bytes())
        takes = {take["name"]: take for take in stored["takes"]}
        if name not in takes:
            raise FacewrightError(f"'{path.name}' has no take '{name}'.{did_you_mean(name, takes)}")
        return Plan.from_json(stored | {"takes": [takes[name]]})
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FacewrightError(
            f"'{path.name}' is not a saved plan. Give DIR/{STATE_FOLDER}/plan.json."
        ) from error
