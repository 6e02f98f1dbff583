"""How much memory a job may still take."""

from contextlib import suppress
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_bytes() -> int:
    import psutil

    free = psutil.virtual_memory().available
    # psutil reports the host's memory, but a container is killed at its own limit.
    with suppress(OSError, ValueError):
        return min(free, int(_CONTAINER_LIMIT.read_text()))
    return free
