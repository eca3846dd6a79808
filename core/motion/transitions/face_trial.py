"""The harness, set up for faces."""

from collections.abc import Mapping

from ...progress import Progress, Steps
from ..harness.measures import standard_measures
from ..harness.scenarios import draw_scenarios
from ..harness.settings import HarnessSettings
from ..harness.trial import Trial, trial_steps
from .model import TransitionModel
from .recordings import FaceRecordings

PLAIN = "plain blend"


def face_trial_steps(
    recordings: FaceRecordings,
    models: Mapping[str, TransitionModel],
    settings: HarnessSettings | None = None,
) -> Steps[Trial]:
    """Try each model, and the plain blend unless there are two to compare."""
    scenarios = draw_scenarios(recordings, settings or HarnessSettings())
    methods = {name: recordings.method(model) for name, model in models.items()}
    if len(methods) < 2:
        methods[PLAIN] = recordings.method(None)
    yield Progress(0, "Learning what is plausible")
    return (yield from trial_steps(recordings, scenarios, methods, standard_measures(recordings)))
