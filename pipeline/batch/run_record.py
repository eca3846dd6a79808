"""What a batch run did."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from .tasks import Plan, Problem, TakePlan

FailureKind = Literal["input", "refused", "bug", "crash", "disk full", "memory"]


@dataclass(frozen=True)
class NodeRecord:
    """A finished task. `products.load_product(record.folder)` reads what it made."""

    node: str
    stage: str
    key: str  # a hash of all that the result depends on
    folder: Path  # in the cache
    ran: bool  # in this run; otherwise it was reused
    seconds: float  # when it did run
    summary: str = ""
    # Of a solve: as `solve --json`, and `duration`. Of a report: the diagnostics.
    figures: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    deliveries: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Failure:
    node: str | None  # None if preflight refused the take
    message: str
    kind: FailureKind = "input"
    folder: Path | None = None  # what `facewright replay` takes
    traceback: str = ""


@dataclass(frozen=True)
class TakeRecord:
    take: TakePlan
    nodes: Mapping[str, NodeRecord] = field(default_factory=dict)  # the finished ones, in order
    failures: tuple[Failure, ...] = ()  # nodes that do not need a failed one still run

    @property
    def status(self) -> Literal["done", "reused", "failed"]:
        if self.failures:
            return "failed"
        return "done" if any(node.ran for node in self.nodes.values()) else "reused"

    @property
    def duration(self) -> float:
        """Seconds of capture, or 0 if no stage has read the take."""
        return float(max((n.figures.get("duration", 0) for n in self.nodes.values()), default=0))

    @property
    def deliveries(self) -> tuple[Path, ...]:
        return tuple(path for node in self.nodes.values() for path in node.deliveries)


@dataclass(frozen=True)
class RunRecord:
    plan: Plan
    takes: tuple[TakeRecord, ...]  # in the plan's order
    seconds: float = 0.0
    workers: int = 1
    problems: tuple[Problem, ...] = ()  # from preflight

    @property
    def failed(self) -> tuple[TakeRecord, ...]:
        return tuple(take for take in self.takes if take.failures)
