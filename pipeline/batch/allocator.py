"""Having glibc keep freed arrays for the next take.

By default it hands them back to the system whenever they happen to lie at the end of the heap, to
be paged in again. What that costs depends on the heap's layout, and so differs from run to run.
"""

import ctypes
import platform

# Each variable of the environment, with its number for `mallopt` and its value in bytes.
_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": (-1, 256 << 20),
    "MALLOC_TOP_PAD_": (-2, 64 << 20),
    "MALLOC_MMAP_THRESHOLD_": (-3, 32 << 20),
}
WORKER_ENVIRONMENT = {name: value for name, (_, value) in _SETTINGS.items()}


def keep_freed_memory() -> None:
    """Give this process, for good, the settings that workers start with."""
    if platform.libc_ver()[0] == "glibc":
        for number, value in _SETTINGS.values():
            ctypes.CDLL(None).mallopt(number, value)
