"""The workflow that every detector shares: encode, fill, fit, score, cut, explain."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Bools, Floats, Ints
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.estimator import Estimator
from oddrows.detectors.core.parameters import (
    SHARE,
    Accepted,
    check_parameter,
    number,
    sequence,
    whole,
)
from oddrows.detectors.core.pictures import Pictures
from oddrows.detectors.core.rows import Assessment, Evidence, Rows, Scored
from oddrows.detectors.core.state import SavedState, State
from oddrows.errors import InputError
from oddrows.explain.sentences import Explainer, Explanation
from oddrows.kernels.pool import map_blocks
from oddrows.methods.background import N_SIMILAR, BackgroundSample
from oddrows.methods.comparison import compare
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.encoder import Encoded, Encoder
from oddrows.preprocess.labels import learn_classes, match_classes, read_labels
from oddrows.table.table import Table, as_table

R = TypeVar("R")

_FEWEST_ROWS = 2
_FOLDS = 5
_ENOUGH_CALIBRATION_SCORES = 5_000
_CELLS_EXPLAINED_AT_ONCE = 1_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class Detector(Estimator, ABC):
    """The base class of every detector. A subclass supplies only the maths.

    Parameters
    ----------
    contamination
        The share of training rows to flag, or "auto" for a cut that is quiet on clean data.
    threshold
        A fixed cut on the score, in place of `contamination`.
    columns, ignore
        Names or positions of the columns to score, or to leave out, in place of the automatic
        choice.
    n_jobs
        Threads to use. None is every core that the process may use.
    random_state
        The seed for every draw.

    Attributes
    ----------
    outlier_scores_
        The training rows' scores. Higher is more outlying; NaN for a row with no values.
    is_outlier_
        Which training rows are flagged.
    threshold_
        The cut: a row is flagged when its score is above it.
    columns_, left_out_
        The scored columns; and each other column's name, with the reason.
    label_column_
        The name of the label column, if the detector was fitted by `scan` with one.
    sample_positions_
        If a cluster fitted it on a sample, where those rows stand in the whole table; else None.
    notes_
        Sentences on anything that the user should know about the fit.
    """

    contamination: float | Literal["auto"] = "auto"
    threshold: float | None = None
    columns: Sequence[str | int] | None = None
    ignore: Sequence[str | int] | None = None
    n_jobs: int | None = None
    random_state: int | None = 0

    _accepted: ClassVar[Accepted] = {
        "contamination": ("auto", SHARE),
        "threshold": (None, number()),
        "columns": (None, sequence("a list of columns")),
        "ignore": (None, sequence("a list of columns")),
        "n_jobs": (None, whole()),
        "random_state": (None, whole(0)),
    }
    #: The kinds of column that the method can use.
    kinds: ClassVar[tuple[Kind, ...]] = tuple(Kind)
    #: Whether the method judges a row against its class.
    uses_labels: ClassVar[bool] = False
    #: What the method adds to the plots.
    pictures: ClassVar[Pictures] = Pictures()
    #: Whether a training row's own presence lowers its score, so that p-values need cross-fitting.
    _in_sample: ClassVar[bool] = False

    # What a subclass supplies

    @abstractmethod
    def _fit(self, rows: Rows) -> Scored:
        """Learn from the rows and score them. Rebind attributes, never alter them in place."""

    @abstractmethod
    def _score(self, rows: Rows, new: bool) -> Scored:
        """Score rows. Unless they are `new`, one equal to a training row gets that row's score."""

    @abstractmethod
    def _state(self) -> State:
        """All that `_fit` learnt, for a model file."""

    @abstractmethod
    def _restore(self, saved: SavedState) -> None:
        """The reverse of `_state`."""

    def _automatic_threshold(self, scores: Floats) -> float:
        """The cut for `contamination="auto"`, from the training scores."""
        return thresholds.tail_threshold(scores)

    def _fit_encoder(self, table: Table) -> tuple[Encoder, Encoded]:
        return Encoder.fit(table, self.kinds, self.columns, self.ignore)

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        """Why each row got its score."""
        return self._compare(rows, new)

    def _compare(self, rows: Rows, new: bool, shares: Floats | None = None) -> Evidence:
        """Hold each row against ordinary exemplars. A method may supply the columns' `shares`."""
        ordinary, suspects = self._ordinary_background, None if shares is None else shares.argmax(1)
        found = compare(ordinary, rows.observed, new, suspects, self.n_jobs)
        return Evidence(
            found.surprises if shares is None else shares,
            found.expected,
            ordinary.positions[found.similar],
            ordinary.values[found.similar],
            context=found.context,
        )

    # Fitting

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is ordinary from an array or frame. Only class-wise methods read `y`."""
        self._check_parameters()
        if self.threshold is not None and self.contamination != "auto":
            raise InputError("Give contamination or threshold, not both.")
        for learnt in set(vars(self)) - set(self.get_params(deep=False)):
            if learnt.endswith("_") or learnt == "_calibration":
                delattr(self, learnt)
        table = as_table(X)
        if self.uses_labels and (name := label_column_in(table, y)):
            table = table.drop(name)
        _check_enough_rows(len(table))
        encoder, encoded = self._fit_encoder(table)
        self._adopt_encoder(encoder)
        self.notes_: list[str] = []
        self.label_column_: str | None = None
        self.sample_positions_: Ints | None = None
        labels = None
        if self.uses_labels and y is not None:
            self.classes_, labels = learn_classes(y)

        missing, usable = _missing_cells(encoded.values)
        _check_enough_rows(len(usable))
        categorical = np.array([column.is_categorical for column in self.columns_])
        self._background = BackgroundSample.draw(
            encoded.values, usable, categorical, self.random_state
        )
        rows = self._filled_rows(encoded.values, missing, usable, labels)
        scored = self._fit(rows)
        self._training_rows = _detached(rows, table) if self._in_sample else None
        self.threshold_ = self._cut(scored.scores)
        self._adopt_training(self._assessment(scored, rows, encoded))
        return self

    def move_cut(self, threshold: float) -> Self:
        """Flag rows above another score from now on, without fitting again."""
        self._check_fitted()
        check_parameter("threshold", threshold, number())
        self.threshold_ = float(threshold)
        scores, _, stray, details = self.assessment_
        self._adopt_training(Assessment.cut(scores, self.threshold_, stray, details))
        return self

    def _cut(self, scores: Floats) -> float:
        if self.threshold is not None:
            return float(self.threshold)
        if self.contamination == "auto":
            return float(self._automatic_threshold(scores))
        return thresholds.threshold_for_share(scores, self.contamination)

    def _adopt_encoder(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.columns_: tuple[Column, ...] = encoder.columns
        self.left_out_ = encoder.left_out
        self.n_features_in_ = len(encoder.names)
        if encoder.has_names:
            self.feature_names_in_ = np.array(encoder.names, dtype=object)

    def _adopt_training(self, assessment: Assessment) -> None:
        self.assessment_ = assessment
        self.outlier_scores_, self.is_outlier_ = assessment.scores, assessment.is_outlier
        ordinary = ~self.is_outlier_[self._background.positions]
        self._ordinary_background = self._background.subset(ordinary | (not ordinary.any()))

    # Scoring

    def assess(self, X: Any, y: Any = None, *, new: bool = False) -> Assessment:
        """Scores and flags together, in one pass."""
        encoded, rows = self._prepare(as_table(X), y)
        scored = self._score(rows, new) if len(rows.values) else Scored(np.empty(0))
        return self._assessment(scored, rows, encoded)

    def outlier_score(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """Higher is more outlying.

        A row equal to a training row gets that row's score, for which it was left out of its own
        neighbourhood. `new=True` says that the rows are fresh, and leaves nothing out.
        """
        return self.assess(X, y, new=new).scores

    def encode(self, X: Any) -> Floats:
        """The scored columns as a matrix: categories as codes, dates as days, NaN where missing."""
        return self._encoded(as_table(X)).values

    def score_encoded(self, values: Floats) -> Floats:
        """Scores of fresh rows that are given as `encode` gives them, such as a plot's grid."""
        values = np.ascontiguousarray(values, dtype=np.float64)
        rows = self._filled_rows(values, *_missing_cells(values), labels=None)
        return _spread_out(self._score(rows, new=True).scores, rows.positions, len(values))

    def _encoded(self, table: Table) -> Encoded:
        self._check_fitted()
        by_position = not (table.has_names and self._encoder.has_names)
        if by_position and len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return self._encoder.encode(table)

    def _prepare(self, table: Table, y: Any) -> tuple[Encoded, Rows]:
        encoded = self._encoded(table)
        labels = (
            match_classes(y, self.classes_) if y is not None and hasattr(self, "classes_") else None
        )
        return encoded, self._filled_rows(encoded.values, *_missing_cells(encoded.values), labels)

    def _filled_rows(
        self, values: Floats, missing: Bools | None, usable: Ints, labels: Ints | None
    ) -> Rows:
        if labels is not None and len(labels) != len(values):
            raise InputError(f"There are {len(values):,} rows but {len(labels):,} labels.")
        rows = Rows(values, missing, labels, np.arange(len(values)))
        if len(usable) < len(values):
            rows = rows.take(usable)
        if rows.missing is None:
            return rows
        return rows._replace(values=self._background.fill(rows.values, rows.missing, self.n_jobs))

    def _assessment(self, scored: Scored, rows: Rows, encoded: Encoded) -> Assessment:
        n_rows = len(encoded.values)
        scores = _spread_out(scored.scores, rows.positions, n_rows)
        stray = np.zeros(n_rows, bool)
        if encoded.invalid is not None:
            encoded.invalid.any(axis=1, out=stray)
        details = {
            name: _spread_out(v, rows.positions, n_rows) for name, v in scored.details.items()
        }
        return Assessment.cut(scores, self.threshold_, stray, details)

    # scikit-learn's signs: the only place where lower means more outlying

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def score_samples(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """Minus `outlier_score`."""
        return -self.outlier_score(X, y, new=new)

    def decision_function(self, X: Any, y: Any = None, *, new: bool = False) -> Floats:
        """`score_samples` minus `offset_`: negative for an outlier."""
        scores, is_outlier, *_ = self.assess(X, y, new=new)
        margins = self.threshold_ - scores
        return np.where(is_outlier, np.fmin(margins, -np.finfo(float).tiny), margins)

    def predict(self, X: Any, y: Any = None, *, new: bool = False) -> Ints:
        """-1 for an outlier, 1 for any other row."""
        return np.where(self.assess(X, y, new=new).is_outlier, -1, 1)

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Fit, and give -1 for each outlier among the same rows, 1 for the others."""
        return np.where(self.fit(X, y).is_outlier_, -1, 1)

    # p-values

    def p_values(self, X: Any, y: Any = None) -> Floats:
        """Conformal p-values of fresh rows: how often a clean row would score at least as high."""
        scores = self.outlier_score(X, y, new=True)
        return thresholds.conformal_p_values(scores, self._calibration_scores())

    def discoveries(self, X: Any, y: Any = None, *, fdr: float = 0.05) -> Bools:
        """Flag fresh rows so that, on average, at most a share `fdr` of the flags are false.

        This is Benjamini and Hochberg's rule on `p_values`. The training rows must be clean.
        """
        check_parameter("fdr", fdr, SHARE)
        return thresholds.benjamini_hochberg(self.p_values(X, y), fdr)

    def _calibration_scores(self) -> Floats:
        """Sorted scores of training rows that did not help to fit the model that scored them."""
        if not hasattr(self, "_calibration"):
            rows, scores = self._training_rows, self.outlier_scores_
            if rows is not None and len(rows.values) > _FEWEST_ROWS:
                scores = self._cross_fitted_scores(rows)
            self._calibration: Floats = np.sort(scores[~np.isnan(scores)])
        return self._calibration

    def _cross_fitted_scores(self, rows: Rows) -> Floats:
        folds = np.random.default_rng(self.random_state).permutation(len(rows.values)) % _FOLDS
        scores: list[Floats] = []
        for fold in np.unique(folds):
            twin = copy.copy(self)
            twin.notes_ = []
            twin._fit(rows.take(folds != fold))
            scores.append(twin._score(rows.take(folds == fold), new=True).scores)
            if sum(map(len, scores)) >= _ENOUGH_CALIBRATION_SCORES:
                break
        return np.concatenate(scores)

    # Explaining

    @property
    def name_column_(self) -> str | None:
        """The identifier column by which people know a row, if there is one."""
        return self._encoder.name_column

    def describe_columns(self) -> list[str]:
        """Sentences on which columns are scored and how, and which are left out and why."""
        self._check_fitted()
        return self._encoder.describe()

    def explain(
        self, X: Any, y: Any = None, *, new: bool = False, most_cells: int | None = None
    ) -> list[Explanation]:
        """For each row: a reason, each column's share and expected value, and the similar rows.

        `most_cells` keeps only so many of each row's leading cells, to save time on wide tables.
        """
        tell = partial(Explainer.explanation, most_cells=most_cells)
        return self._narrate(tell, as_table(X), y, new)

    def reasons(self, X: Any, y: Any = None, *, new: bool = False) -> list[str]:
        """For each row, a sentence on what is odd about it."""
        return self._narrate(Explainer.reason, as_table(X), y, new)

    def _narrate(
        self, tell: Callable[[Explainer, int], R], table: Table, y: Any, new: bool
    ) -> list[R]:
        encoded, rows = self._prepare(table, y)

        def narrate_block(start: int, stop: int) -> list[R]:
            block = np.arange(start, stop)
            scored = rows.take(np.arange(*np.searchsorted(rows.positions, [start, stop])))
            evidence = (self._evidence if len(scored.values) else self._no_evidence)(scored, new)
            if self.sample_positions_ is not None:
                places = np.append(self.sample_positions_, -1)[evidence.similar_rows]
                evidence = evidence._replace(similar_rows=places)
            part = Encoded._make(None if array is None else array[block] for array in encoded)
            is_scored = np.isin(block, scored.positions)
            narrator = Explainer(self.columns_, table.take(block), part, is_scored, evidence)
            return [tell(narrator, row) for row in range(len(block))]

        block = 1 + _CELLS_EXPLAINED_AT_ONCE // (N_SIMILAR * len(self.columns_))
        blocks = map_blocks(narrate_block, len(table), block, n_jobs=1, description="Explaining")
        return [told for block in blocks for told in block]

    def _no_evidence(self, rows: Rows, new: bool) -> Evidence:
        return Evidence(rows.values, rows.values, np.empty((0, 1), np.int64), rows.values[:, None])


def label_column_in(table: Table, labels: Any) -> str | None:
    """The column that the labels were taken from, as in `frame["y"]`. It would give them away."""
    name = getattr(labels, "name", None)
    is_same = name in table.names and np.array_equal(
        read_labels(table.column(str(name))), read_labels(labels)
    )
    return name if is_same else None


def _detached(rows: Rows, table: Table) -> Rows:
    """Rows that stay as they are if the user later changes their array."""
    is_shared = table.is_array and np.may_share_memory(rows.values, table.cells)
    return rows._replace(values=rows.values.copy()) if is_shared else rows


def _check_enough_rows(count: int) -> None:
    if count < _FEWEST_ROWS:
        raise InputError(
            f"The table has {count} sample(s) with values; at least {_FEWEST_ROWS} rows are needed."
        )


def _missing_cells(values: Floats) -> tuple[Bools | None, Ints]:
    """Which cells are missing (None if none is), and the rows that have at least one value."""
    missing = np.isnan(values)
    if not missing.any():
        return None, np.arange(len(values))
    return missing, np.flatnonzero(~missing.all(axis=1))


def _spread_out(results: NDArray[Any], positions: Ints, n_rows: int) -> NDArray[Any]:
    """Results for the scored rows, placed among all rows."""
    if len(results) == n_rows:
        return results
    blank = np.nan if results.dtype.kind == "f" else -1
    everyone = np.full((n_rows, *results.shape[1:]), blank, dtype=results.dtype)
    everyone[positions] = results
    return everyone
