"""Each cell's odds of being wrong, taken by itself: as if the rest of its row were right."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from oddrows.arrays import Bools, Floats, Floats32, Ints
from oddrows.kernels.cells.trees import Bytes
from oddrows.methods.cells.classifiers import Classifiers
from oddrows.methods.cells.odds.error_model import NO_EVIDENCE, ErrorModel
from oddrows.methods.cells.prediction.features import Features
from oddrows.methods.cells.prediction.regression import Prediction, Regression
from oddrows.methods.cells.prediction.trees import SplitImportance
from oddrows.methods.cells.relations.relation import Relation
from oddrows.methods.subsets import true_cells
from oddrows.schema import Lengths, Range, require

# The share of errors that are made before a total is calculated, and so keep its equation.
_EARLY_SHARE = 0.3
# The most log odds for a 0 that may mean "none".
_NONE_LOG_ODDS = -2.0
# Fitted by logistic regression to errors that were planted in real tables.
_CALIBRATION_SLOPE = 0.6


def shrunk_log_odds(log_odds: Floats) -> Floats:
    """No model of a real table is quite right, so its log odds are shrunk."""
    return _CALIBRATION_SLOPE * log_odds


class CellOdds(NamedTuple):
    """What the models make of n rows, which run along the last axis."""

    values: Floats
    folds: Bytes
    #: M x n.
    log_odds: Floats
    #: Numeric models x n.
    centres: Floats
    spreads: Floats
    #: Classes x n, as from `Classifiers.judge`.
    lifts: Floats32
    #: Relations x n.
    broken: Bools

    @property
    def prediction(self) -> Prediction:
        return Prediction(self.centres, self.spreads)

    def put(self, rows: Ints, other: CellOdds) -> None:
        for name in self._fields:
            getattr(self, name)[..., rows] = getattr(other, name)

    def take(self, rows: Ints) -> CellOdds:
        return CellOdds._make(part[..., rows] for part in self)


@dataclass(frozen=True)
class ColumnModels:
    """The models of every judged column, and the relations among them."""

    features: Features
    regression: Annotated[Regression | None, Lengths(models="numbers")]
    errors: Annotated[ErrorModel | None, Lengths(models="numbers")]
    classifiers: Annotated[Classifiers | None, Lengths(models="classifiers")]
    relations: tuple[Relation, ...]
    seed: Annotated[int, Range(0)]

    def validate(self) -> None:
        width, ensembles = len(self.features.edges), []
        require((self.regression is None) == (self.errors is None), "predictions have error models")
        if self.regression is not None:
            ensembles += [self.regression.centre_trees, self.regression.spread_trees]
            require(all((t.n_outputs == 1).all() for t in ensembles), "a number has one output")
            require(self.regression.linear.terms.max() < 2 * width, "every term is a column's")
        if self.classifiers is not None:
            ensembles.append(self.classifiers.trees)
            require(self.classifiers.trees.splits.min(initial=0) >= 0, "classes split on columns")
        for trees in ensembles:
            require(trees.splits[..., 0].max(initial=0) < width, "every split is on a column")

    @cached_property
    def number_of(self) -> Ints:
        """Each column's position among the numeric models, or -1."""
        return self._positions(None if self.regression is None else self.regression.linear.columns)

    @cached_property
    def classifier_of(self) -> Ints:
        return self._positions(None if self.classifiers is None else self.classifiers.columns)

    @cached_property
    def is_judged(self) -> Bools:
        return (self.number_of >= 0) | (self.classifier_of >= 0)

    @cached_property
    def atoms(self) -> Floats:
        """Each column's common value, or NaN."""
        atoms = np.empty(0) if self.classifiers is None else self.classifiers.atoms
        return np.append(atoms, np.nan)[self.classifier_of]

    @cached_property
    def _exempting_equations(self) -> list[tuple[Relation, int]]:
        """Each equation that has exemptions, with the numeric model of its result."""
        pairs = ((each, int(self.number_of[each.result.column])) for each in self.relations)
        return [(each, k) for each, k in pairs if each.is_equation and each.exemptions and k >= 0]

    @cached_property
    def _importances(self) -> list[SplitImportance]:
        """For the regression's trees and then the classifiers', leaving out any that is absent."""
        ensembles = [self.regression.centre_trees] if self.regression else []
        ensembles += [self.classifiers.trees] if self.classifiers else []
        return [trees.importance() for trees in ensembles]

    def _positions(self, columns: Ints | None) -> Ints:
        positions = np.full(len(self.features.edges), -1)
        if columns is not None:
            positions[columns] = np.arange(len(columns))
        return positions

    def odds(self, values: Floats, folds: Bytes | None = None) -> CellOdds:
        """For M x n values, C-ordered and within `LARGEST`."""
        rows = self.features.predictors(values, self.seed, folds)
        log_odds, nothing = np.full(values.shape, NO_EVIDENCE), np.empty((0, values.shape[1]))
        prediction, lifts = Prediction(nothing, nothing), nothing.astype(np.float32)
        incomplete = np.flatnonzero(rows.unknown.any(axis=0))
        unknown = rows.unknown[:, incomplete]
        if self.regression is not None and self.errors is not None:
            columns = self.regression.linear.columns
            prediction = self.regression.predict(rows, self.features, self.errors.clean.scales)
            if len(incomplete):
                errors = self._importances[0].errors(unknown)
                prediction.spreads[:, incomplete] = np.hypot(
                    prediction.spreads[:, incomplete], errors
                )
            self._widen_exempt(values, prediction.spreads, self.errors.clean.marginals.spreads)
            prediction = self.errors.clean.widen(prediction, np.arange(len(columns))[:, None])
            cells = values[columns]
            cells[cells == self.atoms[columns, None]] = np.nan
            log_odds[columns] = self.errors.log_odds(cells, prediction)
        if self.classifiers is not None:
            class_log_odds, lifts = self.classifiers.judge(rows)
            if len(incomplete):
                models, at = true_cells(self._importances[-1].errors(unknown) > 0)
                class_log_odds[models, incomplete[at]] = NO_EVIDENCE
            columns = self.classifiers.columns
            log_odds[columns] = np.maximum(log_odds[columns], class_log_odds)
        broken = np.empty((len(self.relations), values.shape[1]), bool)
        odds = CellOdds(values, rows.folds, log_odds, *prediction, lifts, broken)
        if self.relations:
            self._apply_relations(odds)
        self._cap_joint_zeros(odds)
        return odds

    def _widen_exempt(self, values: Floats, spreads: Floats, column_spreads: Floats) -> None:
        """A result's model has mostly learnt its equation, and so says little of exempt rows."""
        for relation, model in self._exempting_equations:
            rows = relation.is_exempt(values)
            spreads[model, rows] = np.hypot(spreads[model, rows], column_spreads[model])

    def _apply_relations(self, odds: CellOdds) -> None:
        """A result is judged by its equation alone. One that holds lowers its terms' odds."""
        is_confirmed = np.zeros(odds.values.shape, bool)
        for k, relation in enumerate(self.relations):
            kept, odds.broken[k] = relation.status(odds.values)
            if relation.is_equation:
                odds.log_odds[relation.result.column, kept | odds.broken[k]] = NO_EVIDENCE
                is_confirmed[relation.columns] |= kept
        for relation, model in self._exempting_equations:
            if self.errors is not None and not self.errors.is_date[model]:
                is_reduced = relation.is_reduced(odds.values)
                odds.log_odds[relation.result.column, is_reduced] = NO_EVIDENCE
        lowered = odds.log_odds + np.log(_EARLY_SHARE) * is_confirmed
        np.maximum(lowered, NO_EVIDENCE, out=odds.log_odds)

    def _cap_joint_zeros(self, odds: CellOdds) -> None:
        """Rare zeros that come together may mean "none", as with no calls and no minutes.

        That is accepted if one of their columns has other values near 0, as a height has not.
        """
        columns, rows = true_cells(self.features.rare_zeros(odds.values))
        is_judged = (self.number_of[columns] >= 0) & (odds.log_odds[columns, rows] > NO_EVIDENCE)
        columns, rows = columns[is_judged], rows[is_judged]
        if self.errors is None or len(rows) < 2:
            return
        models = self.number_of[columns]
        is_close, reaches_zero = self.errors.clean.may_be_zero(
            models, odds.prediction.take((models, rows))
        )
        n_close, n_reaching = (np.bincount(rows, is_close & each) for each in (True, reaches_zero))
        is_capped = is_close & (n_close[rows] > 1) & (n_reaching[rows] > 0)
        np.minimum.at(odds.log_odds, (columns[is_capped], rows[is_capped]), _NONE_LOG_ODDS)

    def row_log_odds(self, odds: CellOdds) -> Floats:
        """The log odds that each row holds a wrong cell, whichever it is."""
        log_odds = odds.log_odds.max(axis=0)
        for k in np.flatnonzero(odds.broken.any(axis=1)):
            rows = odds.broken[k]
            log_odds[rows] = np.logaddexp(log_odds[rows], self.relations[k].log_odds)
        return log_odds

    def expected(self, odds: CellOdds) -> Floats:
        """M x n: the value that the rest of its row suggests for each cell; NaN if not judged."""
        expected = np.full(odds.values.shape, np.nan)
        if self.regression is not None and self.errors is not None:
            models = np.arange(len(odds.centres))[:, None]
            numbers = self.errors.clean.unscaled(odds.centres, models)
            expected[self.regression.linear.columns] = self.errors.clean.limits.clip_near(
                numbers, models
            )
        if self.classifiers is not None:
            columns, atoms = self.classifiers.columns, self.classifiers.atoms[:, None]
            classes = self.classifiers.likeliest(odds.lifts)
            numbers = np.where(
                (classes == 0) | np.isnan(expected[columns]), atoms, expected[columns]
            )
            expected[columns] = np.where(np.isnan(atoms), classes, numbers)
        for relation in self.relations:
            if relation.is_equation:
                total = relation.evaluate(odds.values)[0]
                np.copyto(expected[relation.result.column], total, where=total == total)
        return expected
