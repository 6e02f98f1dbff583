"""Breiman's prototypes: the rows of a class around which that class is densest."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Ints
from oddrows.methods.forest.proximity import ClosestRows
from oddrows.methods.grouping import rows_by_group


def prototype_groups(closest: ClosestRows, labels: Ints, count: int) -> Iterator[Ints]:
    """For each class in turn, up to `count` groups: a centre, then its neighbours of that class.

    The centre has the most such neighbours or, of equals, the closest ones. A row serves once.
    """
    is_free = labels >= 0
    for _, members in rows_by_group(labels):
        neighbours, proximities = closest.rows[members], closest.proximities[members]
        agrees = (neighbours >= 0) & (labels[neighbours] == labels[members, None])
        for _ in range(count):
            if not len(free := np.flatnonzero(is_free[members])):
                break
            counted = agrees[free] & is_free[neighbours[free]]
            closeness = (proximities[free] * counted).sum(axis=1).round(9)
            best = np.lexsort((-closeness, -counted.sum(axis=1)))[0]
            group = np.append(members[free[best]], neighbours[free[best], counted[best]])
            is_free[group] = False
            yield group
