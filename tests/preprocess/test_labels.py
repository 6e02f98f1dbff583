import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from oddrows.errors import InputError
from oddrows.preprocess.labels import (
    NO_LABEL,
    UNSEEN_LABEL,
    learn_classes,
    match_classes,
    read_labels,
)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (np.array([10, 2, np.nan]), [2, 10]),
        ([10, 2, None], [2, 10]),
        (["10", "2", "NA"], ["2", "10"]),
        (["b ", "NA", " "], ["NA", "b"]),
        ([True, False, None], [False, True]),
        (["b", 1, np.nan], ["1", "b"]),
        (pd.Series(["b", "a", None], dtype="category"), ["a", "b"]),
        (pd.Series([True, False, None], dtype="boolean"), [False, True]),
        (pd.DataFrame({"y": pd.array(["b", "a", None], dtype="string")}), ["a", "b"]),
        (pl.Series(["b", "a", None], dtype=pl.Categorical), ["a", "b"]),
        (np.array(["2024-02-01", "2024-01-01", "NaT"], "M8[ns]"), ["2024-01-01", "2024-02-01"]),
        (np.ma.masked_equal([10, 2, -1], -1), [2, 10]),
    ],
)
def test_labels_of_any_type_give_sorted_plain_classes(labels, classes):
    found, codes = learn_classes(labels)
    assert json.loads(json.dumps(found.tolist())) == classes
    assert codes.tolist() == [1, 0, NO_LABEL]
    assert match_classes(labels, found).tolist() == codes.tolist()
    assert match_classes(read_labels(labels), found).tolist() == codes.tolist()


@pytest.mark.parametrize("training", [[0, 1], [0.0, 1.0], ["0", "1"], [False, True]])
def test_one_is_the_same_class_in_any_type(training):
    classes, _ = learn_classes(training)
    labels = [1, "1", "1.0", " 1", "TRUE", 7, "NA", None]
    assert match_classes(labels, classes).tolist() == [1] * 5 + [UNSEEN_LABEL, NO_LABEL, NO_LABEL]


def test_labels_that_are_no_classes_are_refused(rng, davis):
    measured = rng.normal(size=200)
    for labels in (measured, measured.astype(str), davis[:, 0], rng.normal(size=200_000)):
        with pytest.raises(InputError, match="look continuous"):
            learn_classes(labels)
    with pytest.raises(InputError, match="identifiers"):
        learn_classes([f"row {i}" for i in range(50)])
    with pytest.raises(InputError, match="No row has a label"):
        learn_classes([None, ""])


def test_many_small_classes_and_a_few_fractions_are_classes(rng):
    assert len(learn_classes(rng.integers(200, size=500))[0]) > 150
    assert len(learn_classes(rng.integers(10, size=500) / 2)[0]) == 10


def test_labels_that_differ_only_in_case_are_one_class_but_symbols_keep_theirs():
    labels = ["Red", "red", "RED", "red", "Aa", "AA"]
    classes, codes = learn_classes(labels)
    assert classes.tolist() == ["AA", "Aa", "red"]
    assert codes.tolist() == match_classes(labels, classes).tolist() == [2, 2, 2, 2, 1, 0]
