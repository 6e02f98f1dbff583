"""What the detectors with an iterative fit share."""

import warnings
from typing import Any

import numpy as np

from oddrows.arrays import Floats
from oddrows.errors import InputError, OddrowsWarning
from oddrows.text import counted


def starting_values(name: str, given: Any, *shape: int, positive: bool = False) -> Floats:
    """A parameter such as `means_init`, as finite numbers broadcast to `shape`."""
    try:
        values = np.asarray(given, dtype=np.float64)
        broadcast = np.broadcast_to(values, shape).copy()
        in_range = np.isfinite(values) & (values > (0 if positive else -np.inf))
        if values.shape[-1:] == shape[-1:] and in_range.all():
            return broadcast
    except (TypeError, ValueError):
        pass
    wanted = f"{' x '.join(map(str, shape))} {'positive' if positive else 'finite'} numbers"
    raise InputError(f"{name} must hold {wanted}, to match the components and scored columns.")


def warn_unconverged(notes: list[str], subject: str, n_iter: int) -> None:
    """Warn, and add the same sentence to a detector's notes."""
    note = f"{subject} did not converge in {counted(n_iter, 'iteration')}; raise max_iter or tol."
    notes.append(note)
    warnings.warn(note, OddrowsWarning, stacklevel=3)
