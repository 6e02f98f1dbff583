"""Polars' threads do not survive a fork, and a child that gives them work waits for ever."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from oddrows.errors import InputError

_POOL_NAMES = ("polars-0", "tokio-", "async-executor")
_pool_ran_at_fork = False
_pool_is_lost = False


def check_polars_usable() -> None:
    if _pool_is_lost:
        raise InputError(
            "This process was forked from one that had used Polars, which would hang here. Start "
            'it with multiprocessing.get_context("spawn") or "forkserver", or fork before any '
            "table is read."
        )


def _is_pool_running() -> bool:
    """Polars starts its threads on first use. Where they cannot be listed, assume that it has."""
    if "polars" not in sys.modules:
        return False
    names = []
    for thread in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):
            names.append(thread.read_text(errors="replace"))
    return not names or any(name.startswith(_POOL_NAMES) for name in names)


def _before_fork() -> None:
    global _pool_ran_at_fork
    _pool_ran_at_fork = _is_pool_running()


def _in_child() -> None:
    global _pool_is_lost
    _pool_is_lost |= _pool_ran_at_fork


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
