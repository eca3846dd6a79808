"""Running one take's steps, in this process or on a Dask worker, from paths and settings alone."""

import importlib
import json
import shutil
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ... import __version__
from ...core.errors import FacewrightError
from ...formats.scratch_arrays import spilling_to
from ..progress_line import QUIET
from .cache_digests import file_digest, stamp, written
from .cache_keys import CHUNK, Step, full_settings
from .cache_store import Entry, Store
from .failures import Fault, fault_of
from .stages import SCENE_FORMATS, export_formats, is_custom
from .tasks import TakePlan

if TYPE_CHECKING:
    from .products import Product

_ATTEMPTS = 2  # the first death may be the machine's doing
CRASH = (
    "Its worker died each time that it ran this stage: a crash in compiled code, or too little "
    "memory. Replay it to watch it alone."
)


@dataclass(frozen=True)
class Job:
    """What one Dask task does. Its results go to the store, and only its faults come back."""

    take: TakePlan
    steps: tuple[Step, ...]
    store: Store
    run: str
    paths: Mapping[str, str] = field(default_factory=dict)  # the take's inputs, by hash

    def to_json(self) -> str:
        return json.dumps(
            {
                "facewright": __version__,
                "take": self.take.to_json(),
                "steps": [step.to_json() for step in self.steps],
                "store": [str(self.store.out), str(self.store.state)],
                "run": self.run,
                "paths": self.paths,
            }
        )

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        steps, store = tuple(map(Step.from_json, data["steps"])), Store(*map(Path, data["store"]))
        return cls(TakePlan.from_json(data["take"]), steps, store, data["run"], data["paths"])

    @property
    def needs_blender(self) -> bool:
        return any(
            step.task.stage == "export"
            and not {*SCENE_FORMATS, "pc2"}.isdisjoint(export_formats(self.take, step.task))
            for step in self.steps
        ) or any(source.suffix.lower() == ".abc" for source in self.take.sources)


def run_take(job: Job) -> list[Fault]:
    """Run the steps in order. A failed one stops only those that need it."""
    faults: list[Fault] = []
    lost: set[str] = set()
    held: dict[object, Product] = {}
    token = QUIET.set(True)
    try:
        for step in job.steps:
            if not lost.isdisjoint(step.needs):
                lost.add(step.key)
            elif fault := _attempt(job, step, held):
                faults.append(fault)
                lost.add(step.key)
    finally:
        QUIET.reset(token)
    return faults


def run_remotely(text: str) -> str:
    """Do `run_take` on a worker. It answers with the faults, or with why it can do no job."""
    data = json.loads(text)
    if data["facewright"] != __version__:
        unfit = f"A worker has Facewright {__version__}. Install {data['facewright']} on them all."
        return json.dumps({"unfit": unfit})
    job = Job.from_json(data)
    if not job.store.scratch(job.run).is_dir():
        unfit = (
            f"A worker cannot see '{job.store.out}'. Keep the takes and the output on a disk that "
            "every machine has at the same path."
        )
        return json.dumps({"unfit": unfit})
    _use_one_thread()
    faults = (
        _blender_thread().submit(run_take, job).result() if job.needs_blender else run_take(job)
    )
    return json.dumps({"faults": [asdict(fault) for fault in faults]})


@cache
def _blender_thread() -> ThreadPoolExecutor:
    """Blender has one scene and stays with the thread that loaded it; a worker may have several."""
    return ThreadPoolExecutor(1)


@cache
def _use_one_thread() -> None:
    one_thread()


def one_thread() -> Any:
    """Limit BLAS, for good or as a context. A take's last digits are then the same anywhere."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded first
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _attempt(job: Job, step: Step, held: "dict[object, Product]") -> Fault | None:
    """Run the step unless it is done. A tally that only a death leaves behind counts its tries."""
    if job.store.find(step.key, job.run if step.is_forced else None):
        return None
    scratch, node = job.store.scratch(job.run), step.task.node
    tally, folder = scratch / f"{step.key} {job.take.name[:100]}.tries", None
    try:
        with tally.open("ab") as file:
            if file.tell() >= _ATTEMPTS:
                return Fault(node, CRASH, "crash")
            file.write(b".")
        folder = Path(tempfile.mkdtemp(dir=scratch)) / "result"
        folder.mkdir()  # with the usual permissions, for other users of the farm
        with spilling_to(scratch):
            _run_step(job, step, folder, held)
    except (Exception, SystemExit) as error:
        return fault_of(node, error, job.store.state)
    finally:
        if folder:
            shutil.rmtree(folder.parent, ignore_errors=True)
            with suppress(OSError):
                tally.unlink()
    return None


def _run_step(job: Job, step: Step, folder: Path, held: "dict[object, Product]") -> None:
    from .products import save_product
    from .stages.call import Call

    task, store, began = step.task, job.store, time.perf_counter()
    name = "custom" if is_custom(task.stage) else "track" if task.stage == CHUNK else task.stage
    stage = importlib.import_module(f".stages.{name}", __package__)
    call = Call(job.take, step, store, folder, held, job.paths)
    made = stage.run(call)
    for role, path, _, mark in step.inputs:
        if written(Path(path), role) != mark:
            raise FacewrightError(f"'{path}' changed during the run. Run the batch again.")
    if made.product:
        save_product(folder, made.product)
        held[step.key] = made.product
    is_part = step.parts and step.parts[0].is_shared
    entry = Entry(
        key=step.key,
        node=task.node,
        stage=task.stage,
        run=job.run,
        seconds=time.perf_counter() - began,
        settings=full_settings(task),
        inputs={path: digest for _, path, digest, _ in step.inputs},
        needs=list(step.needs),
        asset=call.asset(),
        source=job.take.sources[0].name,
        summary=made.summary,
        figures=made.figures,
        warnings=[*(call.entry(step.parts[0].key).warnings if is_part else ()), *made.warnings],
        sizes={file.name: file.stat().st_size for file in folder.iterdir()},
        delivered={
            path.relative_to(store.out).as_posix(): (stamp(path), file_digest(path))
            for path in made.delivered
        },
    )
    store.commit(entry, folder, replace_other_runs=step.is_forced or bool(made.delivered))
