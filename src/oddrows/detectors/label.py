"""The default with a label: wrong labels and damaged cells, from one forest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from oddrows.arrays import Bools, Floats, Ints
from oddrows.conventions.output_names import CELL_SCORE, LABEL_SCORE, SUGGESTED_LABEL
from oddrows.detectors.core.assessment import Assessment
from oddrows.detectors.forest.label_refitting import RefittingLabelScorer
from oddrows.detectors.forest.label_scoring import (
    CELL_THRESHOLD,
    ODDS_POWER,
    RowScores,
    corrected_labels,
)
from oddrows.explain.cells import cell_findings
from oddrows.explain.evidence import Evidence, relative_odds
from oddrows.explain.findings import PROBABLE, Finding
from oddrows.explain.sentences import SimilarRowSentences
from oddrows.methods.ordered import typical_values
from oddrows.parsing.words import cell_text
from oddrows.preprocess.columns import Column, Kind
from oddrows.preprocess.rows import Rows


@dataclass(eq=False, repr=False)
class LabelDetector(RefittingLabelScorer):
    """Wrong labels, each with a suggested one, and damaged cells.

    A forest of extra trees gives each row its neighbours. The label score is the probability that
    the label is wrong, given those, the classes' densities and the estimated share of wrong labels.
    Cells are judged as by `CellDetector`, with the class and the neighbours as further evidence.
    The row's score is the larger of `(label odds / their threshold)^(1/4)` and
    `(worst cell's odds)^(1/4)`, so the automatic threshold is 1 for both faults.

    Where classes overlap, a wrong label cannot be told from an unlikely one, and few or none are
    flagged. A whole cluster of rows with one wrong label passes for a part of that class.

    Parameters
    ----------
    forest
        None for 64 to 400 extra trees with at least 3 rows in a leaf; or an unfitted or fitted
        forest.

    Attributes
    ----------
    label_scores_
        For each training row, the probability that its label is wrong.
    suggested_labels_
        Each row's own class, or the likeliest if its label is flagged or absent.
    is_mislabelled_
        The flagged rows whose label alone would have them flagged.
    cell_scores_
        N x M, over `columns_`: 5 times the odds^(1/4); 0 if missing, NaN for an unscored row.
    label_cut_, cell_cut_
        The label score and the cell score above which the automatic threshold flags a row.
    label_noise_
        The estimated share of wrong labels.
    classes_, forest_, leaves_
        As in `ForestDetector`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[20] = 2
    >>> detector = LabelDetector().fit(X, y)
    >>> int(detector.outlier_scores_.argmax()), int(detector.suggested_labels_[20])
    (20, 0)
    """

    @property
    def label_scores_(self) -> Floats:
        self._check_fitted()
        return self.assessment_.details[LABEL_SCORE]

    @property
    def suggested_labels_(self) -> NDArray[Any]:
        self._check_fitted()
        codes, classes = self._suggested_classes(self.assessment_), getattr(self, "classes_", [])
        names = np.asarray(classes) if codes.min() >= 0 else np.array([*classes, None], object)
        return names[codes]

    @property
    def is_mislabelled_(self) -> Bools:
        self._check_fitted()
        return self._is_mislabelled(self.assessment_)

    @property
    def label_cut_(self) -> float:
        self._check_fitted()
        return float(expit(self._log_odds_threshold))

    @property
    def label_noise_(self) -> float:
        self._check_fitted()
        return self._label_model.wrong_share if self._label_model else 0.0

    @property
    def cell_cut_(self) -> float:
        self._check_fitted()
        return CELL_THRESHOLD

    @cached_property
    def cell_scores_(self) -> Floats:
        self._check_fitted()
        log_odds = self._row_scores(self._rows, new=False).cell_log_odds
        return self._for_training_table(CELL_THRESHOLD * np.exp(ODDS_POWER * log_odds))

    def _automatic_threshold(self, scores: Floats) -> float:
        return 1.0

    @property
    def _columns_and_class(self) -> tuple[Column, ...]:
        classes, counts = self._preprocessor.classes or ("",), self._neighbourhoods.counts
        order = np.argsort(self._class_ranks).tolist()
        names, sizes = tuple(cell_text(classes[c]) for c in order), tuple(counts[order].tolist())
        label = Column(self.label_column_ or "the class", Kind.CATEGORY, names, sizes)
        return (*self.columns_, label)

    def _faults(self, rows: Rows, new: bool) -> list[Finding]:
        judged, labels = self._row_scores(rows, new), self._labels_of(rows)
        closest = self._closest_ordinary(judged.neighbours)
        wrong = np.flatnonzero(judged.log_odds > self._log_odds_threshold).tolist()
        findings = [self._wrong_label(i, labels[i], judged, closest[i]) for i in wrong]
        return self._errors(rows, judged, closest, wrong) + findings

    def _errors(
        self, rows: Rows, judged: RowScores, closest: Ints, wrong: list[int]
    ) -> list[Finding]:
        """The cell model's findings, with probabilities that allow for the closest rows.

        If those rows point to another cell of a faulty row, it is blamed too. A row that only they
        find odd has no fault, and is reported as rare.
        """
        assert self._cells
        classes = corrected_labels(self._labels_of(rows), judged.log_odds, judged.likeliest)
        values, places = self._with_class(rows, classes), self.encoder_.places
        faults = self._cells.faults(values, self._cleared(rows))
        by_model = cell_findings(faults, values, self._columns_and_class)
        by_cell = {(found.row, places[str(found.column)]): found for found in by_model}
        probabilities, worst = expit(judged.cell_log_odds), judged.cell_log_odds.argmax(axis=1)
        evidence = self._evidence_from(judged, closest)
        sentences = SimilarRowSentences(self.columns_, rows.observed, evidence, lambda i, j: "")
        for i in sorted({*wrong, *(found.row for found in by_model)}):
            j, column = worst[i], self.columns_[worst[i]]
            is_blamed = probabilities[i, j] > PROBABLE and not column.is_categorical
            if is_blamed and (i, j) not in by_cell:
                cause = f"{column.name} is unlike that of similar rows"
                finding = Finding(i, "error", column.name, cause=cause)
                by_cell[i, j] = sentences.complete(i, [finding])[0]
        return [f._replace(probability=float(probabilities[cell])) for cell, f in by_cell.items()]

    def _evidence(self, rows: Rows, new: bool) -> Evidence:
        """A label under the threshold is still the reason, if it is what raises the score."""
        judged, labels = self._row_scores(rows, new), self._labels_of(rows)
        closest = self._closest_ordinary(judged.neighbours)
        excess = judged.log_odds - self._log_odds_threshold
        leads = (judged.likeliest != labels) & (excess > judged.cell_log_odds.max(axis=1))
        findings = []
        for i in np.flatnonzero(leads).tolist():
            finding = self._wrong_label(i, labels[i], judged, closest[i])
            findings.append(finding._replace(kind="rare", suggested=None))
        return self._evidence_from(judged, closest)._replace(findings=findings)

    def _evidence_from(self, judged: RowScores, closest: Ints) -> Evidence:
        known, shares = self._rows.take(closest), relative_odds(judged.cell_log_odds)
        similar = np.where(closest[:, :, None] >= 0, known.observed, np.nan)
        typical = typical_values(similar, self.background_.categorical)
        positions = np.where(closest >= 0, known.positions, -1)
        return Evidence(shares, typical, positions, similar).with_expected(judged.expected)

    def _wrong_label(self, i: int, label: int, judged: RowScores, closest: Ints) -> Finding:
        finding = self._label_finding(i, label, judged.likeliest[i], closest)
        return finding._replace(probability=float(expit(judged.log_odds[i])))

    def _is_mislabelled(self, assessment: Assessment) -> Bools:
        shift = np.log(max(self.threshold_, 1e-30)) / ODDS_POWER
        is_high = assessment.details[LABEL_SCORE] > expit(self._log_odds_threshold + shift)
        return assessment.is_outlier & is_high

    def _suggested_classes(self, assessment: Assessment) -> Ints:
        """Each row's own class, unless its label is flagged or it has none."""
        given, likeliest = (assessment.details[k] for k in ("given_class", "suggested_class"))
        return np.where(self._is_mislabelled(assessment) | (given < 0), likeliest, given)

    def _output_columns(self, assessment: Assessment) -> dict[str, Any]:
        import polars as pl

        if not hasattr(self, "classes_"):
            return {}
        names = pl.Series([*self.classes_.tolist(), None])
        scores = {name: assessment.details[name] for name in (LABEL_SCORE, CELL_SCORE)}
        return {SUGGESTED_LABEL: names.gather(self._suggested_classes(assessment))} | scores
