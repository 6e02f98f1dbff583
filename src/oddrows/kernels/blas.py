"""Holding BLAS to one thread, so that its threads do not compete with the pool's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


class _BlasLimit:
    """BLAS's thread count is global, so the first caller in sets it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._callers:
                self._limit = _blas_libraries().limit(limits=1, user_api="blas")
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limit.restore_original_limits()


@cache
def _blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


#: Wrap a pool whose work calls BLAS in `with one_blas_thread():`.
one_blas_thread = _BlasLimit()
