"""The lengths of a day and a year, the range of dates, and the names of the months."""

import re
from collections.abc import Iterable

from oddrows.text import IN_A_DAY

MINUTES_IN_A_DAY, SECONDS_IN_A_DAY = IN_A_DAY["minute"], IN_A_DAY["second"]
MILLISECONDS_IN_A_DAY, MICROSECONDS_IN_A_DAY = SECONDS_IN_A_DAY * 10**3, SECONDS_IN_A_DAY * 10**6
DAYS_IN_A_YEAR = 365.2425
#: The years 1 to 9999, which Python can hold, in days since 1970.
FIRST_DAY, LAST_DAY = -719_162, 2_932_896
#: How a spreadsheet shows a date from 1954 to 2091 that has lost its format.
SERIALS = (20_000, 69_999)
SERIAL_OF_1970 = 25_569

# In English, German, French and Spanish. Any month may also be cut to three letters.
_NAMES = (
    "january february march april may june july august september/sept october november december",
    "januar februar märz/mrz april mai juni juli august september/sept oktober november dezember",
    "janvier/janv février/févr mars avril mai juin juillet/juil août septembre/sept octobre "
    "novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre/sept octubre noviembre diciembre",
)
#: In one language, each month's spellings in lower case: the full name first, the shortest last.
Months = list[list[str]]


def _spellings(month: str) -> list[str]:
    is_ambiguous = month.startswith("jui")  # juin or juillet
    return month.split("/") + ([] if is_ambiguous else [month[:3]])


_LANGUAGES: list[Months] = [[*map(_spellings, names.split())] for names in _NAMES]
MONTH_NUMBERS = {
    word: number
    for months in _LANGUAGES
    for number, words in enumerate(months, 1)
    for word in words
}


def months_of(dates: Iterable[str]) -> Months:
    """The months in the language that has most words of these dates; in doubt, English."""
    words = set(re.findall(r"[^\W\d]+", " ".join(dates).lower()))
    return max(_LANGUAGES, key=lambda months: sum(len(words & set(month)) for month in months))
