"""Labels of any type, as class codes."""

import math
import re
from collections import Counter
from collections.abc import Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oddrows.arrays import Ints
from oddrows.conventions.placeholders import MISSING_AMONG_NUMBERS, SPREADSHEET_ERRORS
from oddrows.errors import CellTypeError, InputError, TooLargeError
from oddrows.parsing.words import category_key, cell_text, tidy, usual_spellings
from oddrows.preprocess.identifiers import are_whole
from oddrows.table.limits import MOST_CLASSES

NO_LABEL = -1
UNSEEN_LABEL = -2

_POINT_ZERO = re.compile(r"(?<=\d)[.,]0$")
_FEW_CLASSES = 20
_FEW_FRACTIONS = 5
_MANY_FRACTIONS = 50


def learn_classes(labels: Any, may_be_unique: bool = False) -> tuple[NDArray[Any], Ints]:
    """The sorted classes, and each row's position among them or `NO_LABEL`.

    Labels that look continuous or like identifiers are refused, unless they `may_be_unique`.
    """
    distinct, rows = _distinct(labels)
    spellings = [_text(label) for label in distinct]
    totals: Counter[str] = Counter()
    for text, count in zip(spellings, np.bincount(rows).tolist(), strict=True):
        totals[text] += count
    texts = list(map(usual_spellings(totals, category_key).__getitem__, spellings))
    names = set(texts) - {""}
    given = dict(zip(spellings, distinct, strict=True))
    numbers = _as_numbers({n: given[n] for n in names if n.lower() not in MISSING_AMONG_NUMBERS})
    are_numbers = bool(numbers) and not any(map(math.isnan, numbers.values()))
    # Among numbers NA is a missing label; among names it is a name.
    ordered = sorted(numbers, key=lambda n: (numbers[n], n)) if are_numbers else sorted(names)
    if not ordered:
        raise InputError("No row has a label. Choose another label column, or none.")
    positions = {name: code for code, name in enumerate(ordered)}
    codes = np.array([positions.get(text, NO_LABEL) for text in texts], dtype=np.int64)[rows]
    if not may_be_unique:
        counts = np.bincount(codes[codes >= 0])
        _check_are_classes(counts, np.array([numbers[n] for n in ordered]) if are_numbers else None)
    return _plain_array([given[name] for name in ordered], ordered), codes


def match_classes(labels: Any, classes: NDArray[Any]) -> Ints:
    """Each row's position among known classes, `NO_LABEL` or `UNSEEN_LABEL`."""
    distinct, rows = _distinct(labels)
    exact = {_text(label): code for code, label in enumerate(classes.tolist())}
    texts = [_text(label) for label in distinct]
    codes = dict(exact)
    if others := set(texts) - set(exact):
        numbers = _as_numbers({_text(label): label for label in [*classes.tolist(), *distinct]})
        loose = {_loose_key(name, numbers[name]): code for name, code in exact.items()}
        for text in others:
            unknown = NO_LABEL if text.lower() in MISSING_AMONG_NUMBERS else UNSEEN_LABEL
            codes[text] = loose.get(_loose_key(text, numbers[text]), unknown)
    return np.array([codes[text] for text in texts], dtype=np.int64)[rows]


def read_labels(labels: Any) -> NDArray[Any]:
    """Labels as an array of objects, with None for each blank one."""
    distinct, rows = _distinct(labels)
    return np.fromiter((label if _text(label) else None for label in distinct), object)[rows]


def check_label_count(labels: Sized, n_rows: int) -> None:
    if len(labels) != n_rows:
        raise InputError(f"There are {n_rows:,} rows but {len(labels):,} labels.")


def _distinct(labels: Any) -> tuple[list[Any], Ints]:
    """The labels that occur, and which of them each row has."""
    if isinstance(labels, str):
        raise InputError(f"y takes one label for each row, such as frame[{labels!r}], not a name.")
    if isinstance(labels, list | tuple):
        values = np.array(labels, dtype=object)
    elif hasattr(labels, "mask") and isinstance(labels, np.ndarray):
        values = np.array(labels.tolist(), dtype=object)
    else:
        values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise InputError(f"y takes one label for each row, but has the shape {values.shape}.")
    if values.dtype.kind in "fiub":
        found = np.unique(values)
        check_class_count(len(found))
        return found.tolist(), np.searchsorted(found, values)
    cells = (values.astype("M8[us]") if values.dtype.kind == "M" else values).tolist()
    try:
        places = {label: place for place, label in enumerate(dict.fromkeys(cells))}
    except TypeError:
        raise CellTypeError("Each label must be a string, a number or a boolean.") from None
    check_class_count(len(places))
    return list(places), np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))


def check_class_count(n_distinct: int) -> None:
    if n_distinct > MOST_CLASSES:
        raise TooLargeError(
            f"The labels have over {MOST_CLASSES:,} different values, so they look continuous or "
            "like identifiers. A label must be a class that rows share. "
            "To judge a numeric column, give it as the target: --target COL."
        )


def _text(label: Any) -> str:
    """The same text for 1, 1.0 and " 1"; blank for a missing label."""
    if type(label).__name__ == "NAType":
        return ""
    text = tidy(label.decode(errors="replace") if isinstance(label, bytes) else cell_text(label))
    is_blank = text in ("nan", "NaN") or text.lower() in SPREADSHEET_ERRORS
    return "" if is_blank else _POINT_ZERO.sub("", text)


def _as_numbers(labels: dict[str, Any]) -> dict[str, float]:
    """The number that each label is, or NaN, by its text."""
    numbers = {t: float(v) if type(v) in (int, float) else math.nan for t, v in labels.items()}
    unread = (text for text, number in numbers.items() if math.isnan(number))
    if texts := [text for text in unread if text.lstrip("+-")[:1].isdigit()]:
        from oddrows.parsing.numbers import numbers_in

        numbers |= zip(texts, numbers_in(texts), strict=True)
    return numbers


def _loose_key(text: str, number: float) -> float | str:
    key = category_key(text)
    return {"true": 1.0, "false": 0.0}.get(key, key) if math.isnan(number) else number


def _plain_array(labels: list[Any], texts: list[str]) -> NDArray[Any]:
    """Numbers or booleans if all the labels are, and otherwise text."""
    kinds = {np.asarray(label).dtype.kind for label in labels}
    if kinds == {"b"} or kinds == {"i"} or (kinds <= {"i", "f"} and np.isfinite(labels).all()):
        return np.array(labels)
    return np.array(texts, dtype=object)


def _check_are_classes(counts: Ints, numbers: NDArray[np.float64] | None) -> None:
    n_classes, n_rows = len(counts), int(counts.sum())
    seen = f"{n_classes:,} different values in {n_rows:,} rows"
    if numbers is not None and _looks_continuous(counts, numbers):
        raise InputError(
            f"The labels look continuous ({seen}), and a label must be a class. "
            "To judge a numeric column, give it as the target: --target COL."
        )
    if n_classes > max(_FEW_CLASSES, 0.9 * n_rows):
        raise InputError(
            f"The labels look like identifiers ({seen}), and a label must be a class that "
            "rows share. Choose another label column, or none."
        )


def _looks_continuous(counts: Ints, numbers: NDArray[np.float64]) -> bool:
    n_classes, n_rows = len(counts), counts.sum()
    if not are_whole(numbers):
        return n_classes > min(_MANY_FRACTIONS, max(_FEW_FRACTIONS, n_rows / 10))
    are_class_numbers = numbers[0] in (0, 1) and numbers[-1] < 1.5 * n_classes
    is_sparse = n_classes > max(_FEW_CLASSES, n_rows / 10) and np.mean(counts == 1) > 0.2
    return bool(is_sparse and not are_class_numbers)
