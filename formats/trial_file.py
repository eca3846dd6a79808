"""The record of a test of transitions: its results, and all that a replay needs."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ..core.errors import FacewrightError
from ..core.motion.harness.scenarios import Recordings
from ..core.motion.harness.settings import HarnessSettings
from ..core.motion.harness.trial import Trial
from .json_fields import write_json
from .output import relative_path
from .reading import MAX_JSON_BYTES, check_version, checked_file

_FORMAT, _VERSION = "facewright-transition-test", 1
_WORST = 20


@dataclass(frozen=True)
class TrialRecord:
    library: tuple[Path, ...]
    models: tuple[Path, ...]
    settings: HarnessSettings
    layout: str  # from `layout_of`


def layout_of(recordings: Recordings) -> str:
    """Return a digest of what decides where the scenarios fall. Corrected values keep it."""
    return hashlib.sha256(str([len(each) for each in recordings.poses]).encode()).hexdigest()[:16]


def trial_figures(trial: Trial) -> dict[str, object]:
    worst = [trial.scenarios[row].number for row in trial.worst_first()[:_WORST]]
    return {"scenarios": len(trial.scenarios), "methods": trial.summary(), "worst": worst}


def write_trial(path: Path, record: TrialRecord, trial: Trial) -> None:
    def stored(paths: tuple[Path, ...]) -> list[str]:
        return [relative_path(each, path.resolve().parent) for each in paths]

    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "library": stored(record.library),
        "models": stored(record.models),
        "settings": asdict(record.settings),
        "layout": record.layout,
        **trial_figures(trial),
    }
    write_json(path, document)


def read_trial(path: Path) -> TrialRecord:
    with checked_file(path, MAX_JSON_BYTES):
        try:
            document = json.loads(path.read_bytes())
            if document["format"] != _FORMAT:
                raise ValueError(document["format"])
            check_version(path.name, document["version"], _VERSION)
            library, models = (
                tuple(path.resolve().parent / each for each in document[key])
                for key in ("library", "models")
            )
            settings = HarnessSettings.from_mapping(document["settings"])
            return TrialRecord(library, models, settings, document["layout"])
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
            raise FacewrightError(
                f"'{path.name}' is not the record of a test, or is damaged. Give the .json that "
                "'facewright transition test' writes beside its page."
            ) from error
