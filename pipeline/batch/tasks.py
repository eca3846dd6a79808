"""What a batch run is asked to do: paths and settings only, so that any machine can do it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ...core.errors import FacewrightError

PLAN_VERSION = 1
STATE_FOLDER = ".facewright"  # in the output folder: the cache and the progress
FAILURES_FOLDER = "failures"


@dataclass(frozen=True)
class Task:
    """One stage on one take. It reads the take's sources unless one of its needs makes a take."""

    node: str  # unique within the take
    stage: str  # a built-in name, or "file.py:function" with that file as `files["code"]`
    needs: tuple[str, ...] = ()  # earlier nodes of the same take
    options: Mapping[str, Any] = field(default_factory=dict)  # JSON values
    files: Mapping[str, tuple[Path, ...]] = field(default_factory=dict)  # judged by content

    def to_json(self) -> dict[str, Any]:
        return {
            "node": self.node,
            "stage": self.stage,
            "needs": list(self.needs),
            "options": dict(self.options),
            "files": {name: list(map(str, paths)) for name, paths in self.files.items()},
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        files = {name: tuple(map(Path, paths)) for name, paths in data["files"].items()}
        return cls(data["node"], data["stage"], tuple(data["needs"]), data["options"], files)


@dataclass(frozen=True)
class TakePlan:
    """A take and its tasks, each after those that it needs. Paths are absolute."""

    name: str  # unique in the plan, and fit to be a file's name
    sources: tuple[Path, ...]  # one file, or one clip for each camera
    labels: Mapping[str, str] = field(default_factory=dict)  # actor, day
    tasks: tuple[Task, ...] = ()

    def task(self, node: str) -> Task:
        return next(task for task in self.tasks if task.node == node)

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "sources": list(map(str, self.sources)),
            "labels": dict(self.labels),
            "tasks": [task.to_json() for task in self.tasks],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        tasks = tuple(map(Task.from_json, data["tasks"]))
        return cls(data["name"], tuple(map(Path, data["sources"])), data["labels"], tasks)


@dataclass(frozen=True)
class Plan:
    out: Path
    takes: tuple[TakePlan, ...]
    # The nodes asked for, or None for all. What they need is reused from an earlier run, even if
    # its settings have changed since; it runs only if it never has.
    run: frozenset[str] | None = None
    name: str = ""  # of the show or recipe, for titles
    force: bool = False  # run the nodes asked for even if nothing has changed

    def to_json(self) -> dict[str, Any]:
        return {
            "format": "facewright-plan",
            "version": PLAN_VERSION,
            "name": self.name,
            "out": str(self.out),
            "run": None if self.run is None else sorted(self.run),
            "force": self.force,
            "takes": [take.to_json() for take in self.takes],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        if data["version"] > PLAN_VERSION:
            raise FacewrightError("This plan was made by a newer Facewright. Update Facewright.")
        run = None if data["run"] is None else frozenset(data["run"])
        takes = tuple(map(TakePlan.from_json, data["takes"]))
        return cls(Path(data["out"]), takes, run, data["name"], data["force"])


@dataclass(frozen=True)
class Problem:
    """What preflight found. A fatal one stops its take, or with no take the whole run."""

    take: str | None
    message: str
    remedy: str = ""
    fatal: bool = True

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()
