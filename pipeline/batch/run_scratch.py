"""A run's own folder for unfinished files, and clearing those of runs that were killed."""

import os
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from ...core.errors import FacewrightError
from .cache_store import Store


@contextmanager
def new_run(store: Store) -> Iterator[str]:
    """Yield a new run's name, under which its scratch folder exists."""
    run = f"{socket.gethostname()}_{os.getpid()}_{secrets.token_hex(4)}"
    try:
        store.scratch(run).mkdir(parents=True)
    except OSError as error:
        raise FacewrightError(f"Cannot write in '{store.out}': {error.strerror}.") from error
    try:
        yield run
    finally:
        shutil.rmtree(store.scratch(run), ignore_errors=True)


def clear_abandoned(store: Store) -> bool:
    """Delete what this machine's dead runs left, and return whether there was any."""
    found = False
    for folder in store.scratch("").glob("*_*_*"):
        import psutil

        host, process, _ = folder.name.rsplit("_", 2)
        if host == socket.gethostname() and not psutil.pid_exists(int(process)):
            shutil.rmtree(folder, ignore_errors=True)
            found = True
    return found
