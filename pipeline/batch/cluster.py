"""Handing jobs to Dask: a cluster of this machine's own, or the user's scheduler."""

import json
import logging
import os
import pkgutil
import queue
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster
from toolz import pipe  # type: ignore[import-untyped]

from ...core.errors import FacewrightError
from .failures import Fault
from .worker import CRASH, Job

_ENTRY = "facewright.pipeline.batch.worker:run_remotely"
_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS, _WORKERLESS_SECONDS = 5, 60
_RESUBMISSIONS = 5
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_LOCAL: dict[str, Any] = {
    "distributed.nanny.pre-spawn-environ": {
        **dict.fromkeys((*_ONE_THREAD, "VECLIB_MAXIMUM_THREADS"), 1),
        # Dask's own value hands every freed array back to the system, to be paged in again.
        "MALLOC_TRIM_THRESHOLD_": 256 * 2**20,
        "MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
        "MALLOC_TOP_PAD_": 64 * 2**20,
    },
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": None,  # compiled code may hold a worker for long
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
}
# Run by each local worker. As an extension the package has another name, and is on no path.
# Loading bpy adds a folder to the path in which a new process finds only half of bpy.
_PRELOAD = """
import atexit, importlib.util, os, pathlib, signal, sys
atexit.register(lambda: "bpy" in sys.modules and os._exit(0))  # its shutdown can hang or chatter
signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which ends its workers
sys.path[:] = [p for p in sys.path if pathlib.Path(p).parts[-2:] != ("scripts", "modules")]
if "facewright" not in sys.modules:
    spec = importlib.util.spec_from_file_location("facewright", {init!r})
    sys.modules["facewright"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["facewright"])
"""


@contextmanager
def connected(address: str | None, workers: int) -> Iterator[Client]:
    """Yield a client of the scheduler at this address, or else of new local workers."""
    with ExitStack() as stack:
        log = logging.getLogger("distributed")  # a dead worker is ours to explain
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        if address is None:
            stack.enter_context(dask.config.set(_LOCAL))
            stack.callback(_restore_environment, dict(os.environ))
            with _interrupt_deferred():
                cluster = stack.enter_context(_local_cluster(workers))
                client = stack.enter_context(Client(cluster, set_as_default=False))
            yield client
            return
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, AssertionError) as error:
            raise FacewrightError(
                f"No Dask scheduler answers at '{address}'. Start one with 'dask scheduler' and "
                "give the address that it prints, like tcp://host:8786, or leave out --scheduler."
            ) from error
        yield stack.enter_context(client)


def _local_cluster(workers: int) -> LocalCluster:
    init = Path(__file__).parents[2] / "__init__.py"
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=_LOOPBACK,
        # Dask always opens these two ports; they serve nothing.
        dashboard_address=f"{_LOOPBACK}:0",
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
        memory_limit=0,  # workers hold no results, so Dask has nothing to spill
        preload=[_PRELOAD.format(init=str(init))],
    )


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Dask cannot close a cluster that has half started."""
    pressed: list[int] = []
    try:
        before = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    except ValueError:  # only the main thread gets signals
        yield
        return
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _restore_environment(before: dict[str, str]) -> None:
    """Dask sets its workers' variables in this process."""
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


class Remote:
    """Jobs on a cluster. Dask schedules them, and runs again what a dead worker had."""

    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._say = client, say
        self._running: dict[str, tuple[Job, Any]] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._deaths: Counter[int] = Counter()
        self._count, self.workers = 0, 1

    def submit(self, job: Job) -> None:
        self._count += 1
        key = f"{job.steps[0].task.stage}-{job.run}-{self._count}"
        # Only text and other packages' functions travel, so the scheduler needs no Facewright.
        call = methodcaller("__call__", job.to_json())
        future = self._client.submit(pipe, _ENTRY, pkgutil.resolve_name, call, key=key)
        self._running[key] = job, future
        future.add_done_callback(self._ended.put)

    def results(self) -> Iterator[tuple[Job, list[Fault]]]:
        """Yield each job as it ends. More may be submitted meanwhile."""
        self._count_workers()
        while self._running:
            job, future = self._running.pop(self._next().key)
            try:
                answer = json.loads(future.result())
            except KilledWorker:
                # Dask also blames the jobs that were waiting on that worker. The worker's own
                # tally finds the guilty one.
                self._deaths[id(job)] += 1
                if self._deaths[id(job)] <= _RESUBMISSIONS:
                    self.submit(job)
                else:
                    yield job, [Fault(job.steps[0].task.node, CRASH, "crash")]
                continue
            except (ImportError, AttributeError) as error:
                raise FacewrightError(
                    f"A worker cannot load Facewright ({error}). Install it wherever "
                    "'dask worker' runs."
                ) from error
            except Exception as error:
                raise _lost(error) from error
            finally:
                future.release()
            if "unfit" in answer:
                raise FacewrightError(answer["unfit"])
            yield job, [Fault(**fault) for fault in answer["faults"]]

    def _next(self) -> Any:
        last_seen = time.monotonic()
        while True:
            try:
                return self._ended.get(timeout=2)
            except queue.Empty:
                if self._count_workers():
                    last_seen = time.monotonic()
                    continue
            if time.monotonic() - last_seen > _WORKERLESS_SECONDS:
                raise FacewrightError(
                    f"The scheduler has had no workers for {_WORKERLESS_SECONDS} seconds. Start "
                    "some with 'dask worker', and run again; finished work is kept."
                )
            self._say("Waiting for workers")

    def _count_workers(self) -> int:
        try:
            count = len(self._client.nthreads())
        except Exception as error:
            raise _lost(error) from error
        self.workers = max(self.workers, count)
        return count


def _lost(error: Exception) -> FacewrightError:
    return FacewrightError(
        f"The Dask cluster was lost ({type(error).__name__}). Run again; finished work is kept."
    )
