from collections import Counter

import numpy as np

import oddrows
from oddrows.report.labels import label_table, seems_of_another_class


def scan_with_flips(rng, n_classes):
    truth = np.arange(30 * n_classes) % n_classes
    rows = 20.0 * np.eye(n_classes)[truth] + rng.normal(size=(len(truth), n_classes))
    labels = [f"class {code}" for code in truth]
    labels[0], labels[1] = "class 1", None
    return oddrows.scan(rows, label=labels), labels


def test_the_grid_counts_every_pair_of_given_and_suggested_class(rng):
    scan, labels = scan_with_flips(rng, 3)
    pairs = [pair for line in label_table(scan).grid for pair in line]
    given = [label or "(no label)" for label in labels]
    counted = Counter(zip(given, scan.detector.suggested_labels_, strict=True))
    assert {(p.given, p.suggested): p.n_rows for p in pairs if p.n_rows} == counted
    assert ("class 1", "class 0", 1, True) in pairs


def test_many_classes_give_a_list_of_changes(rng):
    table = label_table(scan_with_flips(rng, 15)[0])
    assert not table.grid
    assert ("class 1", "class 0", 1, True) in table.changes
    assert all(pair.differs for pair in table.changes)


def test_another_spelling_of_the_right_class_is_not_doubted(rng):
    rows = rng.normal(size=(60, 2)) + np.repeat([[0], [20]], 30, axis=0)
    labels = ["2", "1.0", " 1", *["1"] * 27, *["2"] * 30]
    doubted = seems_of_another_class(oddrows.scan(rows, label=labels), np.arange(60))
    assert np.flatnonzero(doubted).tolist() == [0]


def test_there_is_no_table_without_labels(davis):
    assert label_table(oddrows.scan(davis)) is None
