"""What a column's name says of its values: that they are codes, amounts or times."""

import re
from functools import lru_cache
from typing import NamedTuple

# A name that ends in a code word is never a measurement. One that ends in a serial word may be.
_CODE_WORD = re.compile(
    r"(order|user|customer|row|parcel|u|uu|gu)?id|identifier|sku|zip|(zip|post|id)?code|phone|isbn|ean"
    r"|(st|state|county)?fips|icd\d*|apn|ssn|iban|imei|upc|gtin|barcode"
)
_SERIAL_WORD = re.compile(r"no|nr|num|number|#|key|ref|serial|index|idx|row|[cepstu]id|parcel|pin")
# A word with id joined on, such as unitid, but not an ordinary one, such as paid.
_JOINED_ID = re.compile(
    r"(?!.*(paid|caid|acid|fluid|liquid|solid|lipid|covid|roid|grid|brid|valid|humid|rapid|(max|min|high|low|top)bid)$)"
    r"\w{3,}id"
)
_AMOUNT_WORD = re.compile(r"price|amount|cost|total|fee|fare|salary|wage|rate|weight|height|value")
# What is issued a number, as in parcel_no.
_NUMBERED = re.compile(
    r"(parcel|account|acct|phone|card|policy|serial|tracking|permit|licen[cs]e) ?(no|nr|num|number)"
)
_DOTTED_CODE_WORD = re.compile(r"version|ver|release|code|icd\d*|diag(nosis)?\d*|dx|section|clause")
# Words for a moment in time. The first count anywhere in a name, and the second only at its end.
_TIME_WORD = re.compile(r"date.*|.*(date|datum|stamp)|time|ts|epoch|unix.*|created|updated")
_LAST_TIME_WORD = re.compile(
    r".*day|at|daykey|([acm]|event|start|end|stop|begin|finish|creat(e|ion)|update|modif.*|local"
    r"|utc|log|order|pickup|dropoff|arrival|departure|open|close|send|sent|post|publish)time"
)
# With one of these, a time is a length of time.
_DURATION_WORD = re.compile(
    r"life|up|down|run|play|watch|lead|wait|cpu|gpu|elapsed|response|total|duration|spent|taken"
)
# Before a code's word these make an amount of it, as in lines_of_code and minutes_on_phone.
_PREPOSITIONS = ("of", "on", "by", "in")
# What an export may add to a name, as in id_str.
_TYPE_WORDS = ("str", "string", "txt", "int")
_PER_FILE_WORD = re.compile(r"batch|run|loaded|file(name)?|exported|snapshot|weekday|dow|season")
_NUMBER_WORDS = ("no", "nr", "num", "number")
_CALENDAR_WORDS = ("date", "time", "hour", "fiscal", "iso", "of")


class Period(NamedTuple):
    words: str
    in_a_year: float
    #: The last number of each cycle that it may count in, such as a day of the month or year.
    cycles: tuple[int, ...]


_PERIODS = (
    Period("year|yr|fy|jahr|année|annee|año|ano|anno", 1, ()),
    Period("quarter|qtr|quartal|trimestre", 4, (4,)),
    Period("month|mnth|mo|mon|monat|mois|mes|period", 12, (12,)),
    Period("week|wk|kw|woche|semaine|semana", 53, (53,)),
    Period("day|doy|yday|tag|jour|día|dia", 366, (31, 366)),
)


@lru_cache(maxsize=2**16)
def name_words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    *first, last = re.findall(r"[^\W_]+|#", spaced.lower()) or [""]
    return tuple(first) if first and last in _TYPE_WORDS else (*first, last)


def is_code_name(name: str) -> bool:
    """Whether a column is named like `store_id`, so that its numbers are categories at best."""
    words = name_words(name)
    is_code = _CODE_WORD.fullmatch(words[-1]) or words[0] == "id"
    is_code = is_code or bool(_JOINED_ID.fullmatch(words[-1]))
    is_numbered = _NUMBERED.fullmatch(" ".join(words[-2:])) or _NUMBERED.fullmatch(words[-1])
    is_amount = "per" in words or (
        len(words) > 2 and words[-2] in _PREPOSITIONS and words[-1] != "id"
    )
    return bool(is_code or is_numbered) and not is_amount


def is_serial_name(name: str) -> bool:
    """Whether a column is named like `invoice no`, so that its numbers may have been issued."""
    return bool(_SERIAL_WORD.fullmatch(name_words(name)[-1]))


def is_dotted_code_name(name: str) -> bool:
    """Whether a column is named so that 1.10 in it is not 1.1."""
    return any(map(_DOTTED_CODE_WORD.fullmatch, name_words(name)))


def is_amount_name(name: str) -> bool:
    return any(map(_AMOUNT_WORD.fullmatch, name_words(name)))


def is_time_name(name: str) -> bool:
    words = name_words(name)
    is_time = any(map(_TIME_WORD.fullmatch, words)) or _LAST_TIME_WORD.fullmatch(words[-1])
    is_amount = "per" in words or ("time" in words and any(map(_DURATION_WORD.fullmatch, words)))
    return bool(is_time) and not is_amount


def may_differ_by_file(name: str) -> bool:
    """Whether a column is named for a time or a batch, of which each file may have its own."""
    is_time = is_time_name(name) or period_in(name) is not None
    return is_time or any(map(_PER_FILE_WORD.fullmatch, name_words(name)))


def period_in(name: str) -> Period | None:
    """The period that a name starts or ends with. In `sales_last_month` it only says when."""
    words = [word for word in name_words(name) if word not in _NUMBER_WORDS]
    if not words or {"per", "last", "this", "next", "prev", "previous"} & set(words):
        return None
    word = words[0] if words[1:2] == ["of"] or len(words) == 1 else words[-1]
    pattern = r"(?:iso|fiscal|year)?(?:{})(?:of\w+|num|no)?"
    return next((p for p in _PERIODS if re.fullmatch(pattern.format(p.words), word)), None)


def is_calendar_name(name: str) -> bool:
    """Whether a name is about nothing but the time, as `fiscal_year` is and `sales_year` is not."""
    words = [word for word in name_words(name) if word not in _NUMBER_WORDS]
    return bool(words) and all(word in _CALENDAR_WORDS or period_in(word) for word in words)
