"""The warning for an iterative fit that was cut short."""

import warnings

from oddrows.errors import OddrowsWarning
from oddrows.text import counted


def warn_unconverged(notes: list[str], subject: str, n_iter: int) -> None:
    """Warn, and add the same sentence to a detector's notes."""
    note = f"{subject} did not converge in {counted(n_iter, 'iteration')}; raise max_iter or tol."
    notes.append(note)
    warnings.warn(note, OddrowsWarning, stacklevel=3)
