"""What a stage is given, and what it gives back."""

import argparse
import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ....core.errors import FacewrightError
from ....core.rig.face_rig import FaceRig
from ....core.solve.settings import SolveSettings
from ..cache_keys import ASSET, Step, reads_sources
from ..cache_store import Entry, Store, read_entry
from ..products import RIG, Product, load_product, load_rig, read_source
from ..tasks import TakePlan, Task
from . import SEVERAL_FILES, STAGES, kind_made

# What each command's grammar insists on. A stage replaces these.
_LEAST = {
    "solve": ["take", "--rig", "rig", "-o", "out"],
    "upres": ["take", "--model", "model", "-o", "out"],
    "transfer": ["--to", "to", "-o", "out"],
}


@dataclass(frozen=True)
class Made:
    product: Product | None = None
    summary: str = ""
    figures: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    delivered: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Call:
    take: TakePlan
    step: Step
    store: Store
    folder: Path  # empty; it becomes the result's folder in the cache
    # By key, or by a source's options: what this take's earlier stages already have in memory.
    held: dict[object, Product]
    paths: Mapping[str, str]  # where the take's input with each hash is now

    @property
    def task(self) -> Task:
        return self.step.task

    def product(self, key: str) -> Product:
        if key not in self.held:
            self.held[key] = load_product(self.store.folder(key))
        return self.held[key]

    def entry(self, key: str) -> Entry:
        return read_entry(self.store.folder(key))

    def source(self, options: Mapping[str, Any]) -> Product:
        """Return the take's own file, read with these options."""
        if len(self.take.sources) != 1:
            raise FacewrightError(
                f"'{self.take.name}' has {len(self.take.sources)} files, and only 'track' reads "
                "more than one. Put it first."
            )
        how = (options.get("subject"), options.get("rate"))
        if how not in self.held:
            self.held[how] = read_source(self.take.sources[0], options)
        return self.held[how]

    def input_key(self) -> str | None:
        """Return the key of the take that this stage reads, or None for the take's own file."""
        if reads_sources(self.take, self.task):
            return None
        kinds = [kind_made(self.take, self.take.task(node)) for node in self.task.needs]
        return self.step.needs[next((at for at, kind in enumerate(kinds) if kind != "rig"), 0)]

    def input(self) -> Product:
        key = self.input_key()
        product = self.product(key) if key else self.source(self.task.options)
        stage = STAGES.get(self.task.stage)
        if stage and product.kind not in stage.reads:
            raise FacewrightError(
                f"The stage '{self.task.node}' reads {' or '.join(stage.reads)}, but for "
                f"'{self.take.name}' it is given {product.kind}. Leave it out for this take."
            )
        return product

    def solved_from(self) -> Product | None:
        """Return the markers or curves behind the solve before this stage, if any.

        They are from before any cleanup that left the head's motion in, so its repairs show.
        """
        entry = self.entry(self.step.needs[0])
        while entry.stage != "solve":
            if not entry.needs:
                return None
            entry = self.entry(entry.needs[0])
        while cleaned := [
            each
            for each in map(self.entry, entry.needs)
            if each.stage == "clean" and not each.settings.get("stabilize")
        ]:
            entry = cleaned[0]
        takes = [each for each in map(self.product, entry.needs) if each.kind != "rig"]
        source = self.take.sources[0]
        if not takes and source.is_file() and source.suffix.lower() not in (".obj", ".abc"):
            takes = [self.source(entry.settings)]
        return takes[0] if takes and takes[0].kind != "meshes" else None

    def asset(self) -> str | None:
        """Return the key of this stage's rig or model, or else of the one that its input has."""
        if self.step.is_shared:
            return self.step.key
        if self.step.parts and self.step.parts[0].task.stage == ASSET:
            return self.step.parts[0].key
        entries = [self.entry(key) for key in self.step.needs]
        given = [entry.key for entry in entries if entry.asset == entry.key]
        return next(filter(None, [*given, *(entry.asset for entry in entries)]), None)

    def rig(self) -> FaceRig:
        asset = self.asset()
        if asset is None or not (self.store.folder(asset) / RIG).exists():
            raise FacewrightError(
                f"The stage '{self.task.node}' needs a rig. Put it after a solve or a transfer."
            )
        return load_rig(self.store.folder(asset))

    def settings(self) -> SolveSettings:
        tables, options = STAGES[self.task.stage].tables, self.task.options
        return SolveSettings.from_mapping({t: options[t] for t in tables if t in options})

    def arguments(self, command: str, task: Task | None = None) -> argparse.Namespace:
        """Return a task's options and files as that command's parsed line would hold them."""
        task, values = task or self.task, dict(_defaults(command))
        for name, value in task.options.items():
            values[name] = list(value.items()) if name in ("gain", "landmark") else value
        for role, paths in task.files.items():
            if paths:
                values[role] = list(paths) if role in SEVERAL_FILES else paths[0]
        if command != "transfer":
            values["take"] = self.take.sources[0]
        return argparse.Namespace(**values)


@cache
def _defaults(command: str) -> dict[str, Any]:
    parser = argparse.ArgumentParser()
    importlib.import_module(f"...grammar.{command}", __package__).add_options(parser)
    values = vars(parser.parse_args(_LEAST[command]))
    return values | {"rig": None}
