"""Choices about building a morphable model and fitting it."""

from dataclasses import dataclass

from ..settings import Settings, setting

MAX_COMPONENTS = 300


@dataclass(frozen=True)
class MorphableSettings(Settings):
    components: int = setting(0, "How many sliders to keep. 0 goes by Variance", 0, MAX_COMPONENTS)
    variance: float = setting(0.98, "The share of the heads' variance to keep", 0.1, 1.0)
    keep_size: bool = setting(True, "Count a head's size as part of its identity")


@dataclass(frozen=True)
class MorphFitSettings(Settings):
    prior: float = setting(1.0, "How strongly the fit is held toward the mean head", 0.01, 100.0)
