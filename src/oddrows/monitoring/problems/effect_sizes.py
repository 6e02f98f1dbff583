"""How far the share of rows with some trait must rise to matter, however sure the rise is."""

from oddrows.arrays import Bools

SMALL_SHARE, MEDIUM_SHARE, LARGE_SHARE = 0.05, 0.1, 1 / 3
SEVERAL_TIMES, MANY_TIMES = 3, 10

_FAULTY_SHARE = 0.01


def rise_matters(before: float, after: float) -> bool:
    """Whether the trait now has many of the rows that lacked it, or is many times as common."""
    is_large = after - before >= LARGE_SHARE * (1 - before)
    return is_large or (after - before >= SMALL_SHARE and after >= MANY_TIMES * before)


def faults_matter(before: Bools, after: Bools) -> bool:
    """For cells that are faults in themselves, such as unreadable ones, fewer are enough."""
    is_more = after.mean() >= max(_FAULTY_SHARE, SEVERAL_TIMES * before.mean())
    return after.sum() > 1 and (is_more or rise_matters(before.mean(), after.mean()))
