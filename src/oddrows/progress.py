"""A progress bar that appears only when work is long and someone is watching."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

_QUIET_SECONDS = 1.0
# Rich draws one live display at a time, so the first long job keeps the terminal.
_terminal = threading.Lock()


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. After a second, a terminal shows a bar with the time left."""
    started = time.monotonic()
    done = 0.0
    show: Callable[[float], None] | None = None
    updating = threading.Lock()

    def advance(amount: float) -> None:
        nonlocal done, show
        with updating:
            done += amount
            is_long = time.monotonic() - started > _QUIET_SECONDS
            if not show and is_long and _is_watched() and _terminal.acquire(blocking=False):
                stack.callback(_terminal.release)
                show = stack.enter_context(_bar(description, total))
            if show:
                show(done)

    with ExitStack() as stack:
        yield advance


def _is_watched() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def _bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        update = partial(bar.update, bar.add_task(description, total=total))
        yield lambda done: update(completed=done)
