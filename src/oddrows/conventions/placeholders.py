"""Placeholders: the texts that people write in place of a missing value."""

import re

SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
    | {"#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#unknown!"}
)
#: What stands for a missing cell in any column, in lower case.
MISSING_ANYWHERE = SPREADSHEET_ERRORS | {
    "",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "nat",
    "null",
    "\\n",
    "?",
}
#: These spellings may be names after all: of North America or Namibia, and of sodium.
MAY_BE_NAMES = ("NA", "Na")
_DASHES = {"-", "--", "'-", "\u2013", "\u2014"}
#: Among numbers and dates these do too, though each could be the name of a category.
MISSING_AMONG_NUMBERS = MISSING_ANYWHERE | _DASHES | {"none", "nil", "missing", "-nan", ".", ".."}

#: A word, a limit like <0.5 or 90+, or a date of zeros. Any other cell with digits is invalid.
MAY_BE_PLACEHOLDER = re.compile(r"\D+|[<>≤≥].*|.*\+|[0\W]+")
#: Placeholders so plain that they may fill most of a column, and it still holds values.
PLAIN_PLACEHOLDER = re.compile(
    r"unknown|pending|-?infinity|tb[acd]|n\.?d\.?|not \D+|[<>≤≥].*|0{4}[-0: ]+"
)

# Python's and Polars' regular expressions must both read these.
_DASH = r"\-\u2010-\u2015\u2e3a\u2e3b\u301c\u3030\u30a0\ufe58\ufe63\uff0d"
FILLER = (
    rf"[{_DASH}_.?*#/\\ ]+|(?-i:x{{3,}}|X{{3,}})|\(?(?:blank|empty|null)\)?|undefined"
    r"|#n/?a\.?|n/?a\."
)
#: These may be real answers, so one cell is doubted only if they are very rare or among codes.
NO_ANSWER = r"unknown|missing|tb[acd]|not available|no data|none"
_NO_CODE = r"-9+(\.0)?|-1(\.0)?"
_ANY = re.compile("|".join([PLAIN_PLACEHOLDER.pattern, FILLER, NO_ANSWER, _NO_CODE]))


def is_placeholder(category: str) -> bool:
    """Whether a category is any of these, which is worth telling if it has become common.

    >>> [is_placeholder(name) for name in ("No data", "pending", "(blank)", "NA", "paid")]
    [True, True, True, False, False]
    """
    word = category.lower()
    return category not in MAY_BE_NAMES and bool(
        word in MISSING_AMONG_NUMBERS or _ANY.fullmatch(word)
    )
