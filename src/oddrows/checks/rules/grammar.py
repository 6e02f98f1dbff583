"""The part of Polars' SQL that a rule may use.

Polars opens the file in `x IN (SELECT * FROM read_csv(...))` while it parses, so a rule cannot be
inspected afterwards. Its text therefore never reaches Polars. It is split into tokens here, each
of which must be on a short list, and Polars gets a new text made of those, with aliases for the
columns. No token on the list starts a query, calls out, or looks at another row.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from oddrows.errors import InputError
from oddrows.text import printable

LONGEST_RULE = 1_000
FUNCTIONS = (
    *("abs", "round", "floor", "ceil", "sqrt", "exp", "ln", "log10", "pow", "power", "mod"),
    *("least", "greatest", "coalesce", "nullif", "extract", "date_part"),
    *("length", "lower", "upper", "trim", "left", "right", "substr"),
    *("starts_with", "ends_with", "regexp_like"),
)

_OPERATOR_WORDS = {"and", "or", "not", "is", "in", "between", "like", "ilike", "distinct"}
_CASE_WORDS = {"when", "then", "else"}
_CONSTANTS = {"null", "true", "false"}
_TYPED_LITERALS = {"date", "timestamp", "interval"}
_DATE_PARTS = {"year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "hour", "minute"}
_DEEPEST = 12
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!\w))
      | (?P<string>'(?:[^']|'')*')
      | (?P<quoted>"(?:[^"]|"")+"|`[^`]+`)
      | (?P<word>\w[\w.]*)
      | (?P<symbol><=|>=|<>|!=|==|!~|\|\||[-+*/%<>=~(),])
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
_ISO_DAY, _ISO_MOMENT = re.compile(r"'\d{4}-\d\d-\d\d'"), re.compile(r"'\d{4}-\d\d-\d\d[ T][\d:]+'")


class Parsed(NamedTuple):
    #: Safe for `polars.sql_expr`. It names the columns c0, c1 and so on.
    sql: str
    #: Their real names, in order of first mention.
    columns: tuple[str, ...]


def parse(rule: str, find_column: Callable[[str], str], reads_dates: bool = False) -> Parsed:
    """Or raise `InputError`. `reads_dates` takes text like '2024-01-31' for a date.

    >>> parse('Dropoff > "pick up" or abs(fare) < 1', str.lower)
    Parsed(sql='"c0" > "c1" OR ABS ( "c2" ) < 1', columns=('dropoff', 'pick up', 'fare'))
    """
    if not isinstance(rule, str):
        raise InputError(f'A rule is text, such as "price > 0", not {printable(rule, 60)}.')
    if len(rule) > LONGEST_RULE:
        raise InputError(f"A rule may have up to {LONGEST_RULE:,} characters. Split it in two.")
    tokens = [(str(m.lastgroup), m[str(m.lastgroup)]) for m in _TOKEN.finditer(rule)]
    columns: dict[str, str] = {}
    sql: list[str] = []
    depth = open_cases = 0
    follows_value = False
    for (kind, text), (next_kind, following) in zip(tokens, [*tokens[1:], ("", "")], strict=False):
        word, last = text.lower() if kind == "word" else "", sql[-1] if sql else ""
        starts_value = ends_value = False
        if kind == "symbol":
            depth += (text == "(") - (text == ")")
            ends_value = text == ")"
        elif word in _OPERATOR_WORDS or (open_cases and word in _CASE_WORDS):
            text = word.upper()
        elif word == "from" and (last == "DISTINCT" or sql[-3:-1] == ["EXTRACT", "("]):
            text = "FROM"
        elif word in _DATE_PARTS and sql[-2:] == ["EXTRACT", "("]:
            text = word.upper()
        elif word == "case" or (word == "end" and open_cases and follows_value):
            open_cases += 1 if word == "case" else -1
            text, starts_value, ends_value = word.upper(), word == "case", word == "end"
        elif (word in _TYPED_LITERALS and next_kind == "string") or (
            word in FUNCTIONS and following == "("
        ):
            text, starts_value = word.upper(), True
        elif kind == "other" or following == "(" or word == "select":
            raise refusal(rule, f"{printable(text, 40)!r} is not allowed{_hint(kind)}")
        else:
            starts_value = ends_value = True
            if kind == "quoted" or (word and word not in _CONSTANTS):
                name = _column(rule, find_column, text if word else text[1:-1].replace('""', '"'))
                text = columns.setdefault(name, f'"c{len(columns)}"')
            elif kind == "string" and reads_dates and last.lower() not in _TYPED_LITERALS:
                text = _as_date(text)
        if starts_value and follows_value:
            raise refusal(rule, "an operator is missing. Put a name with spaces in double quotes")
        if depth > _DEEPEST:
            raise refusal(rule, f"its brackets are nested more than {_DEEPEST} deep")
        sql.append(text)
        follows_value = ends_value
    if not columns:
        raise refusal(rule, "it names no column")
    return Parsed(" ".join(sql), tuple(columns))


def refusal(rule: str, cause: str) -> InputError:
    return InputError(f"The rule {printable(rule, 200)!r} cannot be used: {cause.rstrip('.')}.")


def _hint(kind: str) -> str:
    if kind == "other":
        return ". Put text in single quotes, and an unusual column name in double quotes"
    return f". A rule looks at one row, and may call {', '.join(FUNCTIONS)}"


def _column(rule: str, find_column: Callable[[str], str], name: str) -> str:
    try:
        return find_column(name)
    except InputError as error:
        hint = "Text goes in single quotes, and a name with spaces in double quotes."
        raise InputError(f"In the rule {printable(rule, 200)!r}: {error} {hint}") from None


def _as_date(literal: str) -> str:
    if _ISO_DAY.fullmatch(literal):
        return f"TIMESTAMP {literal[:-1]} 00:00:00'"
    return f"TIMESTAMP {literal}" if _ISO_MOMENT.fullmatch(literal) else literal
