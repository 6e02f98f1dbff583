"""A mixture in many columns that outliers among its training rows do not distort."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from oddrows.arrays import Floats
from oddrows.errors import TooLargeError
from oddrows.methods.blockwise.blocks import Blocks, MemoryBlocks, Statistic, run_together
from oddrows.methods.mixture.em import EM, Fit, bic
from oddrows.methods.mixture.limits import narrowing
from oddrows.methods.mixture.model import Mixture
from oddrows.methods.mixture.starts import cluster_centres, components_around
from oddrows.methods.mixture.updates import VarianceFloor, likeliest, rounding_variance, variational
from oddrows.methods.points import thin_ties
from oddrows.methods.sampling import row_hashes
from oddrows.methods.scaling import Scaler
from oddrows.text import counted

Inference = Literal["variational", "em"]

_MOST_COMPONENTS = 10
_MOST_COVARIANCE_CELLS = 50_000_000
_ROWS_FOR_EACH_COLUMN = 5
# The share of a normal component's own rows that lie beyond the trimming cutoff.
_TRIMMED_TAIL = 1e-3
_ROWS_FOR_THE_CUTOFF = 2_000
# Fitting the sample first pays only if the table is so many times larger.
_WARM_START_GAIN = 3


class Start(NamedTuple):
    """The user's starting values, in scaled units. Weights and covariances need means."""

    weights: Floats | None
    means: Floats | None
    covariances: Floats | None


class MixtureSettings(NamedTuple):
    inference: Inference
    #: None chooses by BIC for EM, and starts from as many as the rows support otherwise.
    n_components: int | None
    min_weight: float
    trim: float
    ridge: float
    max_iter: int
    tol: float
    start: Start
    seed: int | None
    n_jobs: int | None


@dataclass(kw_only=True)
class TrimmedEM(EM):
    """EM that leaves out, at each step, up to a share `trim` of rows that no component explains."""

    trim: float
    #: The rows whose scores say where that share ends.
    cutoff_sample: Floats
    n_rows: int

    def cutoff(self, mixture: Mixture) -> float:
        """The score above which a row is left out."""
        from scipy.special import chdtri

        if not self.trim:
            return math.inf
        scores = mixture.posterior(self.cutoff_sample).scores
        width = len(self.cutoff_sample)
        # A row that is outside the fit looks farther by about that factor again.
        distances = chdtri(width, _TRIMMED_TAIL) * narrowing(mixture, self.n_rows) ** 2
        explained = float(np.max(distances / 2 - mixture.log_peaks))
        if not (scores > explained).any():
            return explained
        # Where most rows are copies, a share of them all could be every other row.
        return max(
            self._cutoff_within_share(some, explained) for some in (scores, thin_ties(scores))
        )

    def _cutoff_within_share(self, scores: Floats, explained: float) -> float:
        if np.count_nonzero(scores > explained) <= self.trim * len(scores):
            return explained
        # Just past the last kept score, so that rounding cannot leave that row out.
        last = np.quantile(scores, 1 - self.trim, method="higher")
        return float(last + 1e-6 * (1 + abs(last)))

    def statistic(self, mixture: Mixture) -> Statistic:
        return partial(mixture.sums, cutoff=self.cutoff(mixture))


def check_size(n_components: int, width: int) -> None:
    if n_components * width**2 > _MOST_COVARIANCE_CELLS:
        raise TooLargeError(
            f"{counted(n_components, 'covariance')} of {width:,} columns would pass the limit of "
            f"{_MOST_COVARIANCE_CELLS:,} numbers. Use fewer, or the default method."
        )


def fit_mixture(data: Blocks, sample: Floats, settings: MixtureSettings) -> Fit:
    """Fit to scaled rows. A start of our own is first fitted to `sample`, which saves passes."""
    width, n_sampled = sample.shape
    sampled = MemoryBlocks.split(sample.T, settings.n_jobs)
    least = np.array([rounding_variance(column) for column in sample]) if settings.trim else 0.0
    em = TrimmedEM(
        floor=VarianceFloor(
            settings.ridge * Scaler.fit(sample.T, n_jobs=settings.n_jobs).scale ** 2, least
        ),
        max_iter=settings.max_iter,
        tol=settings.tol,
        min_weight=settings.min_weight,
        update=variational if settings.inference == "variational" else likeliest,
        trim=settings.trim,
        cutoff_sample=sample[:, :_ROWS_FOR_THE_CUTOFF].copy(),
        n_rows=n_sampled,
    )
    rows_for_each = max(_ROWS_FOR_EACH_COLUMN * (width + 1), width**2 // 8)
    n_distinct = len(np.unique(row_hashes(sample.T)))
    n_rows = data.n_rows if 2 * n_distinct > n_sampled else n_distinct
    most = min(_MOST_COMPONENTS, n_rows // rows_for_each) or 1
    by_bic = settings.inference == "em" and settings.n_components is None
    counts = range(1, most + 1) if by_bic else [settings.n_components or most]
    is_warm = _WARM_START_GAIN * n_sampled < data.n_rows and settings.start.means is None
    starts = [_start(em, sampled if is_warm else data, sample, k, settings) for k in counts]
    if is_warm:
        on_sample = run_together([em.run(start) for start in starts], sampled)
        starts = [fit.mixture for fit in on_sample]
    fits = run_together([em.run(start) for start in starts], data)
    best = _best_by_bic(fits, em, data) if len(fits) > 1 else fits[0]
    return best._replace(mixture=replace(best.mixture, offsets=0.0))


def _start(
    em: TrimmedEM, data: Blocks, sample: Floats, count: int, settings: MixtureSettings
) -> Mixture:
    weights, means, covariances = settings.start
    if means is None:
        centres = cluster_centres(sample, count, settings.trim, settings.seed)
        return em.update(components_around(data, sample, centres, settings.trim), em.floor)
    if covariances is None:
        pooled = components_around(data, sample, means, settings.trim).pooled().covariances
        covariances = em.floor.apply(pooled).repeat(count, axis=0)
    return Mixture(np.full(count, 1 / count) if weights is None else weights, means, covariances)


def _best_by_bic(fits: list[Fit], em: TrimmedEM, data: Blocks) -> Fit:
    # At one cutoff for all, a far row costs every candidate the same.
    cutoff = float(np.median([em.cutoff(fit.mixture) for fit in fits]))
    totals = data.totals([partial(fit.mixture.sums, cutoff=cutoff) for fit in fits])
    criteria = [
        bic(sums.loss, sums.n_rows, *fit.mixture.means.shape)
        for fit, sums in zip(fits, totals, strict=True)
    ]
    return fits[np.argmin(criteria)]
