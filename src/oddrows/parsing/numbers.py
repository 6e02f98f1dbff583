"""Numbers as people write them: 1,5 and 1 234.5 and $12 and (3) and 7% and 50.6K and 1:30."""

import polars as pl

from oddrows.parsing.durations import hours
from oddrows.parsing.formats import CellFormat

_SIGN = r"[-+\x{2212}\x{2013}]"
_CURRENCY = r"(?:(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|JPY|kr\.?|zł|円)"
_GAP = r"[ '\x{2019}\x{a0}\x{202f}]"
_DIGITS = r"[0-9.,](?:[0-9.,'\x{2019} ]*[0-9.,])?"
_PARTS = (
    rf"^(?<open>\()?'?(?<before>{_SIGN})? ?{_CURRENCY}? ?(?<sign>{_SIGN})?"
    rf"(?<digits>{_DIGITS})(?<power>[eE][-+]?[0-9]+)?"
    rf"(?<scale>[kKmMbB]|bn)? ?(?<percent>%)?{_CURRENCY}?(?<after>-)?(?<close>\))?$"
)
_NUMBER_AND_UNIT = r"^\s*-?[\d.,]*\d\s?([a-zA-Z°µ][^\d\s]{1,6}|\b[a-zA-Z])\s*$"
#: No leading zero and at most 15 digits: as a number, 007 or a card's number would change.
EXACT_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
#: A number with no unit, currency or colon.
BARE = rf"^\s*[-+']?{_DIGITS}\s*$"
#: A dash for the cents, as in CHF 12.- and 12,- €, which is no minus sign.
NO_CENTS = r"(\d)[.,][-\u2013]{1,2}"
_SYMBOLS = {"US$": "$", "USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥", "kr.": "kr"}
_POWERS = {"k": 3, "m": 6, "b": 9, "bn": 9}
_FEW_CODES = 0.02
_OTHER_MARK = {".": ",", ",": "."}


def plain_numbers(text: pl.Series, decimal: str | None) -> pl.Series:
    """The quick pass: null wherever a cell holds more than digits and the decimal mark."""
    if decimal == ",":
        text = text.str.replace_many([",", "."], [".", "_"])
    return text.cast(pl.Float64, strict=False)


def numbers_in(texts: list[str]) -> list[float]:
    """Each text's number, with either decimal mark, or NaN."""
    return plain_numbers(pl.Series([t.replace(",", ".") for t in texts]), ".").to_numpy().tolist()


def written_numbers(text: pl.Series, cell_format: CellFormat) -> pl.Series:
    """Each cell's number, or null. The decimal mark decides only cells that are unclear."""
    mark, unit = cell_format.decimal or ".", cell_format.unit
    cell, part = pl.col("cell"), pl.col("parts").struct.field
    signs = pl.concat_str(part("open", "before", "sign", "after"), ignore_nulls=True)
    digits = pl.coalesce(_digits(part("digits"), mark), _digits(part("digits"), _OTHER_MARK[mark]))
    # A shifted exponent rounds once, so that 12.3% is exactly 0.123.
    power = part("power").str.slice(1).cast(pl.Int32, strict=False).fill_null(0)
    power -= 2 * part("percent").is_not_null().cast(pl.Int32)
    power += part("scale").str.to_lowercase().replace_strict(_POWERS, default=0)
    size = pl.format("{}e{}", digits, power).cast(pl.Float64, strict=False)
    is_sound = (signs.str.len_chars() <= 1) & (part("open").is_null() == part("close").is_null())
    is_sound &= part("scale").is_null() | cell_format.abbreviated
    if unit:
        is_sound &= (currency_in(cell) == _SYMBOLS.get(unit, unit)).fill_null(True)
    number = pl.when(is_sound).then(pl.when(signs.is_in(["", "+"])).then(size).otherwise(-size))
    return (
        pl.LazyFrame({"cell": text})
        .select(cell.str.normalize("NFKC").str.strip_chars().str.replace(NO_CENTS, "$1"))
        .with_columns(parts=cell.str.extract_groups(_PARTS))
        .select(pl.coalesce(number, hours(cell, cell_format.minutes_first)))
        .collect()
        .to_series()
    )


def with_decimal_points(texts: list[str], decimal: str | None) -> list[str]:
    """Each bare number with no grouping and a decimal point. Other texts stay as they are."""
    if not any("," in text or (decimal == "," and "." in text) for text in texts):
        return texts
    text = pl.Series(texts)
    numbers = written_numbers(text, CellFormat(decimal))
    is_number = text.str.contains(BARE) & text.str.contains("[.,]") & numbers.is_not_null()
    return numbers.cast(pl.String).zip_with(is_number, text).to_list()


def are_abbreviated(text: pl.Series) -> bool:
    """Whether a column counts in K, or money in M. Elsewhere 5m is metres, and 12B a seat."""
    scaled = text.filter(text.str.contains(r"[0-9]([kKmMbB]|bn)\)?\s*$"))
    return bool(scaled.str.contains(rf"[0-9][kK]|{_CURRENCY}|bn").any())


def mixes_codes(text: pl.Series) -> bool:
    """Whether some cells are plainly codes, such as V45.1 beside 250.00, or 02134 beside 90210."""
    n_codes = int(text.str.contains(r"^(?:[A-Za-z]+[-.]?[0-9]|0[0-9]+$)").sum())
    return n_codes > 0 and n_codes > _FEW_CODES * int(text.str.contains("[0-9]").sum())


def is_currency(unit: str) -> bool:
    return pl.select(currency_in(pl.lit(unit))).item() is not None


def currency_in(cell: pl.Expr) -> pl.Expr:
    """Its symbol, or null."""
    return cell.str.normalize("NFKC").str.extract(_CURRENCY, 0).replace(_SYMBOLS)


def unit_in(cell: pl.Expr) -> pl.Expr:
    return pl.coalesce(currency_in(cell), cell.str.extract(_NUMBER_AND_UNIT))


def exact_pattern(decimal: str | None) -> str:
    """Text that loses nothing by becoming a number."""
    return rf"^{EXACT_WHOLE}(?:[{decimal or '.'}][0-9]+)?(?:[eE][-+][0-9]{{1,2}})?$"


def decimal_pattern(mark: str) -> str:
    """Numbers that show `mark` as the decimal one, or the other as grouping; unclear ones too."""
    grouped = f"[0-9]{{1,3}}(?:[{_OTHER_MARK[mark]}][0-9]{{3}}){{2,}}"
    return _with_affixes(f"(?:{_whole_part(mark)})[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?|{grouped}")


def unclear_pattern(marks: str) -> str:
    """Numbers such as 1,234: either a thousand and something, or one and a bit."""
    return _with_affixes(f"[1-9][0-9]{{0,2}}[{marks}][0-9]{{3}}")


def _with_affixes(digits: str) -> str:
    return f"^[^0-9.,]{{0,4}}(?:{digits})[^0-9.,]{{0,6}}$"


def _whole_part(mark: str) -> str:
    group = f"(?:[{_OTHER_MARK[mark]}]|{_GAP})"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == "." else ""
    return f"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+{lakhs}"


def _digits(digits: pl.Expr, mark: str) -> pl.Expr:
    bare = digits.str.replace_all(f"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
    return pl.when(digits.str.contains(f"^(?:{_whole_part(mark)})(?:[{mark}][0-9]*)?$")).then(bare)
