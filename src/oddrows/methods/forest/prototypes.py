"""Breiman's prototypes: the rows of a class around which that class is thickest."""

from collections.abc import Iterator

import numpy as np

from oddrows.arrays import Ints
from oddrows.methods.forest.proximity import ClosestRows


def prototype_groups(closest: ClosestRows, labels: Ints, count: int) -> Iterator[Ints]:
    """For each class in turn, up to `count` groups: a centre, then its neighbours of that class.

    The centre has the most such neighbours or, of equals, the closest ones. A row serves once.
    """
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    is_free = labels >= 0
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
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
