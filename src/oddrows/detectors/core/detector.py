"""The base class, which takes rows through the steps that every detector shares."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np

from oddrows.arrays import Bools, Floats, Ints
from oddrows.checks.check import Check
from oddrows.checks.invalid import InvalidCells
from oddrows.checks.later_dates import LaterDates
from oddrows.checks.named_cells import NamedCells
from oddrows.checks.rules.rule import Rule
from oddrows.detectors.core import thresholds
from oddrows.detectors.core.assessment import Assessment, Scored
from oddrows.detectors.core.bias import InSampleBias
from oddrows.detectors.core.calibration_mixin import CalibrationMixin
from oddrows.detectors.core.explanation_mixin import ExplanationMixin
from oddrows.detectors.core.parameters import (
    COLUMNS,
    SHARE,
    Accepted,
    check_parameter,
    number,
    sequence,
    whole,
)
from oddrows.detectors.core.pictures import Pictures
from oddrows.detectors.core.preprocessor import Preprocessor
from oddrows.errors import InputError
from oddrows.methods.background.sample import BackgroundSample
from oddrows.methods.subsets import present
from oddrows.monitoring.history import History
from oddrows.preprocess.columns import Kind
from oddrows.preprocess.encoded import Encoded
from oddrows.preprocess.encoder import Encoder
from oddrows.preprocess.labels import learn_classes
from oddrows.preprocess.rows import Rows
from oddrows.preprocess.training_set import Population, TrainingSet
from oddrows.schema import Range, Saved, Shape
from oddrows.table.adapters import as_table
from oddrows.table.table import Table

_FEWEST_ROWS = 2


@dataclass(eq=False, repr=False, kw_only=True)
class Detector(CalibrationMixin, ExplanationMixin):
    """The base class of every detector. A subclass supplies `_fit` and `_score`.

    Parameters
    ----------
    contamination
        The share of training rows to flag, or "auto" for a threshold that is quiet on clean data.
    threshold
        A fixed threshold on the score, in place of `contamination`.
    columns, ignore
        Names or positions of the columns to score, or to leave out, in place of the automatic
        choice.
    rules
        Conditions in SQL that each row must meet, such as "dropoff > pickup".
    n_jobs
        Threads to use. None is every core that the process may use.
    random_state
        The seed for every draw.

    Attributes
    ----------
    outlier_scores_, is_outlier_ : arrays of shape (n_rows,)
        The training rows' scores and flags. Higher is more outlying; NaN for a row with no values.
    threshold_
        A row is flagged when its score is above it.
    columns_, left_out_
        The scored columns; and each other column's name, with the reason.
    label_column_
        The name of the label column, if the labels were one.
    sample_positions_
        If a cluster fitted it on a sample, where those rows stand in the whole table; else None.
    notes_
        Sentences on anything that the user should know about the fit.

    Examples
    --------
    >>> class Largest(Detector):
    ...     def _fit(self, rows):
    ...         return self._score(rows, new=False)
    ...     def _score(self, rows, new):
    ...         return Scored(rows.values.max(axis=1))
    >>> Largest(threshold=5).fit_predict([[1, 2], [2, 1], [1, 9]])
    array([ 1,  1, -1])
    """

    contamination: float | Literal["auto"] = "auto"
    threshold: float | None = None
    columns: Sequence[str | int] | None = None
    ignore: Sequence[str | int] | None = None
    rules: Sequence[str] | None = None
    n_jobs: int | None = None
    random_state: int | None = 0

    _accepted: ClassVar[Accepted] = {
        "contamination": ("auto", SHARE),
        "threshold": (None, number()),
        "columns": (None, COLUMNS),
        "ignore": (None, COLUMNS),
        "rules": (None, sequence("a list of rules")),
        "n_jobs": (None, whole()),
        "random_state": (None, whole(0)),
    }

    # The hooks, which docs/custom-detectors.md describes. Two more are in `ExplanationMixin`.

    #: The kinds of column that the method can use.
    kinds: ClassVar[tuple[Kind, ...]] = tuple(Kind)
    #: Whether the method judges a row against its class.
    uses_labels: ClassVar[bool] = False
    checks: ClassVar[tuple[type[Check], ...]] = (InvalidCells,)
    pictures: ClassVar[Pictures] = Pictures()
    #: Whether a training row's own presence lowers its score, so that p-values need cross-fitting.
    _in_sample: ClassVar[bool] = False
    saved: ClassVar[Saved] = {
        "assessment_": Assessment,
        "_preprocessor": Preprocessor,
        "checks_": tuple[Check, ...],
        "table_history_": History | None,
        "threshold_": float,
        "calibration_": Annotated[Floats, Shape("calibration rows")],
        "_bias": InSampleBias | None,
        "label_column_": str | None,
        "sample_positions_": Annotated[Ints, Shape("table rows"), Range(0)] | None,
        "notes_": list[str],
    }

    @abstractmethod
    def _fit(self, rows: Rows) -> Scored:
        """Learn from the rows and score them. Rebind attributes, never alter them in place."""

    @abstractmethod
    def _score(self, rows: Rows, new: bool) -> Scored:
        """Score rows. Unless they are `new`, one equal to a training row gets that row's score."""

    def _automatic_threshold(self, scores: Floats) -> float:
        """The threshold for `contamination="auto"`, from the training scores."""
        return thresholds.tail_threshold(scores)

    def _corrects_bias(self) -> bool:
        """Whether a stated share is checked on held-out rows, and the training scores corrected."""
        return self._in_sample

    def _output_columns(self, assessment: Assessment) -> Mapping[str, Any]:
        """Columns of the method's own for the output, as arrays or Polars series."""
        return {}

    def _restored(self) -> None:
        """Check, and rebuild what follows from, the attributes that a model file gave back."""

    def _fit_encoder(self, table: Table) -> tuple[Encoder, Encoded]:
        return Encoder.fit(table, self.kinds, self.columns, self.ignore)

    def _fit_checks(self, cells: NamedCells) -> tuple[Check, ...]:
        rules = (Rule.of(rule, cells) for rule in dict.fromkeys(self.rules or ()))
        fitted = [*(check.fit(cells) for check in self.checks), LaterDates.fit(cells)]
        return (*rules, *filter(None, fitted))

    def _fit_sample(self, rows: Rows, population: Population) -> Scored:
        """`_fit`, for rows that were drawn from a table in partitions."""
        scored = self._fit(rows)
        if population.positions is not None:
            by_class = "" if self.label_column_ is None else ", drawn class by class"
            self.notes_.append(
                f"Fitted on a seeded sample of {len(population.positions):,} of the "
                f"{population.n_rows:,} rows{by_class}; --sample-rows sets its size."
            )
        return scored

    # The steps

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what is ordinary, and give the detector.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_columns)
        y : labels of shape (n_rows,), which only the class-wise methods read
        """
        self._check_parameters()
        if self.threshold is not None and self.contamination != "auto":
            raise InputError("Give contamination or threshold, not both.")
        self._forget_fit()
        table, labels, label_column, population = self._training_set(X, y)
        _check_enough_rows(len(table))
        self.label_column_: str | None = label_column
        self.sample_positions_ = population.positions if population else None
        self.notes_: list[str] = []

        encoder, encoded = self._fit_encoder(table)
        has_classes = self.uses_labels and labels is not None
        classes, codes = learn_classes(labels) if has_classes else (np.empty(0), None)
        categorical = np.array([column.is_categorical for column in encoder.columns])
        background = BackgroundSample.draw(encoded.values, categorical, self.random_state)
        _check_enough_rows(len(background.values))
        self._preprocessor = Preprocessor(encoder, background, tuple(classes.tolist()) or None)
        cells = NamedCells(table, encoder, encoded)
        self.checks_ = self._fit_checks(cells)
        self.table_history_: History | None = History.fit(table, encoder, encoded)

        _, log_odds, rows = self._examine(cells, codes)
        scored = self._fit_sample(rows, population) if population else self._fit(rows)
        self._training_rows = _detached(rows, table) if self._in_sample else None
        is_corrected = self.sample_positions_ is None and self._corrects_bias()
        self._bias = self._in_sample_bias(rows, scored.scores) if is_corrected else None
        scored = self._unbiased(scored, rows)
        self.assessment_ = Assessment.of(scored, rows.positions, len(table), log_odds, math.inf)
        return self._flag_above(self._choose_threshold(scored.scores))

    def assess(self, X: Any, y: Any = None, *, new: bool = False) -> Assessment:
        """Scores and flags together, in one pass.

        Parameters
        ----------
        X, y
            As for `fit`. Columns are matched by name where both tables have names.
        new
            A row equal to a training row gets that row's score, for which it was left out of its
            own neighbourhood. True says that the rows are fresh, and leaves nothing out.

        Returns
        -------
        Assessment
            `scores`, `is_outlier` and `has_stray_cell`, each of shape (n_rows,), and `details`.
        """
        cells = self._named_cells(X)
        _, log_odds, rows = self._examine(cells, self._preprocessor.class_codes(y))
        return self._assess(rows, len(cells.table), log_odds, new)

    def score_encoded(self, values: Floats) -> Floats:
        """Scores of fresh rows that are given as `encode` gives them, such as a plot's grid."""
        values = np.ascontiguousarray(values, np.float64)
        rows = self._preprocessor.rows(values, None, None, self.n_jobs)
        return self._assess(rows, len(values), None, new=True).scores

    def move_cut(self, threshold: float) -> Self:
        """Flag rows above another score from now on, without fitting again."""
        self._check_fitted()
        check_parameter("threshold", threshold, number())
        return self._flag_above(threshold)

    @cached_property
    def _is_ordinary(self) -> Bools:
        """The training rows that reasons may quote. No choice of threshold changes them."""
        scores, _, is_faulty, _ = self.assessment_
        limit = self._copy()._automatic_threshold(present(scores))
        return (scores <= limit) & ~is_faulty

    def restore(self, attributes: Mapping[str, Any]) -> Self:
        """Take back, already checked, the values of `saved_state`."""
        self._check_parameters()
        vars(self).update(attributes)
        self._flag_above(self.threshold_)._restored()
        return self

    def _training_set(self, X: Any, y: Any) -> TrainingSet:
        if isinstance(X, TrainingSet):
            return X
        if self.uses_labels and hasattr(y, "name"):
            return TrainingSet.split(as_table(X), y)
        return TrainingSet(as_table(X), y)

    def _choose_threshold(self, scores: Floats) -> float:
        if self.threshold is not None:
            return self.threshold
        if self.contamination == "auto":
            return self._automatic_threshold(scores)
        return thresholds.threshold_for_share(scores, self.contamination)

    def _flag_above(self, threshold: float) -> Self:
        self.threshold_ = float(threshold)
        self.assessment_ = self.assessment_.at(threshold)
        return self

    def _assess(self, rows: Rows, n_rows: int, log_odds: Floats | None, new: bool) -> Assessment:
        scored = self._score(rows, new) if len(rows.values) else self._no_scores(rows)
        scored = scored if new else self._unbiased(scored, rows)
        return Assessment.of(scored, rows.positions, n_rows, log_odds, self.threshold_)

    def _no_scores(self, rows: Rows) -> Scored:
        """For a batch with no row to score. One known row shows which details the method gives."""
        labels = None if rows.labels is None else np.zeros(1, np.int64)
        known = self._preprocessor.rows(self.background_.values[:1], labels, None, self.n_jobs)
        scores, details = self._score(known, new=True)
        return Scored(scores[:0], {name: values[:0] for name, values in details.items()})

    def _copy(self) -> Self:
        """A shallow copy, whose notes the user does not see."""
        other = copy.copy(self)
        other.notes_ = []
        return other

    def _refit(self, training: Rows, held_out: Rows) -> tuple[Floats, Floats]:
        other = self._copy()
        return other._fit(training).scores, other._score(held_out, new=True).scores


def _detached(rows: Rows, table: Table) -> Rows:
    """Rows that stay as they are if the user later changes their array."""
    is_users = table.is_array and not table.is_snapshot
    is_shared = is_users and np.may_share_memory(rows.values, table.cells)
    return rows._replace(values=rows.values.copy()) if is_shared else rows


def _check_enough_rows(count: int) -> None:
    if count < _FEWEST_ROWS:
        raise InputError(
            f"The table has {count} sample(s) with values; at least {_FEWEST_ROWS} rows are needed."
        )
