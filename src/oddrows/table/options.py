"""What a user can say about a file, where reading it would otherwise take a guess."""

from dataclasses import dataclass

from oddrows.errors import InputError

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field that is None is worked out from the file."""

    #: An Excel sheet's name, or its number from 1. None is the first that holds a table.
    sheet: str | int | None = None
    #: One character, or "tab" or "space".
    separator: str | None = None
    #: The decimal mark: "." or ",".
    decimal: str | None = None
    #: Whether 01/02/2024 is in February.
    day_first: bool | None = None
    #: Whether the columns have names.
    header: bool | None = None
    #: How many lines stand above the header. With this, no row is taken for a title or for units.
    skip_rows: int | None = None
    #: Any name that Python knows, such as "cp1250".
    encoding: str | None = None
    #: For a database: a SELECT statement, or a table's name. None is its only table.
    query: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            separator = _NAMED_SEPARATORS.get(self.separator, self.separator)
            if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
                raise InputError(
                    f"The separator must be one character or 'tab', not {separator!r}."
                )
            object.__setattr__(self, "separator", separator)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"The rows to skip must be 0 or more, not {self.skip_rows}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or shift_jis."
            ) from None
