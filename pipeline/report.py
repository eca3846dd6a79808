"""What a command has to say once its work is done."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Report:
    """The same facts for people and for `--json`."""

    lines: list[str]
    figures: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    failed: bool = False  # in part, so that there is still something to say
