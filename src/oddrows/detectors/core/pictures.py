"""What a detector declares for its pictures: data in the user's units, which `plots` draws."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from oddrows.arrays import Floats, Ints


class Curve(NamedTuple):
    """A density over one column."""

    label: str
    density: Callable[[Floats], Floats]
    #: Decides the colour: the fit itself, noise, or the number of a component.
    role: Literal["fit", "noise"] | int = "fit"


class Boundary(NamedTuple):
    """The contour at one score."""

    label: str
    score: float


class Ellipse(NamedTuple):
    """A normal component: its centre, and its outline at two standard deviations."""

    label: str
    component: int
    mean: Floats
    covariance: Floats


class MarkedPoints(NamedTuple):
    """Encoded rows, n x 2, to be boxed."""

    label: str
    values: Floats


class ScoreCircles(NamedTuple):
    """A circle about each of the worst rows, which grows with a score above 1."""

    label: str


Mark = Boundary | Ellipse | MarkedPoints | ScoreCircles


class BandwidthSearch(NamedTuple):
    """The widths that were tried, the criterion of each, the one chosen, and their units."""

    widths: Floats
    criterion: Floats
    chosen: float
    units: str


class Pictures(NamedTuple):
    """What a detector adds to the plots that every detector gets. Set it as `pictures`.

    Parameters
    ----------
    curves
        `(detector, j)` gives the densities to draw over the histogram of scored column j.
    marks
        `(detector)` gives what to draw over the contours of two scored columns.
    iterations
        `(detector, j)` gives the curves at the start of the fit and after each iteration.
    bandwidths
        `(detector)` gives its search for a bandwidth, or None if it made none.
    leaves
        `(detector, table)` gives each row's leaf in each tree, for a map by forest proximity.

    Examples
    --------
    >>> pictures = Pictures(marks=lambda detector: [Boundary("three sds", 9.0)])
    >>> pictures.marks(None)
    [Boundary(label='three sds', score=9.0)]
    """

    curves: Callable[[Any, int], list[Curve]] = lambda _detector, _j: []
    marks: Callable[[Any], list[Mark]] = lambda _detector: []
    iterations: Callable[[Any, int], list[list[Curve]]] | None = None
    bandwidths: Callable[[Any], BandwidthSearch | None] = lambda _detector: None
    leaves: Callable[[Any, Any], Ints] | None = None


def normal_density(weight: float, mean: float, sd: float) -> Callable[[Floats], Floats]:
    """One weighted component of a mixture, as a `Curve` takes it."""

    @np.errstate(over="ignore")
    def density(x: Floats) -> Floats:
        return weight * np.exp(-np.square((x - mean) / sd) / 2) / (sd * math.sqrt(2 * math.pi))

    return density
