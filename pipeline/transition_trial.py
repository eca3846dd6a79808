"""What the commands that test transitions, of a face or of a body, write and say."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.harness.trial import Trial
from ..formats.trial_file import TrialRecord, read_trial, trial_figures, write_trial
from .paths import check_output
from .report import Report
from .reports.page import write_page
from .reports.parts import Remark
from .transition_page import SEEN_CLIPS, trial_page


def check_trial_outputs(page: Path, inputs: Sequence[Path]) -> None:
    beside = page.with_suffix(".json")
    check_output(page, "a page", [".html"], inputs)
    check_output(beside, "the test's record", [".json"], inputs)
    if beside.exists():
        try:
            read_trial(beside)
        except FacewrightError as error:
            raise FacewrightError(
                f"The test's record would replace '{beside}', which is something else. "
                "Give the page another name."
            ) from error


def read_test(path: Path) -> TrialRecord:
    """Read a test's record, given it or its page."""
    return read_trial(path.with_suffix(".json") if path.suffix.lower() == ".html" else path)


def model_labels(paths: Iterable[Path]) -> dict[str, Path]:
    labeled: dict[str, Path] = {}
    for path in paths:
        labeled[f"{path.name} (2)" if path.name in labeled else path.name] = path
    return labeled


def report_trial(
    page: Path, record: TrialRecord, trial: Trial, names: Sequence[str], how_to_replay: str
) -> Report:
    """Write the page, and the record beside it."""
    beside = page.with_suffix(".json")
    remarks = [Remark("Replay", how_to_replay), *[SEEN_CLIPS] * bool(record.models)]
    subtitle = f"{' against '.join(trial.methods)}; seed {record.settings.seed}"
    write_page(page, trial_page(trial, names, subtitle, remarks))
    write_trial(beside, record, trial)
    lines = [
        f"{method}: {row['Faulty']:,} of {len(trial.scenarios):,} faulty; "
        + ", ".join(f"{m.name.lower()} {row[m.name]:.3g}" for m in trial.measures if row[m.name])
        for method, row in trial.summary().items()
    ]
    return Report([*lines, f"Wrote {page} and {beside}"], trial_figures(trial))
