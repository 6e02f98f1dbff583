"""A scan's answer, in one sentence."""

from collections import Counter

from oddrows.conventions.output_names import FindingKind
from oddrows.text import percent

_KIND_PHRASES: dict[FindingKind, tuple[str, str]] = {
    "error": ("has a probable error", "have a probable error"),
    "label": ("has a doubtful label", "have a doubtful label"),
    "rare": ("is only rare", "are only rare"),
}


def headline(
    method: str, n_rows: int, n_flagged: int, n_unscored: int, kinds: Counter[FindingKind] | None
) -> str:
    """`kinds` counts the flagged rows by kind, for a method that tells errors from rare rows.

    >>> headline("k-NN", 200, 3, 0, Counter(error=1, rare=2))
    '3 of 200 rows (1.5%) stand out, by k-NN: 1 has a probable error, 2 are only rare.'
    """
    if not n_flagged:
        outcome = "could be scored" if n_unscored == n_rows else "stands out"
        return f"None of {n_rows:,} rows {outcome}, by {method}."
    verb = "stands" if n_flagged == 1 else "stand"
    share = percent(n_flagged / n_rows)
    answer = f"{n_flagged:,} of {n_rows:,} rows ({share}) {verb} out, by {method}"
    if kinds is None:
        return f"{answer}."
    parts = [
        f"{kinds[kind]:,} {one if kinds[kind] == 1 else many}"
        for kind, (one, many) in _KIND_PHRASES.items()
        if kinds[kind]
    ]
    return f"{answer}: {', '.join(parts)}."
