"""`facewright job`: one step of a job template.

A farm runs no step after a failed one, so a take's failure fails only the report, which is last.
"""

from argparse import Namespace

from ..formats.scratch_arrays import spilling_to
from .batch import job_steps
from .batch.report import PAGE, write_report
from .batch.run_record import TakeRecord
from .batch.tasks import STATE_FOLDER
from .report import Report


def run(arguments: Namespace) -> Report:
    plan = job_steps.read_plan(arguments.plan)
    if arguments.step == "prepare":
        return Report([f"Rigs and models prepared: {job_steps.prepare(plan)}"])
    if arguments.step == "takes":
        record = job_steps.run_takes(plan, arguments.first, arguments.count)
        return Report([_line(take) for take in record.takes])
    record = job_steps.gather(plan)
    with spilling_to(plan.out / STATE_FOLDER):  # pictures read their takes again
        write_report(record, arguments.pictures)
    ending = f"{len(record.failed):,} of {len(record.takes):,} takes failed. See {PAGE}"
    return Report([*map(_line, record.failed), ending], failed=bool(record.failed))


def _line(take: TakeRecord) -> str:
    """Return one line that starts with our words: a farm obeys lines such as `openjd_env:`."""
    reasons = " ".join(failure.message for failure in take.failures)
    return " ".join(f"Take '{take.take.name}': {take.status}. {reasons}".split())
