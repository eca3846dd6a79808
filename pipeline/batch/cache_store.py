"""Finished results on disk: a folder for each key, which appears whole or not at all."""

import json
import secrets
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .cache_digests import file_digest, stamp
from .tasks import STATE_FOLDER, TakePlan

CACHE_VERSION = 1  # part of every key, so that other versions' results are never read
_ENTRY, _LATEST = "entry.json", "latest"


@dataclass(frozen=True)
class Entry:
    """What is known of a result besides its arrays."""

    key: str
    node: str
    stage: str
    run: str  # the run that made it
    seconds: float
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]  # each input's path at the time, and its hash
    needs: list[str]  # keys
    asset: str | None  # the key of the rig or model that the result belongs to
    source: str  # the take's file name at the time, which messages may quote
    summary: str = ""
    figures: Mapping[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    sizes: Mapping[str, int] = field(default_factory=dict)  # of the files in its folder
    # By path from the output folder: each delivered file's stamp and hash.
    delivered: Mapping[str, tuple[list[int], str]] = field(default_factory=dict)
    version: int = CACHE_VERSION


def read_entry(folder: Path) -> Entry:
    return Entry(**json.loads((folder / _ENTRY).read_bytes()))


@dataclass(frozen=True)
class Store:
    """Any number of processes may use one store at once."""

    out: Path  # where deliveries go
    state: Path

    @classmethod
    def of(cls, out: Path) -> "Store":
        return cls(out, out / STATE_FOLDER)

    @property
    def results(self) -> Path:
        return self.state / "cache"

    def folder(self, key: str) -> Path:
        return self.results / key

    def scratch(self, run: str) -> Path:
        return self.state / "scratch" / run

    def find(self, key: str, run: str | None = None) -> Entry | None:
        """Return the result if it is whole and its deliveries stand, and if that run made it."""
        try:
            folder = self.folder(key)
            entry = read_entry(folder)
            is_whole = all((folder / f).stat().st_size == size for f, size in entry.sizes.items())
            stands = all(
                stamp(self.out / name) == then or file_digest(self.out / name) == digest
                for name, (then, digest) in entry.delivered.items()
            )
        except (OSError, ValueError, TypeError):
            return None
        return entry if is_whole and stands and run in (None, entry.run) else None

    def commit(self, entry: Entry, made: Path, replace_other_runs: bool) -> None:
        """Move a finished folder into place, unless another process has been quicker."""
        (made / _ENTRY).write_text(json.dumps(vars(entry), default=str))
        target, run = self.folder(entry.key), entry.run if replace_other_runs else None
        self.results.mkdir(exist_ok=True)
        if target.exists() and not self.find(entry.key, run):
            self.discard(entry.key)
        try:
            made.rename(target)
        except OSError:
            if not self.find(entry.key):
                raise

    def discard(self, key: str) -> None:
        doomed = self.results / f".{secrets.token_hex(8)}"
        with suppress(FileNotFoundError):
            self.folder(key).rename(doomed)
        shutil.rmtree(doomed, ignore_errors=True)

    def latest(self, take: str) -> dict[str, str]:
        """Return the key of the result that each of the take's nodes last had."""
        return dict(_read_latest(self.state / _LATEST / f"{take}.json").get("nodes", {}))

    def remembered(self) -> dict[str, Path]:
        """Return every take that has run here, with where its first source was."""
        stored = {file.stem: _read_latest(file) for file in (self.state / _LATEST).glob("*.json")}
        return {take: Path(each["source"]) for take, each in stored.items() if each}

    def remember(self, take: TakePlan, keys: Mapping[str, str], run: str) -> None:
        file = self.state / _LATEST / f"{take.name}.json"
        before = _read_latest(file)
        nodes = {**before.get("nodes", {}), **keys}
        now = {"version": CACHE_VERSION, "source": str(take.sources[0]), "nodes": nodes}
        if now != before:
            (self.state / _LATEST).mkdir(exist_ok=True)
            temporary = self.scratch(run) / secrets.token_hex(8)
            temporary.write_text(json.dumps(now))
            temporary.replace(file)


def _read_latest(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(file.read_bytes())
        if stored["version"] == CACHE_VERSION:
            return dict(stored)
    return {}
