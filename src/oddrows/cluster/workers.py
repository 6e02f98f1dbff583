"""A connection to Dask, and the few ways in which work is sent through it."""

import logging
import os
import pickle
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import cloudpickle
import dask
from distributed import (
    Client,
    Future,
    KilledWorker,
    LocalCluster,
    Nanny,
    as_completed,
    default_client,
)

from oddrows.errors import InputError
from oddrows.kernels.pool import thread_count
from oddrows.progress import progress
from oddrows.text import printable

T = TypeVar("T")
#: "local", a scheduler's address, or a Dask client or cluster. None is the current client, or
#: else threads of this process.
Where = Any

_MERGED_AT_ONCE = 8
_CONNECT_SECONDS = 10
_GRACE_SECONDS = 0.5
_WORKER_ENVIRONMENT = {
    # Dask's default hands back every freed array, and faulting its pages in again is slow.
    "MALLOC_TRIM_THRESHOLD_": 128 * 2**20,
    "MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
}


class Workers:
    def __init__(self, client: Client) -> None:
        self._client = client

    @property
    def memory(self) -> float:
        """The bytes that all the workers may hold; 0 if they have no stated limit."""
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        return sum(worker["memory_limit"] or 0 for worker in workers)

    def share(self, value: Any) -> Future:
        """A value that each worker fetches once. Unlike scattered data, it outlives them all."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def keep(self, task: Callable, arguments: Iterable[Sequence[Any]], doing: str) -> list[Future]:
        """Call `task` with each list of arguments, and leave the results on the workers."""
        futures = self._submit(task, arguments)
        self._wait(set(futures), futures, doing)
        return futures

    def gather(
        self, task: Callable[..., T], arguments: Iterable[Sequence[Any]], doing: str
    ) -> list[T]:
        return self._client.gather(self.keep(task, arguments, doing))

    def fold(
        self,
        task: Callable[..., T],
        arguments: Iterable[Sequence[Any]],
        merge: Callable[[list[T]], T],
        doing: str,
    ) -> T:
        """The results, merged by the workers in an order that does not depend on their timing."""
        level = self._submit(task, arguments)
        pending = set(level)
        while len(level) > 1:
            level = [
                self._client.submit(merge, level[i : i + _MERGED_AT_ONCE], pure=False)
                for i in range(0, len(level), _MERGED_AT_ONCE)
            ]
        self._wait(pending, level, doing)
        return level[0].result()

    def _submit(self, task: Callable, arguments: Iterable[Sequence[Any]]) -> list[Future]:
        call, shared, name = dask.delayed(_call), self.share(task), f"oddrows-{uuid.uuid4().hex}"
        calls = [call(shared, *each, dask_key_name=(name, i)) for i, each in enumerate(arguments)]
        return self._client.compute(calls)

    def _wait(self, pending: set[Future], results: list[Future], doing: str) -> None:
        """Let go of each future as it ends. An error or Ctrl-C calls off the remaining work."""
        try:
            with progress(doing, len(pending)) as advance:
                for future in as_completed(pending, loop=self._client.loop):
                    if future.status == "error":
                        future.result()
                    pending.discard(future)
                    advance(1)
        except BaseException:
            for future in [*pending, *results]:
                future.release()
            raise


@contextmanager
def connect(where: Where) -> Iterator[Workers]:
    """Whatever is started here is stopped here; a client or cluster that is given stays open."""
    with ExitStack() as stack:
        if where is None:
            with suppress(ValueError):
                where = default_client()
        if where is None or where == "local":
            where = stack.enter_context(local_cluster(processes=where is not None))
        client = where if isinstance(where, Client) else stack.enter_context(_client(where))
        if not client.nthreads():
            logging.getLogger("oddrows").info("Waiting for the cluster's first worker.")
            client.wait_for_workers(1)
        try:
            yield Workers(client)
        except KilledWorker as error:
            raise InputError(
                "Workers died again and again on one partition, most likely for lack of memory. "
                "Give them more, or split the table into smaller files."
            ) from error


class _ImpatientNanny(Nanny):
    """Its worker leaves Ctrl-C to this process, and is stopped without finishing its task."""

    def __init__(self, *args: Any, **options: Any) -> None:
        ignore_ctrl_c = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
        super().__init__(*args, preload=[ignore_ctrl_c], env={"POLARS_MAX_THREADS": "1"}, **options)

    async def kill(self, timeout: float = 5, reason: str = "nanny-kill") -> None:
        with suppress(TimeoutError):  # it has been killed, but a busy machine is slow to say so
            await super().kill(min(timeout, _GRACE_SECONDS), reason)


def local_cluster(
    n_workers: int | None = None, memory_limit: Any = "auto", processes: bool = True
) -> LocalCluster:
    """A one-thread worker process for each core, on loopback only and with no dashboard."""
    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        # Self-monitoring that only a dashboard would show takes time from the workers' cores.
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "500ms",
        "distributed.admin.system-monitor.interval": "5s",
        "distributed.admin.system-monitor.gil.enabled": False,
    }
    settings |= {
        f"distributed.nanny.pre-spawn-environ.{k}": v for k, v in _WORKER_ENVIRONMENT.items()
    }
    environment, cores = dict(os.environ), thread_count(None)
    try:
        with dask.config.set(settings):
            return LocalCluster(
                n_workers=n_workers or (cores if processes else 1),
                threads_per_worker=1 if processes else cores,
                processes=processes,
                worker_class=_ImpatientNanny if processes else None,
                memory_limit=memory_limit,
                protocol="tcp",
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # or it takes port 8787
                silence_logs=logging.CRITICAL,
            )
    finally:  # Dask passes settings to its workers through this process's own environment
        os.environ.clear()
        os.environ.update(environment)


def _client(where: Where) -> Client:
    try:
        return Client(where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {printable(where)}. Give its address, such as "
            "tcp://scheduler:8786, or 'local' to start one on this machine."
        ) from error


def _call(task: Callable[..., T], *arguments: Any) -> T:
    return task(*arguments)


def running_merge(merge: Callable[[list[T]], T], items: Iterable[T]) -> T:
    """`merge` of all the items, with no more than two held at a time."""
    merged: list[T] = []
    for item in items:
        merged = [merge([*merged, item])]
    return merged[0]
