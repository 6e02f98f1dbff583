"""True and false as people write them."""

from collections.abc import Collection

TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "wahr", "ja", "vrai", "oui", "verdadero"], True),
    **dict.fromkeys(["false", "f", "no", "n", "falsch", "nein", "faux", "non", "falso"], False),
}
TRUTH_OR_BIT = TRUTH | {"1": True, "0": False}


def are_booleans(words: Collection[str]) -> bool:
    """Single letters are booleans only as Y and N, or T and F: N and F could be anything."""
    known = {word.lower() for word in words}
    is_clear = known in ({"t", "f"}, {"y", "n"}) or any(len(word) > 1 for word in known)
    return is_clear and known <= TRUTH.keys()
