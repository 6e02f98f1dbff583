"""A scored column, which translates between its cells and their encoded values."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from oddrows.conventions.calendar import FIRST_DAY, LAST_DAY, MILLISECONDS_IN_A_DAY
from oddrows.conventions.placeholders import MISSING_ANYWHERE
from oddrows.methods.arithmetic import significant
from oddrows.parsing.booleans import TRUTH, TRUTH_OR_BIT
from oddrows.parsing.formats import CellFormat
from oddrows.parsing.words import category_key, cell_text, tidy
from oddrows.preprocess.later import LaterRange
from oddrows.preprocess.systematic.units import OtherUnit
from oddrows.schema import Range, require

#: The code of a category that no training row had.
UNSEEN = -1.0

#: How a number is shown: as it is, 0.07 as 7%, or 1.5 hours as 1:30 or 1:30:00.
Notation = Literal["plain", "percent", "h:mm", "h:mm:ss"]

_EPOCH = datetime(1970, 1, 1)
_DIGITS = 6
_MOST_DIGITS = 15
_TYPED_DIGITS, _COMPUTED_DIGITS = 14, 12
_SINGLE_ROUNDING = 2.0**-24
_MOST_HOURS = 240


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"  # encoded as days since 1970
    BOOLEAN = "boolean"  # encoded like a category
    CATEGORY = "category"  # encoded as the position in `Column.categories`

    @property
    def plural(self) -> str:
        return "categories" if self == Kind.CATEGORY else f"{self}s"


@dataclass(frozen=True)
class Column:
    """A scored column."""

    name: str
    kind: Kind
    #: For categories and booleans: the spellings, commonest first, and their training counts.
    categories: tuple[str, ...] = ()
    counts: Annotated[tuple[int, ...], Range(1, 2**53)] = ()
    #: How the training text was read, which also holds where new text is ambiguous.
    cell_format: CellFormat = CellFormat()  # noqa: RUF009
    #: Significant digits enough to tell its values apart, as in 1700000003.5.
    digits: Annotated[int, Range(1, 17)] = _DIGITS
    #: For dates: those that count as missing in new rows.
    later_range: LaterRange | None = None
    notation: Notation = "plain"
    #: Values that stand for a missing one, and ranges that are in another unit.
    sentinels: tuple[float, ...] = ()
    other_units: tuple[OtherUnit, ...] = ()
    #: Whether categories match only as they are spelt, as for a forest that was fitted elsewhere.
    verbatim: bool = False
    #: Whether its numbers were held in 32 bits, so that their last digits are noise.
    single_precision: bool = False

    @property
    def has_systematic_errors(self) -> bool:
        return bool(self.sentinels or self.other_units)

    def validate(self) -> None:
        names = self.categories
        require(len(set(names)) == len(names) == len(self.counts), "each category has one count")
        require(bool(names) == self.is_categorical, f"{self.name!r} has the categories of its kind")
        is_right = self.kind != Kind.BOOLEAN or all(name.lower() in TRUTH for name in names)
        require(is_right, "booleans are true or false")

    def describe_systematic_errors(self) -> list[str]:
        return [
            *(f"{self.format(value)} in {self.name}" for value in self.sentinels),
            *(f"{self.name} where it is {unit.describe()}" for unit in self.other_units),
        ]

    @cached_property
    def is_categorical(self) -> bool:
        return self.kind in (Kind.CATEGORY, Kind.BOOLEAN)

    def code(self, text: str) -> float:
        """A category's code, in any spelling; NaN if the cell is missing, or else `UNSEEN`."""
        if (code := self._codes_as_spelt.get(text)) is not None:
            return code
        if (code := self._codes.get(self._key(text))) is not None:
            return code
        if self.verbatim:
            return UNSEEN if text else math.nan
        if text.strip().lower() in MISSING_ANYWHERE:
            return math.nan
        return self._codes_in_any_case.get(tidy(text).casefold(), UNSEEN)

    def _key(self, text: str) -> str | bool:
        key = text if self.verbatim else category_key(text)
        return TRUTH_OR_BIT.get(key.lower(), key) if self.kind == Kind.BOOLEAN else key

    @cached_property
    def _codes_as_spelt(self) -> dict[str, float]:
        return {name: float(code) for code, name in enumerate(self.categories)}

    @cached_property
    def _codes(self) -> dict[str | bool, float]:
        return {self._key(name): code for name, code in self._codes_as_spelt.items()}

    @cached_property
    def _codes_in_any_case(self) -> dict[str, float]:
        codes = {name.casefold(): code for name, code in self._codes_as_spelt.items()}
        return codes if len(codes) == len(self.categories) else {}

    def decode(self, value: float) -> object:
        """An encoded value as a float, datetime, bool or str; None if missing or unseen."""
        if not math.isfinite(value):
            return None
        if self.kind == Kind.NUMBER:
            return float(value)
        if self.kind == Kind.DATE:
            return _moment(value)
        if not 0 <= value < len(self.categories):
            return None
        name = self.categories[int(value)]
        return self._key(name) if self.kind == Kind.BOOLEAN else name

    def format(self, value: float) -> str:
        """An encoded value as short text, in the user's units."""
        return self._format(value, self.digits)

    def _format(self, value: float, digits: int) -> str:
        if self.kind is not Kind.NUMBER or not math.isfinite(value):
            return self._format_other(value)
        if self.notation.startswith("h:"):
            return _clock(value).removesuffix(":00" if self.notation == "h:mm" else "")
        value, sign = (100 * value, "%") if self.notation == "percent" else (value, "")
        whole_digits = len(f"{abs(value):.0f}")
        digits = max(digits, whole_digits) if whole_digits <= _MOST_DIGITS else digits
        return f"{value + 0.0:.{digits}g}{sign}"

    def format_in_full(self, value: float) -> str:
        """With every digit that a person would have typed."""
        if self.single_precision:
            value = _fewest_digits(value, _SINGLE_ROUNDING)
        keeps_all = is_typed(value) or abs(value) >= 10.0**_COMPUTED_DIGITS
        return self._format(value, _MOST_DIGITS if keeps_all else _COMPUTED_DIGITS)

    def format_as_copy(self, value: float) -> str:
        """Text that is read back as just this value, for a cell that should equal others."""
        if not self.is_plain_number:
            return self.format_in_full(value)
        return cell_text(float(str(np.float32(value)) if self.single_precision else value))

    @property
    def is_plain_number(self) -> bool:
        return self.kind == Kind.NUMBER and self.notation == "plain"

    def _format_other(self, value: float) -> str:
        decoded = self.decode(value)
        if decoded is None:
            return "an unseen category" if self.is_categorical and value == UNSEEN else "missing"
        if self.is_categorical:
            return self.categories[int(value)]
        return cell_text(decoded).removesuffix("000")


def is_typed(number: float) -> bool:
    """Whether it has few enough digits to have been typed, and not computed."""
    return bool(significant(number, _TYPED_DIGITS) == number)


def _fewest_digits(number: float, tolerance: float) -> float:
    rounded = (significant(number, digits) for digits in range(_DIGITS, _COMPUTED_DIGITS))
    return next((x for x in rounded if math.isclose(x, number, rel_tol=tolerance)), number)


def digits_to_tell_apart(size: float, spread: float) -> int:
    """Significant digits that show differences of a hundredth of `spread` in numbers of `size`."""
    if not 0 < spread < size < math.inf:
        return _DIGITS
    needed = math.ceil(math.log10(size) - math.log10(spread)) + 3
    return min(max(needed, _DIGITS), _MOST_DIGITS)


def days_since_1970(moment: datetime) -> float:
    return (moment - _EPOCH) / timedelta(days=1)


def _clock(hours: float) -> str:
    if abs(hours) >= _MOST_HOURS:
        return f"{hours / 24:g} days"
    places = 3 if abs(hours) * 3600 >= 1 else 6
    seconds, fraction = divmod(round(abs(hours) * 3600 * 10**places), 10**places)
    whole = f"{'-' if hours < 0 else ''}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return whole + f".{fraction:0{places}}".rstrip("0").rstrip(".")


def _moment(days: float) -> datetime:
    """To the millisecond, since a float of days does not hold microseconds exactly."""
    days = min(max(days, FIRST_DAY), LAST_DAY)
    return _EPOCH + timedelta(milliseconds=round(days * MILLISECONDS_IN_A_DAY))
