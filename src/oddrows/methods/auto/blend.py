"""From a row's measures to one score, and from the scores to a cut."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.methods.auto.measures import Measures
from oddrows.methods.scaling import median_and_spread

P = dict(fl=0.05, far=0.55, iso=0.4, val=0.25, pile=1.8, over=3.0, hi=8.5, hv=12.0, rar=0.7, mis=1.0, hr=2.5, hm=6., kr=3.5, km=2.0, k=.5,ki=0,kv=0)


class Blend(NamedTuple):
    """The score is a sum of bent lines, one for each measure, less that sum's median."""

    slopes: Floats
    #: Above its knee, a measure's slope is steeper by its boost.
    knees: Floats
    boosts: Floats
    typical_sum: float

    @classmethod
    def fit(cls, measures: Measures) -> Blend:
        measures = Measures._make(values[:: 1 + len(values) // 32768] for values in measures)
        lines = [
            (1.0 / _spread(measures.reach), 0, 0),
            (P["far"] / _spread(measures.extremity), 0, 0),
            (P["iso"] / _spread(measures.isolation), max(P["ki"],_knee(measures.isolation)), P["hi"]),
            (P["val"] / _spread(measures.valley), max(P["kv"],_knee(measures.valley)), P["hv"]),
            (P["pile"], 0, 0),
            (P["over"], 0, 0),
            (P["rar"], P["kr"], P["hr"]),
            (P["mis"], P["km"], P["hm"]),
        ]
        slopes, knees, boosts = np.array(lines).T.copy()
        uncentred = cls(slopes, knees, boosts, 0.0)
        return uncentred._replace(typical_sum=float(np.median(uncentred.score(measures))))

    def score(self, measures: Measures) -> Floats:
        scores = np.full(len(measures.reach), -self.typical_sum)
        for values, slope, knee, boost in zip(measures, self.slopes, self.knees, self.boosts, strict=True):
            scores += slope * values
            if boost:
                scores += boost * np.maximum(values - knee, 0)
        return scores


def _spread(values: Floats) -> float:
    return median_and_spread(values)[1] + P["fl"]


def _knee(values: Floats) -> float:
    upper, top = np.quantile(values, [0.9, 0.99])
    return top + P["k"] * (top - upper)


def automatic_cut(scores):
    a, b, c = np.quantile(np.unique(scores.round(6)), [0.25, 0.5, 0.75], method="lower")
    return max(8.5, min(np.quantile(scores, 0.982, method="higher") + 1e-6, b + max(12, 4 * (c - a))))
